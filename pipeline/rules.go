package pipeline

import (
	"fmt"
	"slices"

	"kernlens/configs"
	"kernlens/internal/element"
	"kernlens/internal/pattern"
	"kernlens/internal/rules"
	"kernlens/internal/table"
)

// compileRules puts the overall settings first, so that every rule outranks them.
func compileRules(s configs.Settings) rules.Set {
	var set rules.Set
	if s.RTol != nil || s.ATol != nil || s.MinEfficiency != nil {
		set = append(set, &rules.Rule{
			Choice: rules.Choice{RTol: table.FromPointer(s.RTol), ATol: table.FromPointer(s.ATol)}, MinEfficiency: table.FromPointer(s.MinEfficiency),
		})
	}
	for _, r := range s.Rules {
		set = append(set, &rules.Rule{
			Folder: pattern.New(r.Folder), Kernel: pattern.New(r.Kernel), Buffer: pattern.New(r.Buffer),
			Name: r.Buffer, ByteOffset: table.FromPointer(r.ByteOffset), KnownFailure: r.KnownFailure, MinEfficiency: table.FromPointer(r.MinEfficiency),
			Choice: rules.Choice{
				Type: element.Named(r.Type), RTol: table.FromPointer(r.RTol), ATol: table.FromPointer(r.ATol),
				Elements: table.FromPointer(r.Elements),
			},
		})
	}
	return set
}

// usedRules returns the indexes of the settings' rules that have matched something.
func (r *run) usedRules() (used []int) {
	for i, compiled := range r.analyzer.Rules[len(r.analyzer.Rules)-len(r.options.Settings.Rules):] {
		if compiled.Used() || slices.Contains(r.usedInShards, i) {
			used = append(used, i)
		}
	}
	return used
}

// unusedRules warns of each rule that matched nothing, which is usually a typing mistake or a moved line.
func (r *run) unusedRules() (warnings []string) {
	if r.options.Settings.MinEfficiency != nil && r.counter.Summary().CountedKernels == 0 {
		warnings = append(warnings, "min_efficiency is set, and no counter dump has a kernel to hold to it")
	}
	used := r.usedRules()
	for i, rule := range r.options.Settings.Rules {
		if !slices.Contains(used, i) {
			warnings = append(warnings, fmt.Sprintf("rules[%d] of the settings matches nothing (folder %q, kernel %q, buffer %q)",
				i, rule.Folder, rule.Kernel, rule.Buffer))
		}
	}
	return warnings
}
