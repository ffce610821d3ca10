package archive

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"kernlens/internal/manifest"
	"kernlens/internal/pattern"
	"kernlens/internal/schema"
	"kernlens/pipeline"
	"kernlens/readers/record"
)

// kernelFiles finds, in a campaign's result, the files that some kernels' verdicts depend on.
type kernelFiles struct {
	kernels, inFolders []trackedPattern
	places             resultPlaces
	// wholeFolders is set if no kernel was named. Files that are broken or about no kernel are then wanted too.
	wholeFolders bool

	// files are those that the kernels' rows name, and the logs that the analysis read in their folders.
	files map[string]bool
	// stems are the paths of their recordings and replays without the suffix.
	stems map[string]bool
	// folders hold the kernels, and above holds those and their parents.
	folders, above map[string]bool
	// partial folders have a recording that was not chosen, and unclear ones a chosen kernel that is not comparable.
	partial, unclear map[string]bool
}

func (c *campaignFolder) findKernels(ctx context.Context, kernels, folders []string) (*kernelFiles, error) {
	result := filepath.Join(c.path, resultFolder)
	described, _ := c.record() // only a result from elsewhere needs it
	if described.Name != "" && described.Verdicts == nil {
		return nil, fmt.Errorf("campaign %s has no kernels: it holds nothing that kernlens reads", c.name)
	}
	stored, err := pipeline.Open(result)
	if err == nil {
		err = c.sums.check(filepath.Join(resultFolder, manifest.FileName))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: kernels cannot be chosen without the result of %s, so restore all of it: %w", ErrDamaged, c.name, err)
	}
	m, err := manifest.Read(result)
	if err != nil {
		return nil, err
	}
	k := &kernelFiles{
		kernels: patterns(kernels), inFolders: patterns(cleaned(folders)), places: placesOf(m.Roots, described.Source), wholeFolders: len(kernels) == 0,
		files: map[string]bool{}, stems: map[string]bool{}, folders: map[string]bool{}, above: map[string]bool{},
		partial: map[string]bool{}, unclear: map[string]bool{},
	}
	for _, t := range schema.Stored() {
		if t.Schema.HasField("kernel") && t.Schema.HasField("kernel_key") {
			if err := stored.ReadTable(ctx, t.Name, k.addKernels); err != nil {
				return nil, err
			}
		}
	}
	if err := stored.ReadTable(ctx, schema.Inputs.Name, k.addInputs); err != nil {
		return nil, err
	}
	if len(k.files) == 0 {
		return nil, fmt.Errorf("no kernel of campaign %s matches; kernlens report %s --all lists them", c.name, result)
	}
	return k, nil
}

// cleaned spells folders as tables do, without the slash that a shell adds.
func cleaned(folders []string) (clean []string) {
	for _, folder := range folders {
		clean = append(clean, path.Clean(folder))
	}
	return clean
}

// trackedPattern remembers whether it has matched anything.
type trackedPattern struct {
	pattern.Pattern
	text    string
	matched bool
}

// patterns gives one that matches everything if there are no texts.
func patterns(texts []string) []trackedPattern {
	compiled := make([]trackedPattern, max(len(texts), 1))
	for i, text := range texts {
		compiled[i] = trackedPattern{Pattern: pattern.New(text), text: text}
	}
	return compiled
}

func anyMatches(patterns []trackedPattern, matches func(pattern.Pattern) bool) (found bool) {
	for i := range patterns {
		if matches(patterns[i].Pattern) {
			patterns[i].matched, found = true, true
		}
	}
	return found
}

func (k *kernelFiles) noteUnmatched(report *reporter) {
	for _, p := range slices.Concat(k.kernels, k.inFolders) {
		if !p.matched && p.text != "" {
			report.note(fmt.Sprintf("%q matches nothing among what was chosen", p.text))
		}
	}
}

