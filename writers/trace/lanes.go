package trace

// span is an event as it is drawn, in nanoseconds from the start of the trace.
type span struct {
	begin, end int64
	isRegion   bool
	regionID   uint64
}

// lane is a track. A viewer drops the slices of one that overlap without nesting.
type lane struct {
	id int64
	// region is the last region, and free is where the lane, or that region's inside, is next free.
	region span
	free   int64
}

// lanes holds one thread's events on one device. It takes several where
// operations are asynchronous, or where the log does not tell threads apart.
type lanes []*lane

// maxLanes is more than any device has under way. Past it, slices overlap in the last lane.
const maxLanes = 1024

// find returns nil if the span needs a new lane.
func (all lanes) find(s span) (free *lane) {
	for i, l := range all {
		switch {
		case s.begin >= l.free && !s.isRegion && s.regionID == l.region.regionID && s.end <= l.region.end:
			return l
		case free == nil && (s.begin >= max(l.free, l.region.end) || i == maxLanes-1):
			free = l
		}
	}
	return free
}

func (l *lane) put(s span) {
	if l.free = s.end; s.isRegion {
		l.region, l.free = s, s.begin
	}
}
