package layout

import (
	"fmt"
	"slices"

	"kernlens/internal/element"
	"kernlens/internal/rules"
	"kernlens/internal/schema"
	"kernlens/transforms/compare"
	"kernlens/transforms/elementwise"
)

// inferredF64RTol is tight because two pointers, read as doubles, are very close.
const inferredF64RTol = 1e-12

// finish applies the settings to sorted buffers, and fills the gaps with bytes.
func finish(buffers []Buffer, settings rules.Set, size int64) ([]Buffer, error) {
	for _, r := range settings {
		if r.ByteOffset.Valid {
			declared := Buffer{Name: r.Name, Region: compare.Region{Offset: r.ByteOffset.V}, isArray: true}
			buffers = slices.DeleteFunc(buffers, func(b Buffer) bool { return b.Offset == declared.Offset || b.Name == r.Name })
			buffers = append(buffers, declared)
		}
	}
	for i := range buffers {
		if err := buffers[i].apply(settings.ForBuffer(buffers[i].Name, buffers[i].Argument), size); err != nil {
			return nil, err
		}
	}
	buffers, err := yieldToSettings(buffers)
	if err != nil {
		return nil, err
	}
	sortAndTrim(buffers)

	covering, end := make([]Buffer, 0, len(buffers)), int64(0)
	fill := func(upTo int64) {
		if end < upTo {
			covering = append(covering, Buffer{Name: schema.Outside, Region: compare.Region{Offset: end, Bytes: upTo - end}})
		}
	}
	for _, b := range buffers {
		if b.Bytes -= b.Bytes % int64(b.Type.Size()); b.Bytes > 0 {
			fill(b.Offset)
			covering, end = append(covering, b), b.End()
		}
	}
	fill(size)
	return covering, nil
}

func (b *Buffer) apply(choice rules.Choice, snapshotBytes int64) error {
	if choice.Type != element.Unknown && choice.Type != b.Type {
		b.itemBytes = 0
	}
	b.setType(choice.Type, schema.FromSettings)
	if n, size := choice.Elements.V, int64(b.Type.Size()); choice.Elements.Valid {
		if n > (snapshotBytes-b.Offset)/size {
			return fmt.Errorf("the settings put %d elements of %s at offset %d, and the snapshot ends at %d", n, b.Name, b.Offset, snapshotBytes)
		}
		b.Bytes, b.ExtentFrom = n*size, schema.FromSettings
	}
	if !b.Type.IsFloat() {
		return nil
	}
	mayBeMixed := b.ExtentFrom == schema.Inferred || b.pooled && b.ExtentFrom != schema.FromSettings
	b.Tolerance = elementwise.Tolerance{Rel: b.Type.DefaultRTol(), Abs: choice.ATol.V, Strict: mayBeMixed}
	if choice.RTol.Valid {
		b.Tolerance.Rel = choice.RTol.V
	} else if b.Tolerance.Strict && b.Type == element.F64 {
		b.Tolerance.Rel = inferredF64RTol
	}
	return nil
}

// yieldToSettings drops the buffers that start inside an extent from the settings.
func yieldToSettings(buffers []Buffer) ([]Buffer, error) {
	var fixed []Buffer
	for _, b := range buffers {
		if b.ExtentFrom != schema.FromSettings {
			continue
		}
		if at := slices.IndexFunc(fixed, func(f Buffer) bool { return f.Offset < b.End() && b.Offset < f.End() }); at >= 0 {
			return nil, fmt.Errorf("the settings make %s and %s overlap", fixed[at].Name, b.Name)
		}
		fixed = append(fixed, b)
	}
	return slices.DeleteFunc(buffers, func(b Buffer) bool {
		return b.ExtentFrom != schema.FromSettings &&
			slices.ContainsFunc(fixed, func(f Buffer) bool { return f.Offset <= b.Offset && b.Offset < f.End() })
	}), nil
}
