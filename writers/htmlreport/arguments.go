package htmlreport

import (
	"cmp"
	"fmt"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

const drawnParameters = 100

// arguments has live and dead bytes or, if the files do not say which are which, undecided ones.
type arguments struct {
	Live       int64       `json:"live"`
	Dead       int64       `json:"dead"`
	Undecided  int64       `json:"undecided,omitzero"`
	Limit      int64       `json:"limit"`
	Parameters []parameter `json:"parameters,omitzero"`
}

type parameter struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// State is live, dead or undecided.
	State string `json:"state"`
}

func argumentSections(source *table.Source) []*section {
	kernels, total := mostUrgent(schema.DeadArguments.From(source), func(a, b *schema.KernelArguments) int {
		return cmp.Or(cmp.Compare(checks.ArgumentsOutcome(a), checks.ArgumentsOutcome(b)),
			descending(a.LiveBytes.V, b.LiveBytes.V), descending(a.TotalBytes.V, b.TotalBytes.V))
	})
	s := &section{
		ID: "arguments", Title: "Kernel arguments", Lead: "SYCL kernels, by the bytes that each launch passes.", total: total,
		columns: []column{
			{"verdict", verdictColumn}, {"kernel", nameColumn}, {"folder", pathColumn}, {"against the limit", glanceColumn}, {"live bytes", numberColumn},
			{"dead bytes", numberColumn}, {"arguments", numberColumn}, {"dead", numberColumn}, {"sizes from", wordColumn},
		},
	}
	itemised := map[schema.BuiltKernel]*arguments{}
	for _, k := range kernels {
		r := argumentRow(k)
		if len(r.Detail.Figures) > 0 && k.TotalArgs.V <= drawnParameters {
			itemised[k.BuiltKernel] = r.Detail.Figures[0].Arguments
		}
		s.rows = append(s.rows, r)
	}
	for p := range schema.Parameters.From(source) {
		switch a := itemised[p.BuiltKernel]; {
		case a == nil:
		case p.Bytes.Valid:
			a.Parameters = append(a.Parameters, newParameter(p))
		default:
			// A strip with one missing would misplace the others.
			a.Parameters, itemised[p.BuiltKernel] = nil, nil
		}
	}
	return []*section{s}
}

func newParameter(p *schema.Parameter) parameter {
	state := "live"
	if !p.Dead.Valid {
		state = "undecided"
	} else if p.Dead.V {
		state = "dead"
	}
	name := cmp.Or(strings.TrimSpace(p.Name+" "+p.Part), fmt.Sprintf("#%d", p.Ordinal))
	return parameter{textreport.Fit(name, 60), p.Bytes.V, state}
}

func argumentRow(k *schema.KernelArguments) row {
	check, d := checks.Arguments(k), &detail{}
	if k.LiveBytes.Valid || k.TotalBytes.Valid {
		f := figure{Arguments: &arguments{Live: k.LiveBytes.V, Dead: k.DeadBytes.V, Limit: k.LimitBytes}}
		switch {
		case !k.LiveBytes.Valid:
			f.Arguments.Undecided, f.Note = k.TotalBytes.V-k.DeadBytes.V, "The files do not say which bytes are live."
		case !k.DeadBytes.Valid:
			f.Note = "The files do not give the size of the dead arguments."
		}
		if k.SizesFrom == schema.FromSignatures {
			f.Note += " The sizes are inferred from the binary."
		}
		d.Figures = []figure{f}
	}
	d.identify(k.Origin, k.KernelID)
	d.fact("targets", k.Targets)
	if k.Line.Valid {
		d.fact("defined at", fmt.Sprintf("%s:%d", k.SourceFile, k.Line.V))
	}
	return row{tone(check.Outcome), []cell{
		text(check.Verdict), text(check.Name), text(check.Folder), {Key: float64(k.LiveBytes.V) / float64(max(k.LimitBytes, 1))},
		count(k.LiveBytes), count(k.DeadBytes), count(k.TotalArgs), count(k.DeadArgs), text(string(k.SizesFrom)),
	}, d}
}
