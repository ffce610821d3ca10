package replaylog

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"kernlens/internal/diag"
	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// ranks reads a log both as one stream and rank by rank, since only its end
// shows whether "2: " is a launcher's label or a script's count.
type ranks struct {
	whole  *parser
	byRank map[int64]*parser
	// labelledTool and plainTool are the first lines of the tool with and without a label.
	labelledTool, plainTool int64
	err                     error
}

func (r *ranks) add(number int64, line []byte) {
	line, rank := launcher.Cut(line)
	line = bytes.TrimSpace(line)
	r.whole.add(number, line)
	isTool := bytes.Contains(line, []byte(toolPrefix))
	if !rank.Valid {
		if isTool {
			r.plainTool = cmp.Or(r.plainTool, number)
		}
		r.shareCrash(line)
		return
	}
	if isTool {
		r.labelledTool = cmp.Or(r.labelledTool, number)
	}
	if r.byRank[rank.V] == nil && (isTool || bytes.Contains(line, []byte(suffix))) {
		if len(r.byRank) == launcher.MaxRanks {
			r.err = cmp.Or(r.err, error(diag.AtLine(number, launcher.TooManyRanks)))
			return
		}
		r.byRank[rank.V] = newParser(r.whole.file, r.whole.isDescriptor)
	}
	if p := r.byRank[rank.V]; p != nil {
		p.add(number, line)
	}
}

// shareCrash lays the launcher's own word of a crash at the door of every run that does not go on to its end.
func (r *ranks) shareCrash(line []byte) {
	if len(r.byRank) == 0 {
		return
	}
	if crash := crashIn(string(line)); crash != "" {
		for _, p := range r.byRank {
			if p.open != nil {
				p.open.jobCrash = cmp.Or(p.open.jobCrash, crash)
			}
		}
	}
}

func (r *ranks) end() (runs []schema.ReplayRun, err error) {
	runs = r.whole.end(r.whole.sawEnd)
	var ranked []schema.ReplayRun
	replaying := 0
	for _, rank := range slices.Sorted(maps.Keys(r.byRank)) {
		own := r.byRank[rank].end(r.whole.sawEnd)
		for i := range own {
			own[i].Rank = table.Some(rank)
		}
		ranked, replaying = append(ranked, own...), replaying+min(len(own), 1)
	}
	switch {
	case replaying < 2 || r.labelledTool == 0 && r.plainTool != 0:
		return runs, cmp.Or(r.err, r.whole.err)
	case r.plainTool != 0:
		err = diag.AtLine(max(r.plainTool, r.labelledTool), "this log has replays with and without a rank's label; give each job its own file")
	}
	return ranked, cmp.Or(r.err, err, r.whole.err)
}
