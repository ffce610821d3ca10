package htmlreport

import (
	"testing"

	"kernlens/internal/schema"
	"kernlens/internal/table"
)

func TestTimelineKeepsEveryOperationAndByte(t *testing.T) {
	const n = 100_000
	var o operations
	for i := range int64(n) {
		e := schema.Event{Bytes: table.Some(i), BeginNS: table.Some(5000 + 10*i), DurationNS: table.Some[int64](7)}
		e.Kind = []schema.EventKind{"to_device", "from_device"}[i%2]
		o.add(&e)
	}
	drawn := o.figure().Timeline
	var count, bytes, end int64
	for _, m := range drawn.Marks {
		count, bytes, end = count+m.Count, bytes+m.Bytes, max(end, m.To)
	}
	if !drawn.Timed || len(drawn.Marks) > maxMarks || count != n || bytes != n*(n-1)/2 || end != 10*(n-1)+7 {
		t.Errorf("%d marks have %d operations and %d bytes, and end at %d", len(drawn.Marks), count, bytes, end)
	}
	o.add(&schema.Event{Kind: "launch"})
	if o.figure().Timeline.Timed {
		t.Error("an operation with no time is placed on the clock")
	}
}
