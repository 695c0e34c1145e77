package edit

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
)

// match returns for each item of an edited list the old item that it stands for,
// or nil. An item that keeps a secret gets the right one, or else an error: its
// place in the list is no evidence, as others may have been dropped or moved.
func match(path jsondoc.Path, old []*part, items []*jsondoc.Node) ([]*part, error) {
	m := matcher{old: old, items: items, matches: make([]*part, len(items)), taken: map[*part]bool{}}
	m.unchanged()
	guessed := m.changed()
	// Where an item with a secret is gone, it may be the one that was changed.
	gone := slices.ContainsFunc(old, func(p *part) bool { return !m.taken[p] && hasPlaceholder(p.view()) })
	for i, item := range items {
		keeps := hasPlaceholder(item.Value)
		if keeps && (m.matches[i] == nil || guessed[i] && gone) && slices.ContainsFunc(old, func(p *part) bool { return hasPlaceholder(p.view()) }) {
			return nil, invalid(path.To(item.Key), "it is ambiguous which item's secret %q stands for; write the secret itself, or edit one item at a time with a JSON Patch", Placeholder)
		}
		if m.matches[i] == nil && !keeps && i < len(old) && !m.taken[old[i]] {
			m.take(i, old[i])
		}
	}
	return m.matches, nil
}

type matcher struct {
	old     []*part
	items   []*jsondoc.Node
	matches []*part
	taken   map[*part]bool
}

func (m *matcher) take(i int, p *part) { m.matches[i], m.taken[p] = p, true }

// unchanged matches the items that look as they did. Those that look alike keep
// their order, which for secrets is sure only if all of them are still there.
func (m *matcher) unchanged() {
	were, are := map[string][]*part{}, map[string][]int{}
	for _, p := range m.old {
		look := fingerprint(p.view())
		were[look] = append(were[look], p)
	}
	for i, item := range m.items {
		look := fingerprint(item.Value)
		are[look] = append(are[look], i)
	}
	for look, places := range are {
		twins := were[look]
		if len(twins) == len(places) || !hasPlaceholder(m.items[places[0]].Value) {
			for n := range min(len(twins), len(places)) {
				m.take(places[n], twins[n])
			}
		}
	}
}

// changed matches each other item with the one old item whose own marks it has,
// if they are at least half of its marks. It reports which items those are.
func (m *matcher) changed() (guessed map[int]bool) {
	owners, shared := map[string]*part{}, map[string]bool{}
	for _, p := range m.old {
		for _, mark := range marksOf(p.view()) {
			shared[mark], owners[mark] = owners[mark] != nil, p
		}
	}
	claims := map[*part][]int{}
	for i, item := range m.items {
		if m.matches[i] != nil {
			continue
		}
		votes, unknown := map[*part]int{}, 0
		for _, mark := range marksOf(item.Value) {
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

// marksOf lists what can tell an item from others: its strings and numbers, each with its place.
func marksOf(item any) (marks []string) {
	jsondoc.Walk(item, func(path jsondoc.Path, value any) {
		switch value.(type) {
		case string, json.Number:
			if value != Placeholder {
				marks = append(marks, path.Pointer()+"="+fingerprint(value))
			}
		}
	})
	return marks
}

// fingerprint is the same for values that are equal.
func fingerprint(value any) string {
	return string(jsondoc.Encode(jsondoc.Rewrite(value, func(_ jsondoc.Path, value any) (any, bool) {
		if number, ok := value.(json.Number); ok {
			return plainNumber(number), true
		}
		return nil, false
	})))
}

// plainNumber spells 1.0 as 1, as many clients do, unless that would round it.
func plainNumber(number json.Number) json.Number {
	double, err := number.Float64()
	if plain := json.Number(strconv.FormatFloat(double, 'g', -1, 64)); err == nil && jsondoc.Equal(plain, number) {
		return plain
	}
	return number
}

func hasPlaceholder(value any) (found bool) {
	jsondoc.Walk(value, func(_ jsondoc.Path, value any) { found = found || value == Placeholder })
	return found
}
