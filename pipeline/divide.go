package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"kernlens/configs"
	"kernlens/internal/ordered"
	"kernlens/internal/partition"
	"kernlens/internal/schema"
	"kernlens/readers/record"
	"kernlens/readers/syclprops"
)

// fileWeight is the cost of opening a file and making its rows, in bytes that could be compared meanwhile.
const fileWeight = 128 << 10

// statsPerTask lets a folder of many files use every worker.
const statsPerTask = 1024

// unit is consecutive files of one folder.
type unit struct {
	folder   *folder
	from, to int // in folder.files
	bytes    int64
}

// division gives each shard consecutive units, so that the shards' tables, end to end, are the whole run's.
type division struct {
	units  []unit
	cuts   []int
	digest string
}

func (d division) part(i int) []unit { return d.units[d.cuts[i]:d.cuts[i+1]] }

func measure(units []unit) (files, bytes int64) {
	for _, u := range units {
		files, bytes = files+int64(u.to-u.from), bytes+u.bytes
	}
	return files, bytes
}

// stamp is what tells, without reading a file, that it has changed.
type stamp struct{ size, modified int64 }

type stampedFolder struct {
	*folder
	stamps []stamp // one for each file
}

func (r *run) divide(ctx context.Context, folders []*folder, count int) (division, error) {
	var d division
	hash := sha256.New()
	err := ordered.Map(ctx, r.pool, len(folders), func(i int) (stampedFolder, error) {
		return r.stampFiles(ctx, folders[i])
	}, func(f stampedFolder) error {
		d.units = append(d.units, f.units()...)
		_, err := hash.Write(f.description())
		return err
	})
	if err != nil {
		return d, err
	}
	weights := make([]int64, len(d.units))
	for i, u := range d.units {
		weights[i] = u.bytes + fileWeight*int64(max(u.to-u.from, 1))
	}
	d.cuts = partition.Cuts(weights, count)
	d.digest = hexDigest(fmt.Appendln(nil, Version, columnsDigest(), sharedSettings(r.options.Settings), len(r.warnings), d.cuts, hash.Sum(nil)))
	return d, nil
}

// stampFiles leaves a stamp empty if the file cannot be examined, which the shard that reads it will report.
func (r *run) stampFiles(ctx context.Context, f *folder) (stampedFolder, error) {
	stamped := stampedFolder{f, make([]stamp, len(f.files))}
	dir, err := unix.Open(f.path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return stamped, ctx.Err()
	}
	defer func() { _ = unix.Close(dir) }() // nothing was written
	return stamped, ordered.Each(ctx, r.pool, (len(f.files)+statsPerTask-1)/statsPerTask, func(task int) error {
		for i := task * statsPerTask; i < min((task+1)*statsPerTask, len(f.files)); i++ {
			var stat unix.Stat_t
			if !f.special[f.files[i]] && unix.Fstatat(dir, f.files[i], &stat, 0) == nil {
				stamped.stamps[i] = stamp{stat.Size, stat.Mtim.Nano()}
			}
		}
		return nil
	})
}

// units keeps a folder whole if its names show files that are read together. In any other, each file is a unit.
func (f stampedFolder) units() []unit {
	whole := f.err != nil || slices.ContainsFunc(f.files, isRecordingFile) || slices.ContainsFunc(f.files, f.isImageTable)
	units := make([]unit, len(f.files))
	for i, name := range f.files {
		units[i] = unit{folder: f.folder, from: i, to: i + 1}
		if whole || f.named == nil || f.named[name] {
			units[i].bytes = f.stamps[i].size
		}
	}
	if whole {
		_, bytes := measure(units)
		return []unit{{folder: f.folder, to: len(f.files), bytes: bytes}}
	}
	return units
}

// isImageTable finds a SYCL table that will be read, which brings in the files that it lists.
func (f stampedFolder) isImageTable(name string) bool {
	return strings.HasSuffix(name, syclprops.TableSuffix) && (f.named == nil || f.named[name])
}

func isRecordingFile(name string) bool {
	stem, role, layout := record.Classify(name)
	return layout != "" || role != "" && record.LayoutOfStem(stem) != ""
}

// description leaves out where the folder is mounted, which may differ between machines.
func (f stampedFolder) description() []byte {
	text := fmt.Appendf(nil, "%q %q %v %t %t %d\n", f.place.Prefix, f.place.Folder, f.place.Rank, f.err != nil, f.named != nil, len(f.files))
	for i, name := range f.files {
		text = append(text, name...)
		if f.named[name] {
			text = append(text, '/')
		}
		text = append(text, 0)
		text = binary.AppendVarint(text, f.stamps[i].size)
		text = binary.AppendVarint(text, f.stamps[i].modified)
	}
	return text
}

func joinByFolder(units []unit) (joined []unit) {
	for _, u := range units {
		if last := len(joined) - 1; last >= 0 && joined[last].folder == u.folder {
			joined[last].to, joined[last].bytes = u.to, joined[last].bytes+u.bytes
		} else {
			joined = append(joined, u)
		}
	}
	return joined
}

// sharedSettings encodes the settings on which all shards of a run must agree.
func sharedSettings(s configs.Settings) string {
	s.Jobs = 0
	text, _ := json.Marshal(s) // valid settings hold no number that JSON lacks
	return string(text)
}

func columnsDigest() string {
	var text []byte
	for _, t := range schema.Stored() {
		for _, field := range t.Schema.Fields() {
			text = fmt.Appendln(text, t.Name, field.Name, field.Type, field.Nullable)
		}
	}
	return hexDigest(text)
}

func hexDigest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }
