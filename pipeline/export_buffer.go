package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/configs"
	"kernlens/internal/element"
	"kernlens/internal/manifest"
	"kernlens/internal/pattern"
	"kernlens/internal/regular"
	"kernlens/internal/schema"
	"kernlens/internal/window"
	"kernlens/readers/record"
	"kernlens/readers/snapshot"
	"kernlens/transforms/instances"
	"kernlens/transforms/values"
	"kernlens/writers/parquetfile"
	"kernlens/writers/textreport"
)

// BufferQuery selects one row of divergence_buffers by patterns, as in the settings.
type BufferQuery struct {
	Kernel, Buffer string
	// Source and Replay choose among several; an instance's own replay is preferred to those at other sizes.
	Source, Replay string
}

// ExportBuffer writes a buffer's elements as Parquet columns: element_index,
// input, record and replay. The path is captures to analyse, or a result
// folder whose captures are still in place and unchanged.
func ExportBuffer(ctx context.Context, w io.Writer, path string, query BufferQuery, settings configs.Settings) error {
	search := newBufferSearch(query)
	source := tableSource{path, settings, func(i *instances.Instance) bool { return search.wants(i.Launch.Origin, i.Launch.KernelID) }}
	from, err := source.read(ctx, search.visit, schema.Divergences.Name, schema.Buffers.Name)
	if err != nil && !errors.Is(err, ErrNothingRecognised) {
		return err
	}
	found, err := search.only()
	if err != nil {
		return err
	}
	c := search.comparisons[found.Comparison]
	buffer := values.Buffer{Type: element.Named(found.ElementType), Offset: found.ByteOffset, Elements: found.Elements}
	var files []*snapshot.File
	for i, name := range []string{c.InputSnapshot, c.RecordSnapshot, c.Replay} {
		if name == "" {
			continue
		}
		file, err := from.open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		files, buffer.Snapshots[i] = append(files, file), file
		if i == 2 {
			buffer.Snapshots[i] = window.Skip(file, c.LeadingPadding.V)
		}
		if i > 0 && buffer.Snapshots[i].Len() < found.ByteOffset+found.Bytes {
			return changedSince(name)
		}
	}
	return writeBuffer(ctx, w, buffer, files)
}

func writeBuffer(ctx context.Context, w io.Writer, buffer values.Buffer, files []*snapshot.File) error {
	out, err := parquetfile.NewWriter(w, buffer.Schema())
	if err != nil {
		return err
	}
	if err := buffer.Emit(ctx, out.Write); err != nil {
		return err
	}
	for _, file := range files {
		if err := file.Check(); err != nil {
			return err
		}
	}
	return out.Close()
}

func changedSince(source string) error {
	return fmt.Errorf("%s has changed since this result was written; export from the captures instead", source)
}

func (p provenance) open(source string) (*snapshot.File, error) {
	at := slices.IndexFunc(p.roots, func(r manifest.Root) bool { return strings.HasPrefix(source, r.Prefix) })
	if at < 0 {
		return nil, fmt.Errorf("the manifest does not say where %s was", source)
	}
	file, err := snapshot.Open(regular.Here, filepath.Join(p.roots[at].Path, source[len(p.roots[at].Prefix):]))
	if err != nil {
		return nil, fmt.Errorf("a result folder holds no snapshots, and the capture is not where it was: %w", err)
	}
	if !p.readAt.IsZero() && file.Modified().After(p.readAt) {
		file.Close()
		return nil, changedSince(source)
	}
	return file, nil
}

// bufferSearch gathers the rows that a query matches.
type bufferSearch struct {
	query                          BufferQuery
	kernel, buffer, source, replay pattern.Pattern
	comparisons                    map[schema.Comparison]schema.Divergence
	reasons, names                 []string
	matches                        []schema.Buffer
}

func newBufferSearch(q BufferQuery) *bufferSearch {
	return &bufferSearch{
		query: q, kernel: pattern.New(q.Kernel), buffer: pattern.New(q.Buffer), source: pattern.New(q.Source), replay: pattern.New(q.Replay),
		comparisons: map[schema.Comparison]schema.Divergence{},
	}
}

func (s *bufferSearch) wants(o schema.Origin, id schema.KernelID) bool {
	return s.source.Match(o.Source) && s.kernel.MatchKernel(id.Kernel, id.KernelKey)
}

func (s *bufferSearch) visit(batch arrow.Record) error {
	for _, d := range schema.Divergences.Match(batch).Rows() {
		if s.wants(d.Origin, d.KernelID) && s.replay.Match(d.Replay) {
			s.comparisons[d.Comparison] = d
			if d.Reason != "" {
				s.reasons = append(s.reasons, d.Source+" is not comparable: "+d.Reason)
			}
		}
	}
	for _, b := range schema.Buffers.Match(batch).Rows() {
		if _, wanted := s.comparisons[b.Comparison]; !wanted {
			continue
		}
		if s.names = append(s.names, b.Buffer); s.buffer.MatchBuffer(b.Buffer, b.Argument) {
			s.matches = append(s.matches, b)
		}
	}
	return nil
}

func (s *bufferSearch) only() (schema.Buffer, error) {
	own := slices.DeleteFunc(slices.Clone(s.matches), func(b schema.Buffer) bool {
		stem, _, _ := record.Classify(b.Source)
		return !strings.HasPrefix(b.Replay, stem+".")
	})
	oneInstance := !slices.ContainsFunc(s.matches, func(b schema.Buffer) bool { return b.Source != s.matches[0].Source })
	switch {
	case len(s.comparisons) == 0:
		return schema.Buffer{}, errors.New("no recorded kernel matches; the report shows their names")
	case len(s.matches) == 0:
		slices.Sort(s.names)
		return schema.Buffer{}, listError(fmt.Sprintf("no buffer matches %q among these", s.query.Buffer), append(slices.Compact(s.names), s.reasons...))
	case len(s.matches) == 1:
		return s.matches[0], nil
	case len(own) == 1 && oneInstance:
		return own[0], nil
	}
	var choices []string
	for _, b := range s.matches {
		choices = append(choices, fmt.Sprintf("--kernel %q --buffer %q --source %q --replay %q", b.KernelKey, b.Buffer, b.Source, b.Replay))
	}
	return schema.Buffer{}, listError("several buffers match; choose one", choices)
}

func listError(message string, items []string) error {
	const shown = 20
	var text strings.Builder
	for _, item := range items[:min(len(items), shown)] {
		text.WriteString("\n  " + textreport.Printable(item))
	}
	if len(items) > shown {
		fmt.Fprintf(&text, "\n  and %d more", len(items)-shown)
	}
	return fmt.Errorf("%s:%s", message, &text)
}
