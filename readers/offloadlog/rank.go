package offloadlog

import (
	"bytes"

	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// cutLabel sets the line's rank, and returns the rest with its ends trimmed.
func (p *Parser) cutLabel(line []byte) []byte {
	if line, p.rank = launcher.Cut(line); !p.rank.Valid {
		return line
	}
	// MPICH labels each write, so that a prefix may be followed by any rank's body.
	const torn = " info: ["
	if at := bytes.LastIndex(line, []byte(torn)); at >= 0 {
		if body, rank := launcher.Cut(line[at+len(torn)-1:]); rank.Valid {
			line, p.rank = body, rank
		}
	}
	return bytes.TrimSpace(line)
}

func (p *Parser) dropStrayRanks() {
	dropLone(p.callbacks, func(row *schema.CallbackLine) *table.Null[int64] { return &row.Rank })
	dropLone(p.info, func(row *schema.InfoLine) *table.Null[int64] { return &row.Rank })
}

// dropLone forgets the labels that stand alone. A launcher labels every
// line; a program that prints "3: " before a construct does not.
func dropLone[Row any](rows []Row, rank func(*Row) *table.Null[int64]) {
	if len(rows) < 2 {
		return
	}
	for i := range rows {
		if label := rank(&rows[i]); label.Valid && (i == 0 || !rank(&rows[i-1]).Valid) && (i+1 == len(rows) || !rank(&rows[i+1]).Valid) {
			*label = table.Null[int64]{}
		}
	}
}
