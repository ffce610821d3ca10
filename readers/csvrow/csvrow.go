// Package csvrow picks a few cells out of very wide CSV lines.
//
// Profilers write thousands of columns of which ten matter, amid lines that
// are not CSV at all. encoding/csv would copy every cell, and stop at those lines.
package csvrow

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// Row is one line, split. It is reused from line to line.
type Row struct {
	Separator byte
	// Cells counts the line's cells.
	Cells int
	// OpenQuote reports that the line ends inside a quoted cell.
	OpenQuote bool

	line []byte
	// separators has a bit for each byte that ends a cell, and before counts those in earlier words.
	separators []uint64
	before     []int32
}

// Split takes a line, which must stay unchanged while its cells are in use.
func (r *Row) Split(line []byte) {
	r.line, r.separators, r.before = line, r.separators[:0], r.before[:0]
	var inQuotes uint64
	count := 0
	for at := 0; at < len(line); at += 64 {
		var block *[64]byte
		if len(line)-at >= 64 {
			block = (*[64]byte)(line[at:])
		} else {
			var padded [64]byte
			copy(padded[:], line[at:])
			block = &padded
		}
		separators, quoted := find(block, r.Separator)
		// Each bit becomes the parity of the quotes up to it.
		for shift := 1; shift < 64; shift *= 2 {
			quoted ^= quoted << shift
		}
		quoted ^= inQuotes
		inQuotes, separators = uint64(int64(quoted)>>63), separators&^quoted
		r.separators, r.before = append(r.separators, separators), append(r.before, int32(count))
		count += bits.OnesCount64(separators)
	}
	r.Cells, r.OpenQuote = count+1, inQuotes != 0
}

func find(block *[64]byte, separator byte) (separators, quotes uint64) {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	zeroBytes := func(x uint64) uint64 { return ^(x&low7 + low7 | x | low7) * gather >> 56 }
	everywhere := ones * uint64(separator)
	for i := 56; i >= 0; i -= 8 {
		word := binary.LittleEndian.Uint64(block[i:])
		separators, quotes = separators<<8|zeroBytes(word^everywhere), quotes<<8|zeroBytes(word^ones*'"')
	}
	return separators, quotes
}

// end returns where a cell ends.
func (r *Row) end(column int) int {
	if column == r.Cells-1 {
		return len(r.line)
	}
	low, high := 0, len(r.before)
	for high-low > 1 {
		if middle := (low + high) / 2; int(r.before[middle]) <= column {
			low = middle
		} else {
			high = middle
		}
	}
	word := r.separators[low]
	for range column - int(r.before[low]) {
		word &= word - 1
	}
	return 64*low + bits.TrailingZeros64(word)
}

// Before returns the text before one of the row's cells.
func (r *Row) Before(column int) []byte {
	if column == 0 {
		return nil
	}
	return r.line[:r.end(column-1)+1]
}

func trim(cell []byte) []byte {
	if n := len(cell); n > 0 && cell[0]-'!' < '~'-' ' && cell[n-1]-'!' < '~'-' ' {
		return cell
	}
	return bytes.TrimSpace(cell)
}

// Cell returns a cell without its quotes and blanks, or nil if the row has no such column.
func (r *Row) Cell(column int) []byte {
	if column < 0 || column >= r.Cells {
		return nil
	}
	return Unquote(r.line[len(r.Before(column)):r.end(column)])
}

// Unquote returns the text of a cell.
func Unquote(cell []byte) []byte {
	if cell = trim(cell); len(cell) >= 2 && cell[0] == '"' && cell[len(cell)-1] == '"' {
		if cell = trim(cell[1 : len(cell)-1]); bytes.IndexByte(cell, '"') >= 0 {
			return bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
		}
	}
	return cell
}

// Ends reports whether the line stops in this cell with no closing quote. Without a line end after it, the cell may be cut.
func (r *Row) Ends(column int) bool {
	return column == r.Cells-1 && !bytes.HasSuffix(trim(r.line), []byte(`"`))
}

// Filled counts the cells up to the last that is not empty.
func (r *Row) Filled() int {
	n := r.Cells
	for n > 0 && len(r.Cell(n-1)) == 0 {
		n--
	}
	return n
}

// Header gives the place of each column, by its name in lower case.
type Header struct {
	Separator byte
	// Columns counts them, without empty ones at the end.
	Columns int
	places  map[string]int
}

// ParseHeader tries each usual separator, and returns the reading of the line that accept takes.
func ParseHeader(line []byte, accept func(Header) bool) (Header, bool) {
	for _, separator := range []byte(",;\t|") {
		if bytes.IndexByte(line, separator) < 0 {
			continue
		}
		row := Row{Separator: separator}
		row.Split(line)
		h := Header{Separator: separator, Columns: row.Filled(), places: make(map[string]int, row.Cells)}
		for i := h.Columns - 1; i >= 0; i-- {
			h.places[strings.ToLower(string(row.Cell(i)))] = i
		}
		if accept(h) {
			return h, true
		}
	}
	return Header{}, false
}

// Find returns the place of the first of these lower-case names that is a column, or -1.
func (h Header) Find(names ...string) int {
	for _, name := range names {
		if place, ok := h.places[name]; ok {
			return place
		}
	}
	return -1
}

// Has reports whether one of the names is a column.
func (h Header) Has(names ...string) bool { return h.Find(names...) >= 0 }

// Fits reports whether a row has exactly the header's columns, empty ones at its end aside.
func (h Header) Fits(r *Row) bool {
	return !r.OpenQuote && (r.Cells == h.Columns || r.Cells > h.Columns && r.Filled() <= h.Columns)
}
