package syclbinary

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/table"
	"kernlens/readers/spirv"
)

const (
	syclKind, lastFormat = 4, 4
	setBytes             = 24
	propertyBytes        = 32
	textProperty         = 3
	// newEntryMark is the second word of the new driver's entries, which are longer.
	newEntryMark = 0x0008_0001

	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxUnpackedBytes and maxWindowBytes bound one compressed image.
	maxUnpackedBytes, maxWindowBytes = 4 << 30, 128 << 20
)

var errOutside = errors.New("a pointer or a length leads outside the file")

// image is the runtime's description of one device image.
type image struct {
	target              string
	code, entries, sets span
}

// imagesOf returns a descriptor's images, or none unless all of them are valid.
func (m *memory) imagesOf(descriptor uint64) (images []image) {
	m.unmapped = false
	count, at := uint16(m.word(descriptor)>>16), m.pointer(descriptor+8)
	for range count {
		head := m.word(at)
		version, kind, format := uint16(head), uint8(head>>16), uint8(head>>24)
		if version < 1 || version > 3 || kind != syclKind || format > lastFormat {
			return nil
		}
		ranges := at + 48
		if version == 3 {
			ranges -= 16 // it has no manifest
		}
		i := image{m.text(at + 8), m.span(ranges, 1), m.span(ranges+16, 8), m.span(ranges+32, setBytes)}
		if m.unmapped || i.target == "" || i.code.bytes() == 0 {
			return nil
		}
		images, at = append(images, i), ranges+48
	}
	return images
}

// listing is the kernels of one image, each once.
type listing struct {
	target  string
	kernels []schema.Sighting
	places  map[string]int
}

func (l *listing) kernel(name string) *schema.Sighting {
	if _, listed := l.places[name]; !listed {
		l.places[name] = len(l.kernels)
		l.kernels = append(l.kernels, schema.Sighting{Kernel: name, Stage: schema.AfterElimination, Target: l.target})
	}
	return &l.kernels[l.places[name]]
}

// describe reads an image's properties, and returns its entries and its masks as kernels.
func (m *memory) describe(i image, ordinal int) (kernels []schema.Sighting, values []schema.PropertyValue, err error) {
	m.unmapped = false
	l := listing{target: i.target, places: map[string]int{}}
	for at := i.entries.begin; at < i.entries.end && !m.unmapped; at += 32 {
		name := at + 8
		if m.word(name) == newEntryMark {
			name, at = at+24, at+24
		}
		l.kernel(m.text(name))
	}
	for at := i.sets.begin; at < i.sets.end && !m.unmapped && err == nil; at += setBytes {
		values, err = m.appendSet(values, schema.PropertyValue{Image: int64(ordinal), SetName: m.text(at)}, m.span(at+8, propertyBytes), &l)
	}
	if m.unmapped {
		err = errOutside
	}
	if err != nil {
		return nil, nil, err
	}
	for _, value := range values {
		if value.Name == "isEsimdImage" && value.Text != "0" {
			for k := range l.kernels {
				l.kernels[k].IsESIMD = true
			}
			break
		}
	}
	return l.kernels, values, nil
}

func (m *memory) appendSet(values []schema.PropertyValue, set schema.PropertyValue, properties span, l *listing) ([]schema.PropertyValue, error) {
	if properties.bytes() == 0 {
		return append(values, set), nil
	}
	_, isMask := syclabi.IsMaskSet(set.SetName)
	for at := properties.begin; at < properties.end && !m.unmapped; at += propertyBytes {
		value, bits, err := m.property(set, at)
		switch {
		case err != nil:
			return nil, fmt.Errorf("property %q: %w", value.Name, err)
		case isMask && bits == nil:
			return nil, fmt.Errorf("the mask of %q is not a byte array", value.Name)
		case isMask:
			l.kernel(value.Name).Mask = bits.Mask()
		}
		values = append(values, value)
	}
	return values, nil
}

func (m *memory) property(value schema.PropertyValue, at uint64) (_ schema.PropertyValue, bits syclabi.Bits, err error) {
	value.Name, value.Type = m.text(at), table.Some(schema.BytesProperty)
	switch valueType, size := int64(uint32(m.word(at+16))), m.word(at+24); valueType {
	case schema.NumberProperty:
		value.Type, value.Text = table.Some(valueType), strconv.FormatUint(uint64(uint32(size)), 10)
	case schema.BytesProperty:
		bits = m.bytes(m.pointer(at+8), size)
		value.Text, err = bits.String(), bits.Check()
	case textProperty:
		value.Text = syclabi.BitsOfBytes([]byte(m.text(at + 8))).String()
	default:
		err = fmt.Errorf("its type is %d, which is unknown", valueType)
	}
	return value, bits, err
}

// entryPoints returns the kernels of an image that is SPIR-V, compressed or not. The format field does not tell.
func entryPoints(file io.Reader) ([]spirv.Kernel, error) {
	code := bufio.NewReaderSize(file, len(zstdMagic))
	magic, _ := code.Peek(len(zstdMagic)) // a short image is neither
	if string(magic) == zstdMagic {
		decoder, err := zstd.NewReader(code, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		code = bufio.NewReaderSize(io.LimitReader(decoder, maxUnpackedBytes), len(spirv.Magic))
		if magic, err = code.Peek(len(spirv.Magic)); err != nil {
			return nil, fmt.Errorf("cannot decompress it: %w", err)
		}
	}
	if string(magic) == spirv.Magic {
		return spirv.Read(code)
	}
	return nil, nil
}
