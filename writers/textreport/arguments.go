package textreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// argumentSection keeps the SYCL kernels that are nearest their limit or save most.
type argumentSection struct {
	ranking ranking[schema.BuiltKernel, builtKernel]
	limits  limits
	totals  argumentTotals
	// parameters is a buffer for one batch.
	parameters []schema.Parameter
}

type builtKernel struct {
	schema.KernelArguments
	parameters []schema.Parameter
}

func newArgumentSection(l limits) section {
	totals := argumentTotals{byKernel: map[launchedKernel]saving{}}
	return &argumentSection{limits: l, ranking: newRanking[schema.BuiltKernel](l.counted, byPressure), totals: totals}
}

func (*argumentSection) tables() []string {
	return []string{schema.DeadArguments.Name, schema.Parameters.Name}
}

func (s *argumentSection) subject(schema.Summary) string {
	if s.ranking.seen == 0 {
		return ""
	}
	return counted(s.totals.kernels, "SYCL kernel")
}

// byPressure puts failures first, then kernels near the limit, then savings. Twins that need no attention go last.
func byPressure(a, b *builtKernel) int {
	pressure := func(k *builtKernel) (urgency int, bytes int64) {
		switch {
		case k.OverLimit.V:
			return 4 - count(k.KnownFailure), k.LiveBytes.V
		case k.IsNearLimit():
			return 2, k.LiveBytes.V
		case k.mayBeOver():
			return 2, k.TotalBytes.V
		}
		return count(!k.IsTwin), k.DeadBytes.V
	}
	aUrgency, aBytes := pressure(a)
	bUrgency, bBytes := pressure(b)
	return cmp.Or(bUrgency-aUrgency, cmp.Compare(bBytes, aBytes), cmp.Compare(b.DeadArgs.V, a.DeadArgs.V))
}

func (s *argumentSection) add(record arrow.Record) {
	for _, row := range schema.DeadArguments.Match(record).Rows() {
		s.totals.add(row)
		s.ranking.add(row.BuiltKernel, &builtKernel{KernelArguments: row})
	}
	var k *builtKernel
	s.parameters = schema.Parameters.Match(record).RowsInto(s.parameters)
	for i := range s.parameters {
		if row := &s.parameters[i]; i == 0 || row.Ordinal == 0 {
			k = s.ranking.find(row.BuiltKernel)
		}
		if k != nil {
			k.parameters = append(k.parameters, s.parameters[i])
		}
	}
	if s.ranking.seen > 0 && hasJoinedKernels(record) {
		for _, row := range schema.Kernels.Match(record).Rows() {
			s.totals.addLaunches(&row)
		}
	}
}

func (s *argumentSection) write(p *page, _ schema.Summary) {
	kernels := s.ranking.top()
	p.blank()
	p.line(0, "SYCL KERNEL ARGUMENTS, by nearness to the limit and then by bytes removed")
	for _, sentence := range s.totals.sentences() {
		p.paragraph(2, sentence)
	}
	row := func(name, arguments, dead, live, from, note string) {
		p.line(2, left(name, 35)+right(arguments, 12)+right(dead, 12)+right(live, 12)+"  "+left(from, 12)+note)
	}
	row("kernel", "dead args", "dead bytes", "live bytes", "sizes from", "")
	for _, k := range kernels {
		row(k.title(), fraction(k.DeadArgs, k.TotalArgs), known(k.DeadBytes, number), known(k.LiveBytes, number), cmp.Or(string(k.SizesFrom), "-"), k.note())
	}
	leftOut(p, 2, s.ranking.seen-len(kernels), "kernel")
	notable := slices.DeleteFunc(slices.Clone(kernels), func(k *builtKernel) bool {
		return !k.OverLimit.V && !k.IsNearLimit() && !k.mayBeOver() && (k.IsTwin || k.DeadArgs.V == 0)
	})
	writeDetails(p, notable, s.limits.detailed, "argument detail", func(k *builtKernel) { s.writeDetail(p, k) })
}

func fraction(part, whole table.Null[int64]) string {
	if !whole.Valid {
		return known(part, number)
	}
	return known(part, number) + " of " + number(whole.V)
}

