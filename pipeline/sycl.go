package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/ordered"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/internal/textfile"
	"kernlens/readers/llvmir"
	"kernlens/readers/optrecord"
	"kernlens/readers/syclbinary"
	"kernlens/readers/syclheader"
	"kernlens/readers/syclprops"
	"kernlens/transforms/arguments"
)

// The formats that can hold masks.
const propertiesFormat, irFormat, binaryFormat = "sycl-properties", "sycl-ir", "sycl-elf"

var (
	readProperties = syclText(propertiesFormat, syclprops.Read)
	readSymbols    = syclText("sycl-symbols", syclprops.ReadSymbols)
)

var syclFormats = []textFormat{
	{signatures: []string{syclprops.Signature}, suffix: syclprops.PropertiesSuffix, read: readProperties, standsAlone: true},
	{suffix: syclprops.SymbolsSuffix, read: readSymbols, standsAlone: true},
	{suffix: syclprops.TableSuffix, read: readImageTable, standsAlone: true},
	{signatures: syclheader.Signatures, read: syclText("sycl-header", syclheader.Read), standsAlone: true},
	{signatures: []string{optrecord.Signature}, read: syclText("sycl-opt-record", optrecord.Read), standsAlone: true},
	{signatures: llvmir.Signatures, read: syclText(irFormat, llvmir.Read), standsAlone: true},
}

// syclFolder gathers what a folder's files say about SYCL kernels.
type syclFolder struct {
	kernels *arguments.Folder
	// whole holds the files that were read without an error.
	whole map[string]bool
	// listed are the images of its tables, by their files' names here.
	listed []syclprops.Image
}

func (r *run) syclOf(in *reading) *syclFolder {
	if in.sycl.kernels == nil {
		in.sycl = syclFolder{kernels: arguments.NewFolder(in.folder.place, r.analyzer.Rules, r.options.Settings.ArgumentLimit), whole: map[string]bool{}}
	}
	return &in.sycl
}

func syclText(format string, read func(name string, lines *textfile.Lines) (schema.SyclFile, bool, error)) func(*textFile, *textfile.Lines) (string, error) {
	return func(f *textFile, lines *textfile.Lines) (string, error) {
		contents, found, err := read(f.name, lines)
		return f.addSycl(format, contents, found, err), nil
	}
}

// readBinary returns the name of the file's format, if it is a binary that we read.
func (f *textFile) readBinary(ctx context.Context, file regular.File) string {
	contents, found, err := syclbinary.Read(ctx, f.run.pool, file, file.Size)
	// A build folder is full of objects, and only one that was asked for is a failure.
	if (errors.Is(err, syclbinary.ErrUnlinked) || errors.Is(err, syclbinary.ErrCut)) && !f.folder.folder.named[f.name] {
		f.warn(err)
		return ""
	}
	return f.addSycl(binaryFormat, contents, found, err)
}

func (f *textFile) addSycl(format string, contents schema.SyclFile, found bool, err error) string {
	if f.fail(err); !found {
		return ""
	}
	contents.Name = f.name
	f.inOrder(func(in *reading) error {
		folder := f.run.syclOf(in)
		folder.whole[f.name] = err == nil
		return in.emit(batches{folder.kernels.Add(contents)})
	})
	return format
}

func readImageTable(f *textFile, lines *textfile.Lines) (string, error) {
	images, found, err := syclprops.ReadTable(lines)
	if f.fail(err); !found {
		return "", nil
	}
	for i, image := range images {
		images[i].Properties, images[i].Symbols = f.listedFile(image.Line, image.Properties), f.listedFile(image.Line, image.Symbols)
	}
	f.inOrder(func(in *reading) error {
		folder := f.run.syclOf(in)
		folder.listed = append(folder.listed, images...)
		return nil
	})
	return "sycl-table", nil
}

// listedFile finds a table's file beside it, as the path may lead into a temporary folder that is gone.
func (f *textFile) listedFile(line int64, listed string) string {
	name, folder := path.Base(strings.ReplaceAll(listed, `\`, "/")), f.folder.folder
	if listed == "" {
		return ""
	}
	if _, isHere := slices.BinarySearch(folder.files, name); isHere {
		return name
	}
	if _, err := os.Stat(filepath.Join(folder.path, listed)); err != nil || folder.named != nil {
		f.fail(diag.AtLine(line, fmt.Sprintf("it lists %s, which is not beside it", name)))
	}
	return ""
}

// readListed reads the files of a table that was given without its folder.
func (r *run) readListed(in *reading, name string, read func(*textFile, *textfile.Lines) (string, error)) error {
	if named := in.folder.named; name == "" || named == nil || named[name] {
		return nil
	}
	in.folder.named[name] = true
	f := &textFile{run: r, folder: in, name: name}
	format, err := regular.Read(in.dir, name, func(file regular.File) (string, error) {
		return read(f, textfile.NewLines(textfile.NewReader(file.Reader())))
	})
	f.fail(err)
	in.report(f.findings...)
	in.row(name).Format, in.row(name).Status = format, schema.Read
	for _, change := range f.handovers {
		if err := change(in); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) finishSycl(in *reading) error {
	folder := &in.sycl
	if folder.kernels == nil {
		return nil
	}
	for _, image := range folder.listed {
		if err := errors.Join(r.readListed(in, image.Properties, readProperties), r.readListed(in, image.Symbols, readSymbols)); err != nil {
			return err
		}
	}
	for name, isWhole := range folder.whole {
		if stem, ok := strings.CutSuffix(name, syclprops.PropertiesSuffix); ok && isWhole {
			folder.kernels.Pair(stem+syclprops.SymbolsSuffix, name)
		}
	}
	return ordered.Pipe(r.pool, func(emit func(batches) error) error {
		doubts, err := folder.kernels.Emit(emit)
		in.report(doubts...)
		return err
	}, in.emit)
}
