package pipeline

import "sync"

// progress measures work in files, the only size known before they are opened.
type progress struct {
	notify      func(share float64)
	mu          sync.Mutex
	done, total float64
}

func (p *progress) advance(files float64) {
	if p.notify == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += files
	p.notify(min(p.done/max(p.total, 1), 1))
}

func (p *progress) finish() { p.advance(max(p.total, 1)) }

// task returns a function that credits shares of one task, never more than the whole in all.
func (p *progress) task(files float64) func(share float64) {
	left := 1.0
	return func(share float64) {
		share = min(share, left)
		left -= share
		p.advance(files * share)
	}
}
