package pipeline

import (
	"bufio"
	"context"
	"io"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/htmlreport"
	"kernlens/writers/junit"
	"kernlens/writers/markdown"
)

// WriteJUnit writes JUnit XML with a case for each kernel and check. It has a
// failure if the run exited 1, and an error but no failure if it exited 3.
func (s *Stored) WriteJUnit(ctx context.Context, w io.Writer) error {
	return s.render(ctx, w, junit.Write)
}

// WriteMarkdown writes a summary that fits a CI job's page or a pull request comment.
func (s *Stored) WriteMarkdown(ctx context.Context, w io.Writer) error {
	return s.render(ctx, w, markdown.Write)
}

// WriteHTML writes one page of under 5 MB, with pictures and sortable tables, that needs no network.
func (s *Stored) WriteHTML(ctx context.Context, w io.Writer) error {
	return s.render(ctx, w, func(w io.Writer, r *checks.Report) error { return htmlreport.Write(w, s.tableSource(ctx), r) })
}

func (s *Stored) tableSource(ctx context.Context) *table.Source {
	return table.NewSource(func(name string, visit func(arrow.Record) error) error { return s.ReadTable(ctx, name, visit) })
}

func (s *Stored) render(ctx context.Context, w io.Writer, write func(io.Writer, *checks.Report) error) error {
	var text strings.Builder
	if err := s.writeText(ctx, &text, false); err != nil {
		return err
	}
	report, err := checks.Read(s.tableSource(ctx), text.String())
	if err != nil {
		return err
	}
	if shard := s.manifest.Shard; shard != nil {
		report.MarkShard(Shard{shard.Index, shard.Count}.String())
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := write(out, report); err != nil {
		return err
	}
	return out.Flush()
}
