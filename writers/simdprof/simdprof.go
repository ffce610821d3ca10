// Package simdprof writes GTPin's simdprof_hlif layout from the tables.
package simdprof

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
)

// Writer writes one dump. Errors in writing stay in the buffer, and come out of Close.
type Writer struct {
	out     *bufio.Writer
	kernels []schema.Efficiency
	// started counts the kernels whose heading has been written.
	started int
	line    []byte
}

// NewWriter starts a dump, given all its rows in the efficiency table.
func NewWriter(w io.Writer, kernels []schema.Efficiency) *Writer {
	writer := &Writer{out: bufio.NewWriterSize(w, 64<<10), kernels: kernels}
	writer.printf("Channels (SIMD operations) executed by kernels/BBLs\n%s\n", strings.Repeat("=", 51))
	return writer
}

func (w *Writer) printf(format string, values ...any) { _, _ = fmt.Fprintf(w.out, format, values...) }

var channelPrefix = strings.Repeat(" ", 75) + "chan["

// Write takes a record of any stored table, and writes the blocks of its own dump.
func (w *Writer) Write(record arrow.Record) error {
	for _, b := range schema.ChannelBlocks.Match(record).Rows() {
		if b.Source != w.kernels[0].Source {
			continue
		}
		w.advanceTo(int(b.KernelOrdinal - w.kernels[0].KernelOrdinal))
		w.line = fmt.Appendf(w.line[:0], "%10d%15d%15d%20d\n", b.Block, b.Head, b.Tail, b.Channels)
		for channel, n := range b.ChannelCounts {
			if n > 0 {
				w.line = append(append(w.line, channelPrefix...), " 123"[channel/10], byte('0'+channel%10), ']', ':', ' ')
				w.line = append(strconv.AppendUint(w.line, n, 10), '\n')
			}
		}
		if _, err := w.out.Write(w.line); err != nil {
			return err
		}
	}
	return nil
}

// advanceTo ends the kernels before the one given, and starts that one if there is one.
func (w *Writer) advanceTo(ordinal int) {
	for ; w.started <= min(ordinal, len(w.kernels)); w.started++ {
		if w.started > 0 {
			if k := w.kernels[w.started-1]; k.Blocks.V > 0 {
				w.printf("%10s%15d\n\n", "Total", k.ActiveLanes.V)
			} else {
				w.printf("No channels executed\n\n")
			}
		}
		if w.started == len(w.kernels) {
			continue
		}
		k := w.kernels[w.started]
		if w.printf("%s\n%s\n", strings.Repeat("-", 100), k.Kernel); k.Blocks.V > 0 {
			w.printf("%10s%15s%15s%20s\n", "BBL", "Head Ins ID", "Tail Ins ID", "Channels")
		}
	}
}

// Close writes the footer.
func (w *Writer) Close() error {
	w.advanceTo(len(w.kernels))
	var total uint64
	for _, k := range w.kernels {
		total += k.ActiveLanes.V
	}
	w.printf("Total number of kernels: %d\nTotal number of channels (SIMD operations): %d\n", len(w.kernels), total)
	return w.out.Flush()
}
