// Package recordreport writes LLVM's kernel record report from the launches table.
package recordreport

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
)

// Writer writes one report for each folder that had one.
type Writer struct {
	out io.Writer
	// done waits for Close, so that nothing is written from a report that was cut.
	done              bytes.Buffer
	folder, directory string
	rows              bytes.Buffer
	count             int
}

// NewWriter starts writing to w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: w} }

// Write takes a record of any stored table.
func (w *Writer) Write(record arrow.Record) error {
	for _, input := range schema.Inputs.Match(record).Rows() {
		if input.Status == schema.Failed && strings.Contains(input.Format, schema.RecordReportFormat) {
			return fmt.Errorf("the record report in %q is cut or does not fit its folder; analyze says why", input.Source)
		}
	}
	for _, l := range schema.Launches.Match(record).Rows() {
		if !l.TimeNS.Valid {
			continue
		}
		folder, file := path.Split(l.Source)
		if folder != w.folder {
			w.flush()
		}
		w.folder, w.directory, w.count = folder, l.RecordedIn, w.count+1
		fmt.Fprintf(&w.rows, "%s, %s, %d, %d\n", file, l.Kernel, l.TimeNS.V, l.Occurrences.V)
	}
	return nil
}

// Close writes the reports. It fails if there was none, rather than invent times.
func (w *Writer) Close() error {
	if w.flush(); w.done.Len() == 0 {
		return errors.New("no kernel has a recorded time: only LLVM 23 and later write a record report, when LIBOMPTARGET_RECORD_REPORT is set")
	}
	_, err := w.done.WriteTo(w.out)
	return err
}

func (w *Writer) flush() {
	if w.count == 0 {
		return
	}
	fmt.Fprintf(&w.done, "=== Kernel Record Report ===\nDirectory: %s\nTotal Instances: %d\n"+
		"JSON Filename, Kernel Name, Time (ns), Occurrences:\n%s=== End Kernel Record Report ===\n", w.directory, w.count, &w.rows)
	w.rows.Reset()
	w.count = 0
}
