package pipeline

import (
	"fmt"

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

// unusedRules warns of each rule that matched nothing, which is usually a typing mistake or a moved line.
func (r *run) unusedRules() (warnings []string) {
	if r.options.Settings.MinEfficiency != nil && r.counter.Summary().CountedKernels == 0 {
		warnings = append(warnings, "min_efficiency is set, and no counter dump has a kernel to hold to it")
	}
	written := r.options.Settings.Rules
	for i, compiled := range r.analyzer.Rules[len(r.analyzer.Rules)-len(written):] {
		if rule := written[i]; !compiled.Used() {
			warnings = append(warnings, fmt.Sprintf("rules[%d] of the settings matches nothing (folder %q, kernel %q, buffer %q)",
				i, rule.Folder, rule.Kernel, rule.Buffer))
		}
	}
	return warnings
}
