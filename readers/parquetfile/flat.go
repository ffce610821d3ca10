package parquetfile

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// flatColumn reads text or 64-bit numbers from decoded pages, several times faster than value by value.
type flatColumn struct {
	dataType arrow.DataType
	pages    parquet.Pages
	page     parquet.Page
	// What is left of the page: its rows, their definition levels if it may have nulls, and the values that are not null.
	rows    int
	levels  []byte
	values  []byte
	offsets []uint32
	// textBytes is the size of the last batch's text, a good guess for the next.
	textBytes int
}

var flatTypes = []arrow.Type{arrow.STRING, arrow.INT64, arrow.UINT64, arrow.FLOAT64}

// isFlat reports whether a flatColumn can read the chunk. The dictionaries of other writers take the general way.
func isFlat(stored *format.ColumnMetaData, t arrow.DataType) bool {
	return slices.Contains(flatTypes, t.ID()) && len(stored.PathInSchema) == 1 &&
		!slices.Contains(stored.Encoding, format.RLEDictionary) && !slices.Contains(stored.Encoding, format.PlainDictionary) //nolint:staticcheck // files use it
}

func (c *flatColumn) close() {
	parquet.Release(c.page)
	_ = c.pages.Close() // nothing was written
}

func (c *flatColumn) nextPage() (err error) {
	parquet.Release(c.page)
	if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if len(c.page.RepetitionLevels()) > 0 || c.page.Dictionary() != nil {
		return errOtherType
	}
	data := c.page.Data()
	c.rows, c.levels = int(c.page.NumValues()), c.page.DefinitionLevels()
	c.values, c.offsets = data.Data()
	if c.page.NumNulls() == 0 {
		c.levels = nil
	}
	return nil
}

func (c *flatColumn) read(rows int) (arrow.Array, error) {
	isText := c.dataType.ID() == arrow.STRING
	var values []byte
	var offsets []int32
	if isText {
		values, offsets = make([]byte, 0, c.textBytes+c.textBytes/16), make([]int32, 1, rows+1)
	} else {
		values = arrow.GetBytes(make([]uint64, rows))
	}
	validity, nulls := bytes.Repeat([]byte{0xff}, int(bitutil.BytesForBits(int64(rows)))), 0
	for row := 0; row < rows; {
		if c.rows == 0 {
			if err := c.nextPage(); err != nil {
				return nil, err
			}
			continue
		}
		n, present := c.nextStretch(rows - row)
		switch {
		case !present:
			bitutil.SetBitsTo(validity, int64(row), int64(n), false)
			nulls += n
			for isText && len(offsets) <= row+n {
				offsets = append(offsets, int32(len(values)))
			}
		case isText:
			values, offsets = c.appendText(values, offsets, n, rows-row)
		default:
			c.values = c.values[copy(values[8*row:], c.values[:8*n]):]
		}
		row += n
	}
	c.textBytes = len(values)
	buffers := []*memory.Buffer{memory.NewBufferBytes(validity), memory.NewBufferBytes(values)}
	if isText {
		buffers = slices.Insert(buffers, 1, memory.NewBufferBytes(arrow.GetBytes(offsets)))
	}
	return array.MakeFromData(array.NewData(c.dataType, rows, buffers, nil, nulls, 0)), nil
}

// nextStretch takes up to limit rows of the page that are all present or all null.
func (c *flatColumn) nextStretch(limit int) (n int, present bool) {
	n, present = min(limit, c.rows), true
	if c.levels != nil {
		level := c.levels[0]
		if other := bytes.IndexByte(c.levels[:n], level^1); other > 0 {
			n = other
		}
		c.levels, present = c.levels[n:], level != 0
	}
	c.rows -= n
	return n, present
}

func (c *flatColumn) appendText(text []byte, offsets []int32, n, rowsLeft int) ([]byte, []int32) {
	added, shift := c.values[c.offsets[0]:c.offsets[n]], int32(len(text))-int32(c.offsets[0])
	for _, offset := range c.offsets[1 : n+1] {
		offsets = append(offsets, int32(offset)+shift)
	}
	c.offsets = c.offsets[n:]
	const maxGuess = 1 << 20
	if len(text)+len(added) > cap(text) {
		text = slices.Grow(text, len(added)+min((len(added)/n+1)*(rowsLeft-n), maxGuess))
	}
	return append(text, added...), offsets
}
