package slurm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"kernlens/internal/atomicdir"
	"kernlens/internal/manifest"
)

const (
	workSuffix = ".shards"
	shardName  = "shard-"
	mergeLog   = "merge.log"
)

// workFolder is the absolute path of the folder that holds a run's shards, logs and job ids.
type workFolder string

func (w workFolder) path(name string) string { return filepath.Join(string(w), name) }
func (w workFolder) marker() string          { return w.path(manifest.WorkMarker) }
func (w workFolder) logs() string            { return w.path("logs") }
func (w workFolder) exitFile() string        { return w.path("exit-code") }
func (w workFolder) shardPrefix() string     { return w.path(shardName) }
func (w workFolder) shard(i int) string      { return w.shardPrefix() + strconv.Itoa(i) }

// check refuses a folder that is someone else's, since parts of it get deleted.
func (w workFolder) check() error {
	entries, err := os.ReadDir(string(w))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == manifest.WorkMarker }):
		return fmt.Errorf("%s is needed for the shards, and holds other files", w)
	}
	return err
}

// lock makes the folder, and waits for any other submission to it.
func (w workFolder) lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(w), 0o777); err != nil {
		return nil, err
	}
	marker, err := os.OpenFile(w.marker(), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	// Some parallel file systems have no locks. Two submissions at once then do the same work twice.
	_ = unix.Flock(int(marker.Fd()), unix.LOCK_EX)
	return func() { marker.Close() }, nil
}

func (w workFolder) save(jobs *Jobs) error {
	text, err := json.Marshal(jobs)
	if err != nil {
		return err
	}
	return os.WriteFile(w.marker(), append(text, '\n'), 0o666)
}

// load returns the jobs last submitted, which may be none.
func (w workFolder) load() (*Jobs, error) {
	jobs := new(Jobs)
	text, err := os.ReadFile(w.marker())
	if err != nil || len(text) == 0 {
		return jobs, err
	}
	if err := json.Unmarshal(text, jobs); err != nil {
		return nil, fmt.Errorf("%s is damaged; empty it once no job for this result is queued: %w", w.marker(), err)
	}
	return jobs, nil
}

// obsolete lists what must go before the jobs start. Were an earlier plan's shards left,
// and the new ones all to fail, the merge would give the earlier verdict.
func (w workFolder) obsolete(count int, missing []int) []string {
	paths := []string{w.exitFile(), filepath.Join(w.logs(), mergeLog)}
	for _, i := range missing {
		paths = append(paths, w.shard(i))
	}
	entries, _ := os.ReadDir(string(w)) // it may not exist yet
	for _, entry := range entries {
		path := w.path(entry.Name())
		index, _ := strconv.Atoi(strings.TrimPrefix(entry.Name(), shardName))
		if index >= count && path == w.shard(index) || atomicdir.IsScratch(entry.Name()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// clear readies the folder for new jobs.
func (w workFolder) clear(obsolete []string) error {
	for _, path := range obsolete {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return os.MkdirAll(w.logs(), 0o777)
}
