package textreport

import "slices"

// ranking keeps the first few of any number of items; equal ones stay in order. An
// item's details follow it, so one that is kept in the end was there when they came.
type ranking[Key comparable, Item any] struct {
	limit   int
	compare func(a, b *Item) int
	seen    int
	kept    []ranked[Key, Item]
	byKey   map[Key]*Item
	// last is the best item that was dropped, which a new one must beat.
	last *Item
}

type ranked[Key comparable, Item any] struct {
	key  Key
	item *Item
}

func newRanking[Key comparable, Item any](limit int, compare func(a, b *Item) int) ranking[Key, Item] {
	return ranking[Key, Item]{limit: limit, compare: compare, byKey: map[Key]*Item{}}
}

// add reports whether the item may be among the first.
func (r *ranking[Key, Item]) add(key Key, item *Item) bool {
	if r.seen++; r.last != nil && r.compare(item, r.last) >= 0 {
		return false
	}
	if r.kept, r.byKey[key] = append(r.kept, ranked[Key, Item]{key, item}), item; len(r.kept)/2 > r.limit {
		r.trim()
	}
	return true
}

// find returns nil for an item that was dropped.
func (r *ranking[Key, Item]) find(key Key) *Item { return r.byKey[key] }

func (r *ranking[Key, Item]) holds(wanted func(*Item) bool) bool {
	return slices.ContainsFunc(r.kept, func(k ranked[Key, Item]) bool { return wanted(k.item) })
}

func (r *ranking[Key, Item]) trim() {
	slices.SortStableFunc(r.kept, func(a, b ranked[Key, Item]) int { return r.compare(a.item, b.item) })
	if len(r.kept) <= r.limit {
		return
	}
	for _, dropped := range r.kept[r.limit:] {
		delete(r.byKey, dropped.key)
	}
	r.kept, r.last = r.kept[:r.limit], r.kept[r.limit].item
}

func (r *ranking[Key, Item]) top() []*Item {
	r.trim()
	items := make([]*Item, len(r.kept))
	for i, k := range r.kept {
		items[i] = k.item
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
