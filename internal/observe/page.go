package observe

import (
	"cmp"
	"math"
	"slices"

	"github.com/plughost/plughost/inspect"
)

// A Page gathers the items of one page, which it is offered in the direction of its paging.
type Page[Item any] struct {
	// The items lie between the places After and Before.
	After, Before int64
	Newest        bool

	limit int
	items []Item
	last  int64 // the place of the last item
	more  bool
}

func NewPage[Item any](p inspect.Paging) *Page[Item] {
	if p.Limit <= 0 || p.Limit > inspect.MaxPage {
		p.Limit = inspect.MaxPage
	}
	return &Page[Item]{After: p.After, Before: cmp.Or(p.Before, math.MaxInt64), Newest: p.Newest, limit: p.Limit, items: []Item{}}
}

// Offer takes an item if it belongs on the page, and reports whether to go on.
func (p *Page[Item]) Offer(place int64, item Item) bool {
	switch {
	case place <= p.After || place >= p.Before:
	case len(p.items) == p.limit:
		p.more = true
	default:
		p.items, p.last = append(p.items, item), place
	}
	return !p.more
}

// End returns the items, oldest first.
func (p *Page[Item]) End() (items []Item, cursors inspect.Cursors) {
	if p.Newest {
		slices.Reverse(p.items)
	}
	if p.more && p.Newest {
		cursors.Previous = p.last
	} else if p.more {
		cursors.Next = p.last
	}
	return p.items, cursors
}

// InOrder returns what visits a list, which has the oldest first, from its newest end or its oldest.
func InOrder[Item any](list []Item, newest bool) func(yield func(int, Item) bool) {
	if newest {
		return slices.Backward(list)
	}
	return slices.All(list)
}
