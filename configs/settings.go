// Package configs holds the settings of a run, and loads them from flags,
// KERNLENS_* variables and a file. example.yaml shows every key.
package configs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"kernlens/internal/element"
)

// Settings control a run. The zero value means the defaults.
type Settings struct {
	// Run names the run; by default it is the last element of the first path.
	Run string `json:"run,omitempty"`
	// Labels are KEY=VALUE pairs, of which the last with a key counts.
	Labels []string `json:"labels,omitempty"`
	// Date is the time of the run, as 2026-03-14 or in RFC 3339; by default, now.
	Date string `json:"date,omitempty"`
	// Jobs is the number of workers; by default, one per core.
	Jobs int `json:"jobs,omitempty"`
	// RTol and ATol replace the default tolerances of every float buffer.
	RTol *float64 `json:"rtol,omitempty"`
	ATol *float64 `json:"atol,omitempty"`
	// MinEfficiency is the lowest mask efficiency, from 0 to 1, that a kernel in a counter dump may have.
	MinEfficiency *float64 `json:"min_efficiency,omitempty"`
	// RequireReplay makes a kernel that was not replayed a failure.
	RequireReplay bool `json:"require_replay,omitempty"`
	// ArgumentLimit is how many bytes of live arguments a SYCL kernel may have; by default 2048.
	ArgumentLimit int64 `json:"argument_limit,omitempty"`
	// MinEffect is the smallest relative change of a noisy metric that compare and history report; by default 0.05.
	MinEffect *float64 `json:"min_effect,omitempty"`
	// Threshold is the relative change of an exact metric that they let pass.
	Threshold float64 `json:"threshold,omitempty"`
	// Thresholds replaces either of the two for the metrics that it names.
	Thresholds map[string]float64 `json:"thresholds,omitempty"`
	// FailWithin makes history fail on a regression in so many of the latest runs; by default none.
	FailWithin int `json:"fail_within,omitempty"`
	// WorstElements is how many elements are kept for each buffer; by default 10.
	WorstElements int `json:"worst_elements,omitempty"`
	// StaleAfter is how much older than its recording a replay may be: a
	// duration such as "10m", or "off". By default it is one minute.
	StaleAfter string `json:"stale_after,omitempty"`
	// Rules apply to some kernels and buffers. Later rules win.
	Rules []Rule `json:"rules,omitempty"`
}

// Rule sets how the kernels and buffers that match its patterns are judged. In a
// pattern, * stands for any text and ? for one character; an empty one matches all.
type Rule struct {
	// Folder matches the input's folder below the path given.
	Folder string `json:"folder,omitempty"`
	// Kernel matches the symbol, the kernel_key or the function.
	Kernel string `json:"kernel,omitempty"`
	// Buffer matches the variable or the argument. With ByteOffset, it names a new buffer.
	Buffer string `json:"buffer,omitempty"`

	// Type is i8 to i64, u8 to u64, f16, bf16, f32 or f64.
	Type string   `json:"type,omitempty"`
	RTol *float64 `json:"rtol,omitempty"`
	ATol *float64 `json:"atol,omitempty"`
	// Elements sets the buffer's length.
	Elements   *int64 `json:"elements,omitempty"`
	ByteOffset *int64 `json:"byte_offset,omitempty"`
	// MinEfficiency replaces the overall minimum.
	MinEfficiency *float64 `json:"min_efficiency,omitempty"`
	// KnownFailure keeps the kernel's verdict out of the exit code.
	KnownFailure bool `json:"known_failure,omitempty"`
}

const (
	defaultArgumentLimit = 2048
	defaultWorstElements = 10
	maxWorstElements     = 1000
)

// WithDefaults fills in what is not set, apart from Run and the tolerances, which depend on the input.
func (s Settings) WithDefaults() Settings {
	s.Jobs = cmp.Or(s.Jobs, runtime.GOMAXPROCS(0))
	s.WorstElements = cmp.Or(s.WorstElements, defaultWorstElements)
	s.StaleAfter = cmp.Or(s.StaleAfter, "1m")
	s.ArgumentLimit = cmp.Or(s.ArgumentLimit, defaultArgumentLimit)
	return s
}

// StaleAge returns StaleAfter as a duration, which is 0 if the rule is off.
func (s Settings) StaleAge() (time.Duration, error) {
	text := strings.ToLower(s.WithDefaults().StaleAfter)
	if text == "off" {
		return 0, nil
	}
	age, err := time.ParseDuration(text)
	if err != nil || age <= 0 {
		return 0, fmt.Errorf("stale_after: %q is neither off nor a duration such as 90s or 10m", s.StaleAfter)
	}
	return age, nil
}

