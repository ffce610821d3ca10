package archive

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Observer hears what an operation does, one call at a time. Any of its functions may be nil.
type Observer struct {
	// OnProgress receives the bytes of files handled so far.
	OnProgress func(bytes int64)
	// OnNote receives what a user should know, and is no failure.
	OnNote func(message string)
	// OnDamage receives each piece of damage that is found.
	OnDamage func(Damage)
}

// Damage is something that is not as it was written.
type Damage struct {
	// Campaign is the campaign that it affects, if any.
	Campaign string
	// Path is a captured file, below the campaign's folder, if Lost is set. Otherwise it is one of the archive's own.
	Path  string
	Lost  bool
	Cause error
}

func (d Damage) String() string {
	text := fmt.Sprintf("%s is damaged: %v", shown(d.Path), d.Cause)
	if d.Lost {
		text = fmt.Sprintf("%s cannot be restored: %v", shown(d.Path), d.Cause)
	}
	if d.Campaign != "" {
		return "campaign " + d.Campaign + ": " + text
	}
	return text
}

// shown quotes a name that a terminal would not show as it is.
func shown(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// reporter passes on to an observer what many workers do.
type reporter struct {
	to    Observer
	mu    sync.Mutex
	bytes int64
	found int
}

func (r *reporter) advance(bytes int64) {
	if r.to.OnProgress == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes += bytes
	r.to.OnProgress(r.bytes)
}

func (r *reporter) note(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.to.OnNote != nil {
		r.to.OnNote(message)
	}
}

func (r *reporter) damage(d Damage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.found++; r.to.OnDamage != nil {
		r.to.OnDamage(d)
	}
}
