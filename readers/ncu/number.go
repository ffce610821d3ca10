package ncu

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"kernlens/internal/table"
)

// amount is a number that keeps every digit of a large count.
type amount struct {
	whole    uint64
	fraction float64
}

func (a amount) float() float64 { return float64(a.whole) + a.fraction }

// times returns the nearest whole number to a multiple of the amount.
func (a amount) times(factor uint64) table.Null[uint64] {
	return table.If(a.float()*float64(factor) < 1<<63, a.whole*factor+uint64(math.Round(a.fraction*float64(factor))))
}

var groupMarks = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "\u2019", "")
var pointsAndCommas = strings.NewReplacer(".", "", ",", "")

// parseAmount reads a number in any locale, without the instance count that may follow it.
// A list of instances is summed.
func parseAmount(cell string) (table.Null[amount], error) {
	text, _, _ := strings.Cut(cell, "{")
	if text = strings.TrimSpace(text); text == "" || text == "-" || strings.EqualFold(text, "n/a") {
		return table.Null[amount]{}, nil
	}
	var sum amount
	for part := range strings.SplitSeq(text, ";") {
		n, ok := parseNumber(groupMarks.Replace(part))
		if !ok {
			return table.Null[amount]{}, fmt.Errorf("%q is not a number with all its digits", cell)
		}
		sum = amount{sum.whole + n.whole, sum.fraction + n.fraction}
	}
	return table.Some(sum), nil
}

// parseNumber relies on ncu writing two or six decimals: a mark with three digits after it groups thousands.
func parseNumber(text string) (amount, bool) {
	whole, fraction := text, "0"
	if mark := strings.LastIndexAny(text, ".,"); mark >= 0 {
		// A spreadsheet may trim 0.512000 or 1266.778000 to three decimals, where no group could be.
		isOnlyMark := strings.IndexAny(text, ".,") == mark
		otherMarkBefore := !isOnlyMark && !strings.Contains(text[:mark], text[mark:mark+1])
		if len(text)-mark != 4 || otherMarkBefore || isOnlyMark && (mark > 3 || text[0] == '0') {
			whole, fraction = text[:mark], text[mark+1:]
		}
	}
	var a amount
	var err error
	if a.whole, err = strconv.ParseUint(pointsAndCommas.Replace(whole), 10, 63); err != nil || strings.Trim(fraction, "0123456789") != "" {
		return a, false
	}
	a.fraction, err = strconv.ParseFloat("0."+fraction, 64)
	return a, err == nil
}

var nanoseconds = map[string]uint64{
	"ns": 1, "nsecond": 1, "us": 1e3, "usecond": 1e3, "µs": 1e3, "ms": 1e6, "msecond": 1e6, "s": 1e9, "second": 1e9,
}

var instructions = map[string]uint64{"": 1, "inst": 1, "thread": 1, "kinst": 1e3, "minst": 1e6, "ginst": 1e9, "tinst": 1e12}

// product reads a size such as "(256, 1, 1)".
func product(cell string) table.Null[int64] {
	size := int64(1)
	for dimension := range strings.SplitSeq(strings.Trim(cell, "()"), ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(dimension), 10, 32)
		if err != nil || n < 1 || size > math.MaxInt64/n || !strings.HasPrefix(cell, "(") {
			return table.Null[int64]{}
		}
		size *= n
	}
	return table.Some(size)
}
