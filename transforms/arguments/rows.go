package arguments

import (
	"cmp"
	"slices"
	"strings"

	"kernlens/internal/kernelname"
	"kernlens/internal/schema"
	"kernlens/internal/syclabi"
	"kernlens/internal/table"
)

func (f *Folder) row(b *build, variant int64) schema.KernelArguments {
	first := b.shown[0]
	id := schema.KernelID{Kernel: first.Kernel, KernelKey: kernelname.Parse(first.Kernel).Key()}
	row := schema.KernelArguments{
		BuiltKernel: schema.BuiltKernel{Origin: f.place.Origin(first.file), KernelID: id, Variant: variant},
		Targets:     b.targets(), IsTwin: syclabi.IsTwin(id.Kernel), HasMask: b.mask != "", TotalArgs: b.arguments(),
		DeadArgs:   table.If(b.launched, int64(strings.Count(b.mask, string(schema.DeadMark)))),
		LimitBytes: f.limit, KnownFailure: f.rules.ForKernel(f.place.Folder, id).KnownFailure(),
	}
	if at := slices.IndexFunc(b.described, func(s *sighting) bool { return s.SourceFile != "" }); at >= 0 {
		row.SourceFile, row.Line = b.described[at].SourceFile, b.described[at].Line
	}
	switch {
	case b.whole != nil:
		var total, dead int64
		for i, size := range b.whole.Sizes {
			if total += size; b.isDead(i) {
				dead += size
			}
		}
		row.SizesFrom, row.TotalBytes = b.whole.SizesFrom, table.Some(total)
		row.DeadBytes, row.LiveBytes = table.If(b.launched, dead), table.If(b.launched, total-dead)
	case b.live != nil:
		row.SizesFrom, row.LiveBytes.Valid = b.live.SizesFrom, true
		for _, size := range b.live.Sizes {
			row.LiveBytes.V += size
		}
	}
	if row.LiveBytes.Valid {
		row.OverLimit = table.Some(row.LiveBytes.V > f.limit)
	} else if row.TotalBytes.Valid && row.TotalBytes.V <= f.limit {
		row.OverLimit = table.Some(false) // whatever elimination does
	}
	return row
}

func (b *build) isDead(argument int) bool { return b.mask != "" && b.mask[argument] == schema.DeadMark }

func (b *build) arguments() table.Null[int64] {
	if b.whole != nil {
		return table.Some(int64(len(b.whole.Sizes)))
	}
	return table.If(b.mask != "", int64(len(b.mask)))
}

func (b *build) targets() string {
	var targets []string
	for _, s := range b.shown {
		if s.Target != "" {
			targets = append(targets, s.Target)
		}
	}
	slices.Sort(targets)
	return strings.Join(slices.Compact(targets), ",")
}

func (b *build) appendParameters(to []schema.Parameter, kernel schema.BuiltKernel) []schema.Parameter {
	liveSeen := 0
	for i := range int(b.arguments().V) {
		p := schema.Parameter{BuiltKernel: kernel, Ordinal: int64(i), Dead: table.If(b.launched, b.isDead(i))}
		switch {
		case b.whole != nil:
			p.Bytes, p.Declaration = table.Some(b.whole.Sizes[i]), b.declaration(i)
		case b.live != nil && !b.isDead(i):
			p.Bytes = table.Some(b.live.Sizes[liveSeen])
			liveSeen++
		}
		to = append(to, p)
	}
	return to
}

// declaration takes the name from the optimisation record and, where that does not know the object, the rest from the header.
func (b *build) declaration(argument int) (d schema.Declaration) {
	add := func(s *sighting) {
		if len(s.declarations) > 0 {
			from := s.declarations[argument]
			d.Name, d.TypeName = cmp.Or(d.Name, from.Name), cmp.Or(d.TypeName, from.TypeName)
			d.Object, d.Part = cmp.Or(d.Object, from.Object), cmp.Or(d.Part, from.Part)
		}
	}
	add(b.whole)
	for _, s := range b.described {
		add(s)
	}
	return d
}
