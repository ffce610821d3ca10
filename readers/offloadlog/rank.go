package offloadlog

import (
	"bytes"
	"math"

	"kernlens/internal/table"
	"kernlens/internal/textfile"
)

// cutRank removes a launcher's label: "3: " from srun, "[3] " from MPICH, and
// "[1,3]<stdout>:" or "[job@1,3]<stderr>: " from Open MPI.
func cutRank(line []byte) ([]byte, table.Null[int64]) {
	if len(line) == 0 || line[0] != '[' && (line[0] < '0' || line[0] > '9') {
		return line, table.Null[int64]{}
	}
	digits, rest, found := bytes.Cut(line, []byte(":"))
	if line[0] == '[' {
		digits, rest, found = bytes.Cut(line[1:], []byte("]"))
		if stream, after, tagged := bytes.Cut(rest, []byte(">:")); tagged && bytes.HasPrefix(stream, []byte("<std")) {
			digits, rest = digits[bytes.LastIndexByte(digits, ',')+1:], after
		}
	} else {
		found = found && (len(rest) == 0 || rest[0] <= ' ')
	}
	rank, isNumber := textfile.Decimal(digits)
	if !found || !isNumber || rank > math.MaxInt32 {
		return line, table.Null[int64]{}
	}
	return bytes.TrimSpace(rest), table.Some(int64(rank))
}

// dropStrayRanks forgets labels that few lines have. A launcher labels every
// line; a program that prints "3: " before a construct does not.
func (p *Parser) dropStrayRanks() {
	labelled := 0
	for i := range p.callbacks {
		if p.callbacks[i].Rank.Valid {
			labelled++
		}
	}
	for i := range p.info {
		if p.info[i].Rank.Valid {
			labelled++
		}
	}
	if labelled == 0 || 2*labelled > len(p.callbacks)+len(p.info) {
		return
	}
	for i := range p.callbacks {
		p.callbacks[i].Rank = table.Null[int64]{}
	}
	for i := range p.info {
		p.info[i].Rank = table.Null[int64]{}
	}
}
