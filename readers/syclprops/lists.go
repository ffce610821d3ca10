package syclprops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/textfile"
)

// ReadSymbols reads a .sym file, and reports whether the text is one. It says nothing of
// elimination until it is joined with its image's properties.
func ReadSymbols(_ string, lines *textfile.Lines) (file schema.SyclFile, found bool, err error) {
	var sightings []schema.Sighting
	for lines.Next() {
		switch symbol := string(lines.Raw()); {
		case strings.ContainsAny(symbol, " \t") && !found:
			return file, false, nil // a debugger's or a linker's
		case strings.ContainsAny(symbol, " \t"):
			err = cmp.Or(err, error(diag.AtLine(lines.Number(), "this line is not one symbol")))
		case !syclabi.IsKernel(symbol):
			found = found || strings.HasPrefix(symbol, "__itt_offload_")
		case !lines.Terminated() && !syclabi.IsWhole(symbol):
			found, err = true, cmp.Or(err, error(diag.AtLine(lines.Number(), "this symbol is cut")))
		default:
			found, sightings = true, append(sightings, schema.Sighting{Kernel: symbol, Stage: schema.BeforeElimination})
		}
	}
	return schema.SyclFile{Sightings: schema.Sightings.Batch(sightings)}, found, cmp.Or(lines.Err(), err)
}

// Image is a row of a .table file: the paths of one image's files, as the tool was given them.
type Image struct {
	Line                int64
	Properties, Symbols string
}

// ReadTable reads a .table file, and reports whether the text is one.
func ReadTable(lines *textfile.Lines) (images []Image, found bool, err error) {
	columns := 0
	for lines.Next() {
		line := string(lines.Raw())
		if line == "" {
			continue
		}
		cells := strings.Split(strings.Trim(line, "[]"), "|")
		withSuffix := func(suffix string) string {
			if at := slices.IndexFunc(cells, func(cell string) bool { return strings.HasSuffix(cell, suffix) }); at >= 0 {
				return cells[at]
			}
			return ""
		}
		image := Image{lines.Number(), withSuffix(PropertiesSuffix), withSuffix(SymbolsSuffix)}
		switch {
		case columns == 0 && strings.HasPrefix(line, "[Code"):
			columns = len(cells)
		case columns == 0 && image.Properties == "":
			return nil, false, nil
		case columns > 0 && len(cells) != columns:
			return images, true, diag.AtLine(image.Line, fmt.Sprintf("this row has %d cells for %d columns", len(cells), columns))
		default:
			columns, images = len(cells), append(images, image)
		}
	}
	return images, columns > 0, lines.Err()
}
