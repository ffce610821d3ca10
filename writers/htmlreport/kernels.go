package htmlreport

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"kernlens/internal/schema"
	"kernlens/internal/table"
	"kernlens/writers/checks"
	"kernlens/writers/textreport"
)

// The kernels table does not say which failures are known, so these tones claim no exit code.
var verdictTones = map[schema.Verdict]tone{
	schema.Diverged: worse, schema.NotComparable: notable, schema.NotReplayed: tone(checks.Unverified),
	schema.WithinTolerance: better, schema.Identical: better,
}

func kernelSections(source *table.Source) []*section {
	fails := func(k *schema.Kernel) bool { return k.Verdict.Fails() || k.OverLimit.V }
	kernels, total := mostUrgent(schema.Kernels.From(source), func(a, b *schema.Kernel) int {
		return cmp.Or(trueFirst(fails(a), fails(b)), descending(a.Analyses, b.Analyses))
	})
	// With one analysis, this would only repeat its table.
	if !slices.ContainsFunc(kernels, func(k *schema.Kernel) bool { return k.Analyses > 1 || seenBy(k) != seenBy(kernels[0]) }) {
		return nil
	}
	s := &section{
		ID: "kernels", Title: "All kernels", Lead: "What each analysis says about each kernel of a folder.", total: total,
		columns: []column{
			{"replay", verdictColumn}, {"kernel", nameColumn}, {"folder", pathColumn}, {"analyses", numberColumn}, {"logged launches", numberColumn},
			{"their time", numberColumn}, {"mask efficiency", numberColumn}, {"live bytes", numberColumn}, {"dead bytes", numberColumn},
			{"model", wordColumn}, {"cycles per iteration", numberColumn},
		},
	}
	for _, k := range kernels {
		s.rows = append(s.rows, kernelRow(k))
	}
	return []*section{s}
}

func seenBy(k *schema.Kernel) [5]bool {
	return [...]bool{k.RecordingSource != "", k.EventSource != "", k.CounterSource != "", k.ArgumentSource != "", k.ModelSource != ""}
}

func kernelRow(k *schema.Kernel) row {
	d := &detail{}
	d.fact("symbol", k.Kernel)
	d.fact("joined by", string(k.JoinedBy))
	d.fact("recording", k.RecordingSource)
	d.fact("offload log", k.EventSource)
	d.fact("counter dump", k.CounterSource)
	d.fact("SYCL build", k.ArgumentSource)
	d.fact("llvm-mca report", k.ModelSource)
	d.fact("limited by", k.LimitedBy)
	if k.SavedBytes.Valid {
		d.fact("argument bytes saved in the counted launches", textreport.Number(k.SavedBytes.V))
	}
	live := count(k.LiveBytes)
	if k.OverLimit.V {
		live.Text = strings.TrimSuffix("over the limit: "+live.Text, ": ")
	}
	return row{verdictTones[k.Verdict], []cell{
		text(string(k.Verdict)), text(k.KernelKey), text(path.Dir(k.Source)), count(table.Some(k.Analyses)), count(k.LoggedLaunches), duration(k.KernelNS),
		percent(k.MaskEfficiency, k.IsUpperBound.V), live, count(k.DeadBytes), text(string(k.ModelVerdict)), amount(k.CyclesPerIteration),
	}, d}
}
