package htmlreport

import (
	"cmp"
	"slices"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
)

// maxPoints is about what fits in a page.
const maxPoints = 600_000

// series names its runs by their places in the section's runs.
type series struct {
	Unit  string `json:"unit"`
	Noisy bool   `json:"noisy"`
	// Scale names the values of a verdict.
	Scale []schema.Verdict `json:"scale,omitzero"`
	// Gaps has the distance from each point's run to the one before, which packs far smaller than the runs.
	Gaps     []int64   `json:"gaps"`
	Values   []float64 `json:"values"`
	HasBound bool      `json:"hasBound,omitzero"`
	Steps    []step    `json:"steps,omitzero"`

	lastRun int64
}

type step struct {
	Run     int64                `json:"run"`
	Before  float64              `json:"before"`
	After   float64              `json:"after"`
	Verdict schema.ChangeVerdict `json:"verdict"`
	Text    string               `json:"text"`
}

type trend struct {
	*schema.Series
	changePoints []*schema.ChangePoint
}

// last is the latest change point, which for a steady series has no verdict.
func (t *trend) last() *schema.ChangePoint {
	if len(t.changePoints) == 0 {
		return &schema.ChangePoint{}
	}
	return t.changePoints[len(t.changePoints)-1]
}

func historySections(source *table.Source) []*section {
	changePoints := map[int64][]*schema.ChangePoint{}
	for c := range schema.ChangePoints.From(source) {
		changePoints[c.Series] = append(changePoints[c.Series], c)
	}
	trends, total := mostUrgent(func(yield func(*trend) bool) {
		for s := range schema.AllSeries.From(source) {
			if !yield(&trend{s, changePoints[s.Series]}) {
				return
			}
		}
	}, func(a, b *trend) int {
		x, y := a.last(), b.last()
		return cmp.Or(trueFirst(x.Verdict == schema.Regressed, y.Verdict == schema.Regressed), trueFirst(x.Verdict != "", y.Verdict != ""),
			descending(x.RunOrdinal, y.RunOrdinal), bySize(&x.Step, &y.Step), trueFirst(a.Noisy, b.Noisy))
	})
	s := &section{
		ID: "history", Title: "History", Lead: "A series for each kernel and metric, with the latest regressions first.", total: total,
		columns: []column{
			{"last step", verdictColumn}, {"kernel", nameColumn}, {"folder", pathColumn}, {"metric", wordColumn}, {"series", glanceColumn},
			{"latest", numberColumn}, {"noise", numberColumn}, {"first run after it", wordColumn}, {"step", textColumn},
		},
	}
	for run := range schema.ComparedRuns.From(source) {
		s.runs = append(s.runs, runLabel(run.Name, run.Date))
	}
	pictured, points := map[int64]*series{}, int64(0)
	for _, t := range trends {
		r := t.row()
		if points += t.Points; points <= maxPoints {
			pictured[t.Series.Series] = t.picture()
			r.Detail.Figures = []figure{{Series: pictured[t.Series.Series]}}
		}
		s.rows = append(s.rows, r)
	}
	s.keepDetails(len(pictured))
	for p := range schema.SeriesPoints.From(source) {
		if line := pictured[p.Series]; line != nil && p.Measured.Valid {
			line.Gaps, line.Values = append(line.Gaps, p.RunOrdinal-line.lastRun), append(line.Values, finite(p.Measured.V))
			line.lastRun, line.HasBound = p.RunOrdinal, line.HasBound || p.IsUpperBound
		}
	}
	return []*section{s}
}

func (t *trend) picture() *series {
	line := &series{Unit: t.Unit, Noisy: t.Noisy, Gaps: make([]int64, 0, t.Points), Values: make([]float64, 0, t.Points)}
	if t.Metric == schema.VerdictMetric {
		line.Scale = slices.Clone(schema.VerdictScale)
	}
	for _, c := range t.changePoints {
		line.Steps = append(line.Steps, step{c.RunOrdinal, finite(c.Base.V), finite(c.New.V), c.Verdict, checks.Step(&c.Step, c.Unit)})
	}
	return line
}

func (t *trend) row() row {
	d := &detail{}
	d.identify(t.Origin, t.KernelID)
	latest := checks.Value(t.Latest, t.Unit, false)
	if at := int(t.Latest.V); t.Metric == schema.VerdictMetric && at >= 0 && at < len(schema.VerdictScale) {
		latest = string(schema.VerdictScale[at])
	}
	r := row{measured, []cell{
		text("none"), text(checks.SubjectName(&t.Subject)), text(t.Folder), text(t.Metric), {Key: float64(t.ChangePoints)},
		shown(t.Latest, latest), percent(t.Noise, false), {}, {},
	}, d}
	if last := t.last(); last.Verdict != "" {
		r.Tone = map[schema.ChangeVerdict]tone{schema.Regressed: worse, schema.Improved: better, schema.Inconclusive: notable}[last.Verdict]
		r.Cells[0], r.Cells[7], r.Cells[8] = text(string(last.Verdict)), text(runLabel(last.RunName, last.Date)), text(checks.Step(&last.Step, t.Unit))
		d.fact("reason", last.Reason)
	}
	return r
}
