package csvrow

import (
	"bytes"
	"math"

	"kernlens/internal/textfile"
)

// WholeNumber reads 98304 or 98304.0, exactly.
func WholeNumber(cell []byte) (int64, bool) {
	n, ok := textfile.Decimal(cell)
	if !ok {
		trimmed := bytes.TrimRight(cell, "0")
		if mark := len(trimmed) - 1; mark > 0 && (cell[mark] == '.' || cell[mark] == ',') && !LooksGrouped(cell) {
			n, ok = textfile.Decimal(cell[:mark])
		}
	}
	return int64(n), ok && n <= math.MaxInt64
}

// LooksGrouped is true of 98,304 and 1.000, which a spreadsheet may mean either way.
func LooksGrouped(cell []byte) bool {
	mark := len(cell) - 4
	return mark >= 1 && mark <= 3 && (cell[mark] == '.' || cell[mark] == ',') && cell[0] != '0' && !bytes.ContainsAny(cell, "eE")
}
