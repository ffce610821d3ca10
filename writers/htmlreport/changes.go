package htmlreport

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

type change struct {
	Unit  string  `json:"unit"`
	Noisy bool    `json:"noisy"`
	Sides [2]side `json:"sides"`
}

type side struct {
	Value   float64 `json:"value"`
	Text    string  `json:"text"`
	Samples int64   `json:"samples"`
	// Interval is empty if there are too few samples for one.
	Interval []float64 `json:"interval,omitzero"`
}

func newSide(value, low, high table.Null[float64], text string, samples int64) side {
	s := side{Value: finite(value.V), Text: text, Samples: samples}
	if low.Valid && high.Valid {
		s.Interval = []float64{finite(low.V), finite(high.V)}
	}
	return s
}

func changeSections(source *table.Source) []*section {
	changes, total := mostUrgent(schema.Changes.From(source), func(a, b *schema.Change) int {
		return cmp.Or(changeUrgency(a)-changeUrgency(b), bySize(&a.Step, &b.Step))
	})
	s := &section{
		ID: "changes", Title: "Changes", Lead: "Each kernel's metrics on the new side against the base.", total: total,
		columns: []column{
			{"verdict", verdictColumn}, {"kernel", nameColumn}, {"folder", pathColumn}, {"metric", wordColumn}, {"base", numberColumn},
			{"new", numberColumn}, {"change", numberColumn}, {"corrected p", numberColumn}, {"note", textColumn},
		},
	}
	for _, c := range changes {
		s.rows = append(s.rows, changeRow(c))
	}
	return []*section{s}
}

// changeUrgency puts what did change ahead of what merely could not be told.
func changeUrgency(c *schema.Change) int {
	if outcome := checks.ChangeOutcome(c); outcome <= checks.Known {
		return int(outcome)
	}
	switch c.Verdict {
	case schema.Improved:
		return 3
	case schema.Added, schema.Removed:
		return 4
	case schema.Inconclusive:
		return 5
	default:
		return 6
	}
}

// bySize puts verdicts first, and then the largest relative changes.
func bySize(a, b *schema.Step) int {
	fromZero := func(s *schema.Step) bool { return s.Base.Valid && s.Base.V == 0 && s.New.V != 0 }
	return cmp.Or(trueFirst(a.NewText != "", b.NewText != ""), trueFirst(fromZero(a), fromZero(b)),
		descending(math.Abs(a.RelativeChange.V), math.Abs(b.RelativeChange.V)))
}

func changeRow(c *schema.Change) row {
	check, d := checks.Change(c), &detail{}
	before, after := checks.Sides(&c.Step, c.Unit)
	if c.Base.Valid && c.New.Valid && c.Metric != schema.VerdictMetric {
		d.Figures = []figure{{Change: &change{c.Unit, c.Noisy, [2]side{
			newSide(c.Base, c.BaseLow, c.BaseHigh, before, c.BaseSamples), newSide(c.New, c.NewLow, c.NewHigh, after, c.NewSamples),
		}}}}
	}
	if c.PValue.Valid {
		d.fact("p before correction", fmt.Sprintf("%.3g", c.PValue.V))
	}
	if c.BaseKernelKey != c.KernelKey {
		d.fact("on the base side", c.BaseKernelKey)
	}
	d.identify(c.Origin, c.KernelID)
	t := tone(check.Outcome)
	if c.Verdict == schema.Unchanged && check.Outcome == checks.Passed {
		t = measured
	}
	return row{t, []cell{
		text(check.Verdict), text(check.Name), text(c.Folder), text(c.Metric), shown(c.Base, before), shown(c.New, after),
		shown(c.RelativeChange, checks.Relative(c.RelativeChange.V)), shown(c.QValue, fmt.Sprintf("%.2g", c.QValue.V)), text(checks.ChangeNote(c)),
	}, d}
}

// runSections says which runs compare or history read, and how they differ.
func runSections(source *table.Source) []*section {
	runs := &section{
		ID: "runs", Title: "Runs", Lead: "The result folders that were read.",
		columns: []column{
			{"#", numberColumn}, {"side", wordColumn}, {"run", nameColumn}, {"folder", pathColumn}, {"date", wordColumn},
			{"exit code", numberColumn}, {"labels", textColumn}, {"compilers", textColumn},
		},
	}
	names := map[int64]string{}
	for r := range schema.ComparedRuns.From(source) {
		var labels []string
		for _, label := range r.Labels {
			labels = append(labels, label.Key+"="+label.Value)
		}
		names[r.RunOrdinal] = runLabel(r.Name, r.Date)
		runs.rows = append(runs.rows, row{Tone: measured, Cells: []cell{
			count(table.Some(r.RunOrdinal)), text(string(r.Side)), text(r.Name), text(r.Source), text(dateText(r.Date)),
			count(table.Some(r.ExitCode)), text(strings.Join(labels, ", ")), text(r.Compilers),
		}})
	}
	context := &section{
		ID: "context", Title: "What else changed", Lead: "Labels, compilers, devices and settings that differ.",
		columns: []column{{"from run", wordColumn}, {"kind", wordColumn}, {"name", nameColumn}, {"before", textColumn}, {"after", textColumn}},
	}
	for c := range schema.ContextChanges.From(source) {
		var from cell
		if c.RunOrdinal.Valid {
			from = text(names[c.RunOrdinal.V])
		}
		context.rows = append(context.rows, row{Tone: measured, Cells: []cell{from, text(string(c.Kind)), text(c.Name), text(c.Base), text(c.New)}})
	}
	return []*section{context, runs}
}

func dateText(date time.Time) string { return date.UTC().Format("2006-01-02 15:04") }

// runLabel has the date too, as nightly runs often share one name.
func runLabel(name string, date time.Time) string {
	day := date.UTC().Format(time.DateOnly)
	if name == day {
		return day
	}
	return day + " " + textreport.Fit(name, 40)
}
