package htmlreport

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"kernlens/writers/textreport"
)

// pageRows is how many rows a table shows at first.
const pageRows = 10

// packed is a section as the page holds it. A browser inflates only in the
// background, so the first rows are plain and appear with the page.
type packed struct {
	First template.JS
	// Rest is the other rows: gzip in base64, as a JSON string.
	Rest template.JS
}

func (p packed) size() int { return len(p.First) + len(p.Rest) }

type opening struct {
	Columns  []column `json:"columns"`
	PageRows int      `json:"pageRows"`
	Runs     []string `json:"runs,omitzero"`
	Rows     []row    `json:"rows"`
}

// pack encodes the sections, cutting the largest until they fit the budget.
func pack(sections []*section, budget int) error {
	total := 0
	for _, s := range sections {
		s.dropEmptyColumns()
		if err := s.encode(); err != nil {
			return err
		}
		total += s.size()
	}
	for total > budget {
		s := slices.MaxFunc(sections, func(a, b *section) int { return a.size() - b.size() })
		if len(s.rows) == 0 {
			return errors.New("the page has no room for its tables")
		}
		before := s.size()
		s.cut(float64(before-(total-budget)) / float64(before))
		if err := s.encode(); err != nil {
			return err
		}
		total += s.size() - before
	}
	return nil
}

// cut drops details from the least urgent rows, and once few have any, drops those rows.
func (s *section) cut(shareThatFits float64) {
	const leastDetailed = 200
	detailed := len(s.rows) - s.undetailed
	hasDetail := func(r row) bool { return r.Detail != nil }
	if detailed > leastDetailed && slices.ContainsFunc(s.rows[leastDetailed:], hasDetail) {
		s.keepDetails(max(detailed/3, leastDetailed))
		return
	}
	kept := int(float64(len(s.rows)) * min(max(shareThatFits, 0.5), 1) * 0.95)
	s.rows, s.undetailed = s.rows[:kept], max(kept-detailed, 0)
}

func (s *section) keepDetails(n int) {
	for i := n; i < len(s.rows); i++ {
		s.rows[i].Detail = nil
	}
	s.undetailed = max(len(s.rows)-n, s.undetailed)
}

func (s *section) encode() error {
	split := min(len(s.rows), pageRows)
	// Marshal escapes <, so the text cannot end its script element.
	first, err := json.Marshal(opening{s.columns, pageRows, s.runs, s.rows[:split]})
	if s.packed = (packed{First: template.JS(first)}); err != nil || split == len(s.rows) {
		return err
	}
	var rest bytes.Buffer
	zip := gzip.NewWriter(&rest)
	if err := errors.Join(json.NewEncoder(zip).Encode(s.rows[split:]), zip.Close()); err != nil {
		return err
	}
	s.Rest = template.JS(`"` + base64.StdEncoding.EncodeToString(rest.Bytes()) + `"`)
	return nil
}

// Total counts the rows, with those left out.
func (s *section) Total() int { return max(s.total, len(s.rows)) }

// LeftOut says what the page had no room for.
func (s *section) LeftOut() string {
	var parts []string
	if n := s.Total() - len(s.rows); n > 0 {
		parts = append(parts, fmt.Sprintf("%s of %s rows", textreport.Number(n), textreport.Number(s.Total())))
	}
	if s.undetailed > 0 {
		parts = append(parts, "the pictures of all but the first "+textreport.Counted(len(s.rows)-s.undetailed, "row"))
	}
	if len(parts) == 0 {
		return ""
	}
	return "Left out to keep this page small, least urgent first: " + strings.Join(parts, ", and ") + ". The Parquet tables have everything."
}
