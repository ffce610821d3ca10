package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"kernlens/configs"
	"kernlens/internal/atomicdir"
	"kernlens/internal/manifest"
	"kernlens/internal/schema"
	"kernlens/internal/table"
)

// ErrShardsDoNotFit reports folders that are not exactly the shards of one run.
var ErrShardsDoNotFit = errors.New("cannot merge")

// storedShard is a result folder that holds one shard.
type storedShard struct {
	*manifest.Manifest
	path     string
	settings configs.Settings
}

func (s storedShard) id() Shard      { return Shard{s.Shard.Index, s.Shard.Count} }
func (s storedShard) String() string { return fmt.Sprintf("shard %s (%s)", s.id(), s.path) }

// findShards returns one run's shards in order, or names all that is wrong with them.
func findShards(folders []string) ([]storedShard, error) {
	var shards []storedShard
	var problems []string
	for _, folder := range folders {
		for _, path := range resultsAt(folder) {
			if s, err := readShard(path); err != nil {
				problems = append(problems, err.Error())
			} else {
				shards = append(shards, s)
			}
		}
	}
	if len(shards) == 0 {
		problems = append(problems, "there is no shard to merge")
	} else {
		slices.SortStableFunc(shards, func(a, b storedShard) int { return a.Shard.Index - b.Shard.Index })
		problems = append(problems, misfits(shards)...)
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("%w:\n  %s", ErrShardsDoNotFit, strings.Join(problems, "\n  "))
	}
	return shards, nil
}

// resultsAt returns the folder itself, unless it is no result and has shards directly in it.
func resultsAt(folder string) []string {
	var inside []string
	if _, err := manifest.Read(folder); errors.Is(err, manifest.ErrNotResult) {
		entries, _ := os.ReadDir(folder) // the folder is then reported as no result
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if m, err := manifest.Read(path); err == nil && m.Shard != nil && !atomicdir.IsScratch(entry.Name()) {
				inside = append(inside, path)
			}
		}
	}
	if len(inside) == 0 {
		return []string{folder}
	}
	return inside
}

func readShard(path string) (storedShard, error) {
	s := storedShard{path: path}
	_, err := os.Stat(path)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if s.Manifest, err = manifest.Read(path); err != nil {
		return s, err
	}
	if s.Shard == nil {
		return s, fmt.Errorf("%s is a whole result, not a shard", path)
	}
	if err := errors.Join(s.id().validate(), json.Unmarshal(s.Settings, &s.settings)); err != nil {
		return s, fmt.Errorf("%s: %w", filepath.Join(path, manifest.FileName), err)
	}
	return s, nil
}

// misfits holds the shards to the plan that most of them have.
func misfits(shards []storedShard) (problems []string) {
	votes, model := map[string]int{}, shards[0]
	for _, s := range shards {
		if votes[s.Shard.Plan]++; votes[s.Shard.Plan] > votes[model.Shard.Plan] {
			model = s
		}
	}
	columns, paths := columnsDigest(), make([]string, model.Shard.Count)
	for _, s := range shards {
		sameTables := slices.EqualFunc(s.Tables, schema.StoredBy(analyzeCommand), func(t manifest.Table, i table.Info) bool { return t.Name == i.Name })
		switch difference := s.differenceFrom(model); {
		case s.ToolVersion != Version:
			problems = append(problems, fmt.Sprintf("%s is from kernlens %s, and this is %s", s, s.ToolVersion, Version))
		case s.Shard.Columns != columns || !sameTables:
			problems = append(problems, fmt.Sprintf("%s has other tables or columns than this build of kernlens writes", s))
		case difference != "":
			problems = append(problems, fmt.Sprintf("%s does not match %s: %s", s, model, difference))
		case paths[s.Shard.Index] != "":
			problems = append(problems, fmt.Sprintf("shard %s is repeated: %s and %s", s.id(), paths[s.Shard.Index], s.path))
		}
		if s.Shard.Count == model.Shard.Count {
			paths[s.Shard.Index] = s.path
		}
	}
	var missing []string
	for i, path := range paths {
		if path == "" {
			missing = append(missing, Shard{i, len(paths)}.String())
		}
	}
	switch {
	case len(missing) == 1:
		problems = append(problems, fmt.Sprintf("shard %s is missing", missing[0]))
	case len(missing) > 1:
		problems = append(problems, fmt.Sprintf("shards %s are missing", strings.Join(missing, ", ")))
	}
	return problems
}

// differenceFrom says why two shards are not of one run, and is empty if they are.
func (s storedShard) differenceFrom(model storedShard) string {
	ours, theirs := s.Shard, model.Shard
	switch {
	case ours.Count != theirs.Count:
		return "the number of shards differs"
	case sharedSettings(s.settings) != sharedSettings(model.settings):
		return "these settings differ: " + strings.Join(differingKeys(s.settings, model.settings), ", ")
	case ours.Plan == theirs.Plan:
		return ""
	case ours.Files != theirs.Files || ours.Bytes != theirs.Bytes:
		return fmt.Sprintf("the inputs differ: it saw %d files of %d bytes, and not %d of %d", ours.Files, ours.Bytes, theirs.Files, theirs.Bytes)
	}
	return "the inputs differ in their names or times of modification"
}

func differingKeys(a, b configs.Settings) (keys []string) {
	a.Jobs = b.Jobs
	for field, value := range reflect.ValueOf(a).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(b).FieldByIndex(field.Index).Interface()) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys = append(keys, key)
		}
	}
	return keys
}
