package table

import "slices"

// RowsInto is [Batch.Rows] for a caller that reuses its buffer.
func (b Batch[Row]) RowsInto(buffer []Row) []Row {
	if b.record == nil {
		return buffer[:0]
	}
	n := int(b.record.NumRows())
	rows := slices.Grow(buffer[:0], n)[:n]
	clear(rows)
	for i, c := range b.table.columns {
		c.codec.decode(b.record.Column(i), cellsOf(rows, c.offset))
	}
	return rows
}
