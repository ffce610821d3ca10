package schema

import (
	"path"
	"strconv"
	"strings"

	"kernlens/internal/table"
)

// Origin starts every stored row.
type Origin struct {
	Run    string `col:"run" doc:"Name of the run."`
	Source string `col:"source" doc:"The input's path below its PATH; with several, after enough of it to tell them apart. For a kernel, its descriptor."`

	Rank table.Null[int64] `col:"rank" doc:"MPI rank: N of the nearest folder named rank-N that holds the input."`
}

// Place is a folder of a run.
type Place struct {
	Run string
	// Folder is its path below the PATH given, or "." for the PATH itself.
	Folder string
	// Prefix starts the source of each of its files. It is empty or ends in a slash.
	Prefix string
	// Rank is that of the nearest folder named rank-N, from this one upwards.
	Rank table.Null[int64]
}

// RootPlace returns the place of a PATH, given its absolute form with slashes.
func RootPlace(run, absolute, prefix string) Place {
	p := Place{Run: run, Folder: ".", Prefix: prefix}
	for name := range strings.SplitSeq(absolute, "/") {
		p.Rank = rankOf(name, p.Rank)
	}
	return p
}

// Child returns the place of a subfolder.
func (p Place) Child(name string) Place {
	return Place{Run: p.Run, Folder: path.Join(p.Folder, name), Prefix: p.Prefix + name + "/", Rank: rankOf(name, p.Rank)}
}

func rankOf(folder string, inherited table.Null[int64]) table.Null[int64] {
	if digits, found := strings.CutPrefix(folder, "rank-"); found {
		if rank, err := strconv.ParseUint(digits, 10, 63); err == nil {
			return table.Some(int64(rank))
		}
	}
	return inherited
}

// Source returns how tables refer to one of the folder's files; no file has no source.
func (p Place) Source(file string) string {
	if file == "" {
		return ""
	}
	return p.Prefix + file
}

// Origin starts a row about one of the folder's files.
func (p Place) Origin(file string) Origin { return Origin{p.Run, p.Source(file), p.Rank} }
