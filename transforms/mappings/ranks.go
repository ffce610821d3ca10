package mappings

import (
	"cmp"
	"maps"
	"slices"

	"kernlens/internal/launcher"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// File follows each rank of a log on its own.
type File struct {
	name    string
	kernels []string
	ranks   map[table.Null[int64]]*Log
}

// NewFile prepares to follow the launches of the given kernel symbols.
func NewFile(name string, kernels []string) *File {
	return &File{name: name, kernels: kernels, ranks: map[table.Null[int64]]*Log{}}
}

// Add takes in the file's next lines.
func (f *File) Add(lines table.Batch[schema.InfoLine]) {
	for _, line := range lines.Rows() {
		log := f.ranks[line.Rank]
		if log == nil {
			if len(f.ranks) > launcher.MaxRanks {
				continue
			}
			log = newLog(f.name, line.Rank, f.kernels)
			f.ranks[line.Rank] = log
		}
		log.add(line)
	}
}

// Logs returns those that may be about a folder, which may be known to be one rank's.
func (f *File) Logs(rank table.Null[int64]) []*Log {
	if own := f.ranks[rank]; rank.Valid && own != nil {
		return []*Log{own}
	}
	// Past the limit, the rank that made the recording may be missing.
	if len(f.ranks) > launcher.MaxRanks {
		return nil
	}
	logs := slices.SortedFunc(maps.Values(f.ranks), func(a, b *Log) int { return cmp.Compare(a.order(), b.order()) })
	if rank.Valid && len(logs) > 1 {
		return slices.DeleteFunc(logs, func(l *Log) bool { return l.Rank.Valid })
	}
	return logs
}

func (l *Log) order() int64 {
	if l.Rank.Valid {
		return l.Rank.V
	}
	return -1
}
