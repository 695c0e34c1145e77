package edit

import (
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
)

// match returns for each item of an edited list the old item that it stands for,
// or nil. An item that keeps a secret gets the right one, or else an error: its
// place in the list is no evidence, as others may have been dropped or moved.
func (l looks) match(path jsondoc.Path, old []*part, items []*jsondoc.Node) ([]*part, error) {
	m := matcher{looks: l, old: old, items: items, matches: make([]*part, len(items)), taken: map[*part]bool{}}
	if m.unchanged(); !slices.Contains(m.matches, nil) {
		return m.matches, nil
	}
	guessed := m.changed()
	holders := slices.DeleteFunc(slices.Clone(old), func(p *part) bool { return !l.ofPart(p).hides })
	// Where an item with a secret is gone, it may be the one that was changed.
	gone := slices.ContainsFunc(holders, func(p *part) bool { return !m.taken[p] })
	for i, item := range items {
		keeps := l.ofNode(item).hides
		if keeps && len(holders) > 0 && (m.matches[i] == nil || guessed[i] && gone) {
			return nil, invalid(path.To(item.Key), "it is ambiguous which item's secret %q stands for; write the secret itself, or change one item at a time", Placeholder)
		}
		if m.matches[i] == nil && !keeps && i < len(old) && !m.taken[old[i]] {
			m.take(i, old[i])
		}
	}
	return m.matches, nil
}

type matcher struct {
	looks
	old     []*part
	items   []*jsondoc.Node
	matches []*part
	taken   map[*part]bool
}

func (m *matcher) take(i int, p *part) { m.matches[i], m.taken[p] = p, true }

// unchanged matches the items that look as they did. Those that look alike keep
// their order, which for secrets is sure only if all of them are still there.
func (m *matcher) unchanged() {
	were, are := map[look][]*part{}, map[look][]int{}
	for _, p := range m.old {
		look := m.ofPart(p)
		were[look] = append(were[look], p)
	}
	for i, item := range m.items {
		look := m.ofNode(item)
		are[look] = append(are[look], i)
	}
	for look, places := range are {
		twins := were[look]
		if len(twins) == len(places) || !look.hides {
			for n := range min(len(twins), len(places)) {
				m.take(places[n], twins[n])
			}
		}
	}
}

// changed matches each other item with the one old item whose own marks it has,
// if they are at least half of its marks. It reports which items those are.
func (m *matcher) changed() (guessed map[int]bool) {
	owners, shared := map[mark]*part{}, map[mark]bool{}
	for _, p := range m.old {
		for _, mark := range marksOf("", p.outline()) {
			shared[mark], owners[mark] = owners[mark] != nil, p
		}
	}
	claims := map[*part][]int{}
	for i, item := range m.items {
		if m.matches[i] != nil {
			continue
		}
		votes, unknown := map[*part]int{}, 0
		for _, mark := range marksOf("", item.Value) {
			if owner := owners[mark]; owner == nil {
				unknown++
			} else if !shared[mark] && !m.taken[owner] {
				votes[owner]++
			}
		}
		if len(m.old) == 1 && len(m.items) == 1 {
			votes[m.old[0]]++ // being the only one is a mark too
		}
		for owner, count := range votes {
			if len(votes) == 1 && count >= unknown {
				claims[owner] = append(claims[owner], i)
			}
		}
	}
	guessed = map[int]bool{}
	for owner, places := range claims {
		if len(places) == 1 {
			m.take(places[0], owner)
			guessed[places[0]] = true
		}
	}
	return guessed
}
