package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
)

// standaloneFormats start the names of the formats that mean the same whatever lies beside them, in a folder with
// no recordings. Leaving one out costs only time.
var standaloneFormats = []string{"gtpin-", "pti-", "ncu-", "rocprof-", "mca-", "ompt-log", "trace-records", "info-log"}

// isJoined reports whether a file must be read together with others of its folder, as those of a SYCL build must.
func isJoined(row schema.Input) bool {
	return row.Format != "" && slices.ContainsFunc(strings.Split(row.Format, "+"), func(format string) bool {
		return !slices.ContainsFunc(standaloneFormats, func(start string) bool { return strings.HasPrefix(format, start) })
	})
}

// analyzePiece emits the share of a folder's rows that falls to some of its files.
//
// Only reading a file shows whether it stands alone. A piece that turns out to hold one
// that does not goes through the whole folder, and the first such piece emits what is joined.
func (r *run) analyzePiece(ctx context.Context, u unit, emit func(batches) error) error {
	own := openLedger(u.asFolder())
	defer own.dir.Close()
	keep, err := r.analyzeFolder(ctx, own, func(records batches) error {
		return emit(slices.DeleteFunc(records, func(record arrow.Record) bool { return record == nil || !schema.StandsAlone(record) }))
	})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(own.rows, isJoined) {
		return emit(own.batches(keep))
	}

	whole := openLedger(u.folder)
	defer whole.dir.Close()
	var joined batches
	keep, err = r.analyzeFolder(ctx, whole, func(records batches) error {
		joined = append(joined, slices.DeleteFunc(records, func(record arrow.Record) bool { return record == nil || schema.StandsAlone(record) })...)
		return nil
	})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(whole.rows[:u.from], isJoined) {
		joined = nil
	}
	return emit(append(joined, whole.batches(func(name string, row *schema.Input) bool {
		_, isOwn := slices.BinarySearch(own.folder.files, name)
		return isOwn && keep(name, row)
	})...))
}

// asFolder returns the unit's folder as if it held no other files.
func (u unit) asFolder() *folder {
	piece := *u.folder
	piece.files = piece.files[u.from:u.to]
	if piece.named != nil {
		piece.named = map[string]bool{}
		for _, name := range piece.files {
			if u.folder.named[name] {
				piece.named[name] = true
			}
		}
	}
	return &piece
}
