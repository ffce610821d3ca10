package textreport

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"kernlens/internal/table"
)

const pageWidth = 100

// columns measures text the same way in every locale, so that reports are reproducible.
var columns = &runewidth.Condition{StrictEmojiNeutral: true}

// page lays out lines of at most pageWidth columns.
type page struct{ bytes.Buffer }

// Printable escapes whatever a terminal would obey rather than show.
func Printable(s string) string {
	if !strings.ContainsFunc(s, isHidden) {
		return s
	}
	var shown strings.Builder
	for _, r := range s {
		if isHidden(r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func isHidden(r rune) bool { return !unicode.IsGraphic(r) }

func (p *page) blank() { p.WriteByte('\n') }

// line writes text that is known to fit.
func (p *page) line(indent int, text string) {
	p.WriteString(strings.TrimRight(strings.Repeat(" ", indent)+text, " "))
	p.WriteByte('\n')
}

// paragraph wraps text, indenting the lines after the first a little further.
func (p *page) paragraph(indent int, text string) {
	text = Printable(text)
	for hanging := indent + 2; ; indent = hanging {
		fits := columns.Truncate(text, pageWidth-indent, "")
		switch space, joint := strings.LastIndexByte(fits, ' '), strings.LastIndexAny(fits, "/,"); {
		case fits == text || text[len(fits)] == ' ':
		case space > len(fits)/3:
			fits = fits[:space]
		case joint > 0:
			fits = fits[:joint+1]
		}
		p.line(indent, fits)
		if text = strings.TrimLeft(text[len(fits):], " "); text == "" {
			return
		}
	}
}

// shorten drops the middle of text, whose ends tell names apart.
func shorten(text string, width int, mark string) string {
	excess := columns.StringWidth(text) - width
	if excess <= 0 {
		return text
	}
	head := columns.Truncate(text, (width-len(mark))/2, "")
	return head + mark + columns.TruncateLeft(text[len(head):], excess+len(mark), "")
}

// left and right fit text to a column of a table.
func left(text string, width int) string {
	return columns.FillRight(shorten(Printable(text), width, "..."), width)
}

func right(text string, width int) string { return columns.FillLeft(text, width) }

func number[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// counted writes "1 kernel" or "2,000 kernels".
func counted[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

func known(n table.Null[int64], format func(int64) string) string {
	if !n.Valid {
		return "-"
	}
	return format(n.V)
}

func rounded(v float64) string { return strconv.FormatFloat(v, 'g', 3, 64) }

// amount keeps a whole number whole.
func amount(v float64) string {
	if whole := int64(v); float64(whole) == v && max(v, -v) < 1e12 {
		return strconv.FormatInt(whole, 10)
	}
	return rounded(v)
}

func exact(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

func duration(ns int64) string {
	value, units := float64(ns), []string{"ns", "us", "ms", "s"}
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	if value >= 999.5 {
		return fmt.Sprintf("%.0f s", value)
	}
	return rounded(value) + " " + units[0]
}