func (k *builtKernel) title() string {
	name := k.KernelKey
	if _, inNamespace, ok := strings.Cut(name, "::detail::"); ok && k.IsTwin {
		name = inNamespace
	}
	if k.Variant > 0 {
		return name + " in " + k.Source
	}
	return inFolder(name, k.Source)
}

// mayBeOver holds if only elimination could bring the kernel within its limit, and no file shows what it did.
func (k *builtKernel) mayBeOver() bool { return !k.OverLimit.Valid && k.TotalBytes.Valid }

func (k *builtKernel) note() string {
	switch {
	case k.OverLimit.V:
		return "over limit"
	case k.IsNearLimit():
		return "near limit"
	case k.mayBeOver():
		return "may be over"
	case k.IsTwin:
		return "twin"
	case !k.HasMask && k.TotalArgs != table.Some[int64](0):
		return "no mask"
	}
	return ""
}

func (s *argumentSection) writeDetail(p *page, k *builtKernel) {
	p.paragraph(0, "ARGUMENTS: "+shorten(k.KernelKey, 2*pageWidth, " ... "))
	origin := "in " + k.Source
	if k.Targets != "" {
		origin += ", for " + strings.ReplaceAll(k.Targets, ",", " and ")
	}
	if k.Line.Valid {
		origin += fmt.Sprintf(", from %s:%d", k.SourceFile, k.Line.V)
	}
	p.paragraph(2, origin)
	if k.OverLimit.V || k.IsNearLimit() {
		p.paragraph(2, k.limitSentence())
		live := slices.DeleteFunc(slices.Clone(k.parameters), func(a schema.Parameter) bool { return a.Dead.V })
		slices.SortStableFunc(live, func(a, b schema.Parameter) int { return cmp.Compare(b.Bytes.V, a.Bytes.V) })
		writeParameters(p, "Largest live:", live, s.limits.elements)
	}
	if k.mayBeOver() {
		p.paragraph(2, fmt.Sprintf("Its arguments take %s before elimination, and the limit is %s.", counted(k.TotalBytes.V, "byte"), number(k.LimitBytes)))
	}
	if k.DeadArgs.V > 0 {
		dead := slices.DeleteFunc(slices.Clone(k.parameters), func(a schema.Parameter) bool { return !a.Dead.V })
		writeParameters(p, "Dead:", dead, s.limits.counted)
	}
	if saved := s.totals.byKernel[launchedKernel{k.Source, k.KernelKey}]; saved.arguments > 0 {
		p.paragraph(2, "Over its "+launchCount(saved.launches)+" in counter dumps, that saves "+saved.String()+".")
	}
}

func (k *builtKernel) limitSentence() string {
	text := fmt.Sprintf("Its live arguments take %s, ", counted(k.LiveBytes.V, "byte"))
	if !k.OverLimit.V {
		return text + fmt.Sprintf("which leaves %s under the limit of %s.", number(k.LimitBytes-k.LiveBytes.V), number(k.LimitBytes))
	}
	text += fmt.Sprintf("%s over the limit of %s. Pass large data through a pointer to device memory.",
		number(k.LiveBytes.V-k.LimitBytes), number(k.LimitBytes))
	if k.IsTwin {
		text += " The runtime launches this twin when it rounds the range up."
	}
	return text + strings.Repeat(" It is a known failure.", count(k.KnownFailure))
}

func writeParameters(p *page, heading string, parameters []schema.Parameter, limit int) {
	p.line(2, heading)
	for _, a := range parameters[:min(len(parameters), limit)] {
		if a.Bytes.Valid {
			p.paragraph(4, parameterName(a)+", "+counted(a.Bytes.V, "byte"))
		} else {
			p.paragraph(4, parameterName(a))
		}
	}
	if len(parameters) > limit {
		p.line(4, "and "+number(len(parameters)-limit)+" more")
	}
}

// parameterName gives "`table`", "offset of accessor `in`" or "argument 3 (offset of accessor)".
func parameterName(a schema.Parameter) string {
	role := a.Object
	if a.Part != "" {
		role = a.Part + " of " + role
	}
	switch {
	case a.Name != "":
		return strings.TrimLeft(role+" `"+a.Name+"`", " ")
	case role != "":
		return fmt.Sprintf("argument %d (%s)", a.Ordinal, role)
	}
	return fmt.Sprintf("argument %d", a.Ordinal)
}
