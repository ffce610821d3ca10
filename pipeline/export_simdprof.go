package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/writers/simdprof"
)

// ExportSimdprof writes a GTPin dump in the tool's own layout. The path is a
// result folder, or inputs to analyse; the pattern chooses among several dumps by source.
func ExportSimdprof(ctx context.Context, w io.Writer, path, sourcePattern string, settings configs.Settings) error {
	from, wanted := tableSource{path: path, settings: settings}, pattern.New(sourcePattern)
	dumps, failed := map[string][]schema.Efficiency{}, map[string]bool{}
	// A first pass makes sure that nothing is written from a dump that was cut.
	_, err := from.read(ctx, func(batch arrow.Record) error {
		for _, k := range schema.Efficiencies.Match(batch).Rows() {
			if k.Format.IsGTPin() && wanted.Match(k.Source) {
				dumps[k.Source] = append(dumps[k.Source], k)
			}
		}
		for _, input := range schema.Inputs.Match(batch).Rows() {
			if input.Status == schema.Failed {
				failed[input.Source] = true
			}
		}
		return nil
	}, schema.Efficiencies.Name, schema.Inputs.Name)
	sources := slices.Sorted(maps.Keys(dumps))
	switch {
	case err != nil:
		return err
	case len(sources) == 0:
		return errors.New("no GTPin dump with a kernel matches")
	case len(sources) > 1:
		return listError("there are several GTPin dumps; choose one with --source", sources)
	case failed[sources[0]]:
		return fmt.Errorf("%q is cut or inconsistent, and a new footer would hide that; analyze says where", sources[0])
	}
	out := simdprof.NewWriter(w, dumps[sources[0]])
	if _, err := from.read(ctx, out.Write, schema.ChannelBlocks.Name); err != nil {
		return err
	}
	return out.Close()
}
