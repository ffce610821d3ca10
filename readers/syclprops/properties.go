// Package syclprops reads what sycl-post-link writes for each device image:
// property sets (.prop), symbols (.sym) and the table that lists them (.table).
package syclprops

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"kernlens/internal/diag"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// Signature starts the sets that the compiler writes.
const Signature = "[SYCL/"

// The files' suffixes.
const (
	PropertiesSuffix = ".prop"
	SymbolsSuffix    = ".sym"
	TableSuffix      = ".table"
)

type set struct {
	name       string
	properties []property
	byKey      map[string]int
}

type property struct {
	schema.PropertyValue
	mask string
}

// Read reads a property file, and reports whether the text is one. A bad line
// is an error, and the other lines are still read.
func Read(name string, lines *textfile.Lines) (file schema.SyclFile, found bool, err error) {
	var sets []*set
	var current *set
	byName, hasSuffix := map[string]*set{}, strings.HasSuffix(name, PropertiesSuffix)
	for lines.Next() {
		line := string(lines.Raw())
		var fault error
		switch end := strings.LastIndexByte(line, ']'); {
		case line == "":
		case line[0] == '[' && end > 0:
			if current = byName[line[1:end]]; current == nil {
				current = &set{name: line[1:end], byKey: map[string]int{}}
				sets, byName[current.name] = append(sets, current), current
			}
			found = found || strings.HasPrefix(line, Signature)
		case line[0] == '[':
			fault, found = errors.New("this set's name has no closing bracket"), found || strings.HasPrefix(line, Signature)
		case current == nil:
			fault = errors.New("this line comes before any property set")
		default:
			fault = current.add(line)
			// Other programs' settings have the suffix and the brackets too, but no typed values.
			found = found || hasSuffix && (fault == nil || strings.Contains(line, "=2|"))
		}
		if fault != nil && !found && !hasSuffix {
			return file, false, nil // it only quotes a set
		}
		if fault != nil && err == nil {
			err = diag.AtLine(lines.Number(), fault.Error())
		}
	}
	if !found && (!hasSuffix || err != nil) {
		return file, false, lines.Err()
	}
	return contents(sets), true, cmp.Or(lines.Err(), err)
}

func (s *set) add(line string) error {
	key, rest, _ := strings.Cut(line, "=")
	typeText, text, _ := strings.Cut(rest, "|")
	key, typeText, text = strings.TrimSpace(key), strings.TrimSpace(typeText), strings.TrimSpace(text)
	if key == "" || typeText == "" || text == "" {
		return errors.New("this line is cut, or is not KEY=TYPE|VALUE")
	}
	p := property{PropertyValue: schema.PropertyValue{SetName: s.name, Name: key, Text: text}}
	switch _, isMask := syclabi.IsMaskSet(s.name); {
	case typeText == "2":
		bits, err := syclabi.ParseBits(text)
		if err != nil {
			return err
		}
		if p.Type = table.Some(schema.BytesProperty); isMask {
			p.mask = bits.Mask()
		}
	case typeText != "1":
		return fmt.Errorf("the type is %q, and must be 1 for a number or 2 for bytes", typeText)
	case isMask:
		return errors.New("a kernel's mask must have type 2")
	default:
		if _, err := strconv.ParseUint(text, 10, 32); err != nil {
			return fmt.Errorf("%q is not an unsigned 32-bit number", text)
		}
		p.Type = table.Some(schema.NumberProperty)
	}
	// As in LLVM, a repeated key replaces the earlier value.
	if at, repeated := s.byKey[key]; repeated {
		s.properties[at] = p
	} else {
		s.byKey[key], s.properties = len(s.properties), append(s.properties, p)
	}
	return nil
}

func contents(sets []*set) schema.SyclFile {
	var values []schema.PropertyValue
	var sightings []schema.Sighting
	for _, s := range sets {
		if len(s.properties) == 0 {
			values = append(values, schema.PropertyValue{SetName: s.name})
		}
		target, isMask := syclabi.IsMaskSet(s.name)
		for _, p := range s.properties {
			if values = append(values, p.PropertyValue); isMask {
				sightings = append(sightings, schema.Sighting{Kernel: p.Name, Stage: schema.AfterElimination, Target: target, Mask: p.mask})
			}
		}
	}
	return schema.SyclFile{Sightings: schema.Sightings.Batch(sightings), Properties: schema.PropertyValues.Batch(values)}
}
