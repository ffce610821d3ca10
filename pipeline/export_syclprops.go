package pipeline

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/writers/syclprops"
)

// ExportSyclProperties writes a SYCL property file: all the sets of one device image, or the masks of several.
// The path is a result folder, or inputs to analyse; the pattern chooses by source, or by "source#image".
func ExportSyclProperties(ctx context.Context, w io.Writer, path, sourcePattern string, settings configs.Settings) error {
	wanted := pattern.New(sourcePattern)
	var properties []schema.Property
	var inputs []schema.Input
	_, err := tableSource{path: path, settings: settings}.read(ctx, func(batch arrow.Record) error {
		properties = append(properties, slices.DeleteFunc(schema.Properties.Match(batch).Rows(), func(p schema.Property) bool {
			return !wanted.Match(p.Source, imageName(p))
		})...)
		inputs = append(inputs, slices.DeleteFunc(schema.Inputs.Match(batch).Rows(), func(i schema.Input) bool {
			return i.Format != propertiesFormat && i.Format != irFormat && i.Format != binaryFormat
		})...)
		return nil
	}, schema.Properties.Name, schema.Inputs.Name)
	if err != nil {
		return err
	}
	inputs = slices.DeleteFunc(inputs, func(i schema.Input) bool {
		return !wanted.Match(i.Source) && !slices.ContainsFunc(properties, func(p schema.Property) bool { return p.Source == i.Source })
	})
	if len(inputs) == 0 {
		return noMatch("property file, IR or linked SYCL binary", sourcePattern)
	}
	for _, input := range inputs {
		if input.Status == schema.Failed {
			return fmt.Errorf("%q is cut or damaged, and a new file would hide that; analyze says where", input.Source)
		}
	}
	values, err := oneImage(properties)
	if err != nil {
		return err
	}
	return syclprops.Write(w, values)
}

func imageName(p schema.Property) string { return fmt.Sprintf("%s#%d", p.Source, p.Image) }

// oneImage keeps only the masks of several images, as their other sets have the same keys and different meanings.
func oneImage(properties []schema.Property) (values []schema.PropertyValue, err error) {
	if !slices.ContainsFunc(properties, func(p schema.Property) bool {
		return p.Source != properties[0].Source || p.Image != properties[0].Image
	}) {
		for _, p := range properties {
			values = append(values, p.PropertyValue)
		}
		return values, nil
	}
	values = []schema.PropertyValue{{SetName: syclabi.MaskSet}}
	first := map[string]schema.Property{}
	for _, p := range properties {
		switch earlier, seen := first[p.Name]; {
		case !isMask(p):
		case !seen:
			p.SetName = syclabi.MaskSet
			first[p.Name], values = p, append(values, p.PropertyValue)
		case earlier.Text != p.Text:
			return nil, listError(fmt.Sprintf("%q has different masks; choose an image with --source", p.Name), []string{imageName(earlier), imageName(p)})
		}
	}
	return values, nil
}

func isMask(p schema.Property) bool {
	_, inSet := syclabi.IsMaskSet(p.SetName)
	return inSet && p.Type.Valid
}