// Time returns Date in UTC, or the zero time if it is not set.
func (s Settings) Time() (time.Time, error) {
	if s.Date == "" {
		return time.Time{}, nil
	}
	// The forms that date(1), git and people write. One with no zone is in UTC.
	text := strings.Replace(strings.ToUpper(strings.TrimSpace(s.Date)), " ", "T", 1)
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, text); err == nil && (clock != "" || zone == "") {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("date: %q is neither a day such as 2026-03-14 nor a time such as 2026-03-14T02:00:00Z", s.Date)
}

// Validate names each setting that has a bad value.
func (s Settings) Validate() error {
	_, err := s.StaleAge()
	_, dateErr := s.Time()
	problems := []error{err, dateErr, checkTolerance("rtol", s.RTol), checkTolerance("atol", s.ATol), checkEfficiency(s.MinEfficiency)}
	problems = append(problems, checkShare("min_effect", s.MinEffect), checkShare("threshold", &s.Threshold))
	for _, metric := range slices.Sorted(maps.Keys(s.Thresholds)) {
		problems = append(problems, checkShare("thresholds."+metric, new(s.Thresholds[metric])))
	}
	if s.Jobs < 0 {
		problems = append(problems, fmt.Errorf("jobs: %d is negative", s.Jobs))
	}
	if s.FailWithin < 0 {
		problems = append(problems, fmt.Errorf("fail_within: %d is negative", s.FailWithin))
	}
	if s.ArgumentLimit < 0 {
		problems = append(problems, fmt.Errorf("argument_limit: %d is negative", s.ArgumentLimit))
	}
	if s.WorstElements < 0 || s.WorstElements > maxWorstElements {
		problems = append(problems, fmt.Errorf("worst_elements: %d is not between 1 and %d", s.WorstElements, maxWorstElements))
	}
	for _, label := range s.Labels {
		if strings.Index(label, "=") < 1 {
			problems = append(problems, fmt.Errorf("labels: %q is not KEY=VALUE", label))
		}
	}
	for i, rule := range s.Rules {
		if err := rule.validate(); err != nil {
			problems = append(problems, fmt.Errorf("rules[%d].%w", i, err))
		}
	}
	return errors.Join(problems...)
}

func (r Rule) validate() error {
	t, err := element.Parse(r.Type)
	setsTolerance := r.RTol != nil || r.ATol != nil
	switch {
	case err != nil:
		return fmt.Errorf("type: %w", err)
	case setsTolerance && t != element.Unknown && !t.IsFloat():
		return fmt.Errorf("type: %s compares exactly, so it takes no rtol or atol", t)
	case r.Elements != nil && (*r.Elements < 1 || r.Buffer == ""):
		return errors.New("elements: it must be at least 1, and needs a buffer")
	case r.ByteOffset != nil && (*r.ByteOffset < 0 || r.Elements == nil || strings.ContainsAny(r.Buffer, "*?")):
		return errors.New("byte_offset: it must be at least 0, and needs elements and a buffer name without wildcards")
	case r.KnownFailure && (r.Buffer != "" || r.Kernel == "" && r.Folder == ""):
		return errors.New("known_failure: it needs a kernel or a folder, and takes no buffer")
	case r.MinEfficiency != nil && r.Buffer != "":
		return errors.New("min_efficiency: it applies to kernels, and takes no buffer")
	case !setsTolerance && r.Type == "" && r.Elements == nil && r.MinEfficiency == nil && !r.KnownFailure:
		return errors.New("type, rtol, atol, elements, min_efficiency or known_failure: the rule sets none of them")
	}
	return cmp.Or(checkTolerance("rtol", r.RTol), checkTolerance("atol", r.ATol), checkEfficiency(r.MinEfficiency))
}

func checkEfficiency(value *float64) error {
	if value != nil && !(*value >= 0 && *value <= 1) {
		return fmt.Errorf("min_efficiency: %v is not a ratio from 0 to 1; write 80%% as 0.8", *value)
	}
	return nil
}

// checkShare refuses 5 for 5%, which would let nearly everything pass.
func checkShare(key string, value *float64) error {
	if value != nil && !(*value >= 0 && *value <= 1) {
		return fmt.Errorf("%s: %v is not a ratio from 0 to 1; write 5%% as 0.05", key, *value)
	}
	return nil
}

func checkTolerance(key string, value *float64) error {
	if value != nil && (math.IsNaN(*value) || math.IsInf(*value, 0) || *value < 0) {
		return fmt.Errorf("%s: %v is not a finite number of at least 0", key, *value)
	}
	return nil
}