func (k *kernelFiles) addKernels(batch arrow.Record) error {
	symbol, key, source, replay := textColumn(batch, "kernel"), textColumn(batch, "kernel_key"), textColumn(batch, "source"), textColumn(batch, "replay")
	verdict := textColumn(batch, "verdict")
	for row := range int(batch.NumRows()) {
		if !anyMatches(k.kernels, func(p pattern.Pattern) bool { return p.MatchKernel(symbol(row), key(row)) }) {
			if schema.Launches.Holds(batch) {
				k.partial[path.Dir(k.places.below(source(row)))] = true
			}
			continue
		}
		if verdict(row) == string(schema.NotComparable) {
			k.unclear[path.Dir(k.places.below(source(row)))] = true
		}
		k.add(k.places.below(source(row)))
		k.add(k.places.below(replay(row)))
	}
	return nil
}

// add wants a file if it lies in or below a chosen folder.
func (k *kernelFiles) add(file string) {
	folder := path.Dir(file)
	if file == "" || !k.isChosen(folder) {
		return
	}
	if stem, role, _ := record.Classify(file); role != "" {
		k.stems[stem] = true
	}
	k.files[file], k.folders[folder] = true, true
	addWithParents(k.above, folder)
}

func (k *kernelFiles) isChosen(folder string) bool {
	here := anyMatches(k.inFolders, func(p pattern.Pattern) bool { return p.Match(folder) })
	return folder != "." && k.isChosen(path.Dir(folder)) || here
}

// textColumn gives empty text for a null, and for a column that the table lacks.
func textColumn(batch arrow.Record, name string) func(row int) string {
	for _, i := range batch.Schema().FieldIndices(name) {
		if column, ok := batch.Column(i).(*array.String); ok {
			return column.Value
		}
	}
	return func(int) string { return "" }
}

func (k *kernelFiles) addInputs(batch arrow.Record) error {
	for _, input := range schema.Inputs.Match(batch).Rows() {
		if input.Format == "" && input.Status != schema.Failed {
			continue
		}
		file := k.places.below(input.Source)
		if k.wholeFolders {
			k.add(file)
		}
		folder := path.Dir(file)
		// A record report would make failures of the kernels left behind. It can explain a not_comparable, and no other verdict.
		misleads := input.Format == schema.RecordReportFormat && k.partial[folder] && !k.unclear[folder]
		if k.folders[folder] && !misleads && !slices.Contains(schema.Roles[:], schema.Role(input.Format)) {
			k.files[file] = true
		}
	}
	return nil
}

// need reports whether to restore a file. Any that may hold settings comes along.
func (k *kernelFiles) need(file string) bool {
	stem, role, _ := record.Classify(file)
	maySet := slices.Contains([]string{".yaml", ".yml", ".toml"}, strings.ToLower(path.Ext(file))) || path.Base(file) == "kernlens.json"
	return k.files[file] || role != "" && k.stems[stem] || maySet && k.above[path.Dir(file)]
}

// resultPlaces turns the sources of a result, which may have been made from other paths, into paths below the campaign's folder.
type resultPlaces struct {
	roots  []manifest.Root
	folder string
}

func placesOf(roots []manifest.Root, folder string) resultPlaces {
	related := slices.DeleteFunc(slices.Clone(roots), func(root manifest.Root) bool {
		return relative(folder, root.Path) == "" && relative(root.Path, folder) == ""
	})
	if len(related) > 0 {
		return resultPlaces{related, folder}
	}
	// The campaign is a copy of what was analysed.
	copies := slices.Clone(roots)
	for i := range copies {
		copies[i].Path = "/"
	}
	return resultPlaces{copies, "/"}
}

// below returns empty text for a source that is not in the campaign.
func (p resultPlaces) below(source string) string {
	for _, root := range p.roots {
		if rest, found := strings.CutPrefix(source, root.Prefix); found && rest != "" {
			return relative(p.folder, filepath.Join(root.Path, rest))
		}
	}
	return ""
}

func relative(folder, path string) string {
	if below, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(below) {
		return below
	}
	return ""
}
