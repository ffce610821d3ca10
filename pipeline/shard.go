package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"kernlens/configs"
	"kernlens/internal/manifest"
)

// maxShards is far above any cluster's limit on the size of a job array.
const maxShards = 100_000

// shardLabel marks a shard's row in runs.
const shardLabel = "shard"

// Shard is one of Count parts of a run. Index counts from 0.
type Shard struct{ Index, Count int }

// ParseShard reads the form I/N.
func ParseShard(text string) (*Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(strings.TrimSpace(index))
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	if indexErr != nil || countErr != nil {
		return nil, fmt.Errorf("shard: %q is not I/N, such as 0/8", text)
	}
	s := &Shard{i, n}
	return s, s.validate()
}

// String returns the form I/N.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

func (s Shard) validate() error {
	switch {
	case s.Count < 1 || s.Count > maxShards:
		return fmt.Errorf("the number of shards is %d, and must be from 1 to %d", s.Count, maxShards)
	case s.Index < 0 || s.Index >= s.Count:
		return fmt.Errorf("there is no shard %s: they count from 0/%d to %d/%[2]d", s, s.Count, s.Count-1)
	}
	return nil
}

func checkShard(command string, options Options) error {
	switch {
	case options.Shard == nil:
		return nil
	case command != analyzeCommand:
		return fmt.Errorf("%s cannot be sharded", command)
	case options.Settings.Run == "":
		return errors.New("--shard needs --run, so that every shard gives the run the same name")
	}
	return options.Shard.validate()
}

// Plan describes how a run divides into shards.
type Plan struct {
	// Run is the name of the run, which every shard must be given.
	Run string
	// Digest covers the version, the settings, the number of shards, and each input's name, size and time.
	Digest string
	// Bytes holds the size of each shard's inputs.
	Bytes []int64
}

// PlanShards lists the inputs and divides them as each of count shards would, without reading them.
func PlanShards(ctx context.Context, paths []string, count int, settings configs.Settings) (*Plan, error) {
	if err := (Shard{Count: count}).validate(); err != nil {
		return nil, err
	}
	r, err := newRun(analyzeCommand, paths, Options{Settings: settings})
	if err != nil {
		return nil, err
	}
	folders, err := r.discover(ctx, r.roots)
	if err != nil {
		return nil, err
	}
	d, err := r.divide(ctx, folders, count)
	if err != nil {
		return nil, err
	}
	p := &Plan{Run: r.options.Settings.Run, Digest: d.digest}
	for i := range count {
		_, bytes := measure(d.part(i))
		p.Bytes = append(p.Bytes, bytes)
	}
	return p, nil
}

// Done reports whether a folder holds the given shard of this plan, undamaged.
func (p *Plan) Done(index int, folder string) bool {
	s, err := Open(folder)
	return err == nil && s.manifest.Shard != nil && s.manifest.Shard.Plan == p.Digest && s.manifest.Shard.Index == index
}

// takeShard returns the folders, or pieces of them, that belong to the run's shard.
func (r *run) takeShard(ctx context.Context, folders []*folder) ([]unit, error) {
	s := r.options.Shard
	d, err := r.divide(ctx, folders, s.Count)
	if err != nil {
		return nil, err
	}
	r.shard = &manifest.Shard{Index: s.Index, Count: s.Count, Plan: d.digest, Columns: columnsDigest(), Paths: r.paths, Warnings: r.warnings}
	r.shard.Files, r.shard.Bytes = measure(d.units)
	return joinByFolder(d.part(s.Index)), nil
}
