package textreport

import "slices"

// ranking keeps the first few of any number of items; equal ones stay in order. An
// item's details follow it, so one that is kept in the end was there when they came.
type ranking[Key comparable, Item any] struct {
	limit   int
	compare func(a, b *Item) int
	seen    int
	keys    []Key
	items   map[Key]*Item
}

func newRanking[Key comparable, Item any](limit int, compare func(a, b *Item) int) ranking[Key, Item] {
	return ranking[Key, Item]{limit: limit, compare: compare, items: map[Key]*Item{}}
}

func (r *ranking[Key, Item]) add(key Key, item *Item) {
	r.seen++
	if r.keys, r.items[key] = append(r.keys, key), item; len(r.keys)/2 > r.limit {
		r.trim()
	}
}

// find returns nil for an item that was dropped.
func (r *ranking[Key, Item]) find(key Key) *Item { return r.items[key] }

func (r *ranking[Key, Item]) trim() {
	slices.SortStableFunc(r.keys, func(a, b Key) int { return r.compare(r.items[a], r.items[b]) })
	kept := min(len(r.keys), r.limit)
	for _, key := range r.keys[kept:] {
		delete(r.items, key)
	}
	r.keys = r.keys[:kept]
}

func (r *ranking[Key, Item]) top() []*Item {
	r.trim()
	items := make([]*Item, len(r.keys))
	for i, key := range r.keys {
		items[i] = r.items[key]
	}
	return items
}

// writeDetails gives the first items a paragraph each, and counts the rest.
func writeDetails[Item any](p *page, items []Item, limit int, noun string, write func(Item)) {
	for _, item := range items[:min(len(items), limit)] {
		p.blank()
		write(item)
	}
	if len(items) > limit {
		p.blank()
		leftOut(p, 0, len(items)-limit, noun)
	}
}
