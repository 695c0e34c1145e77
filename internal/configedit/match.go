package configedit

import (
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
)

// match returns for each item of an edited list the old item that it stands for,
// or nil. An item that keeps a secret gets the right one, or else an error: its
// position in the list is no evidence, as others may have been dropped or moved.
func (cache fingerprints) match(path jsondoc.Path, old []*element, items []*jsondoc.Node) ([]*element, error) {
	m := matcher{fingerprints: cache, old: old, items: items, matches: make([]*element, len(items)), taken: map[*element]bool{}}
	if m.unchanged(); !slices.Contains(m.matches, nil) {
		return m.matches, nil
	}
	guessed := m.changed()
	withSecrets := slices.DeleteFunc(slices.Clone(old), func(e *element) bool { return !cache.ofElement(e).hasSecret })
	// Where an item with a secret is gone, it may be the one that was changed.
	gone := slices.ContainsFunc(withSecrets, func(e *element) bool { return !m.taken[e] })
	for i, item := range items {
		keeps := cache.ofNode(item).hasSecret
		if keeps && len(withSecrets) > 0 && (m.matches[i] == nil || guessed[i] && gone) {
			return nil, invalid(path.To(item.Key), "it is ambiguous which item's secret %q stands for; write the secret itself, or change one item at a time", redact.Placeholder)
		}
		if m.matches[i] == nil && !keeps && i < len(old) && !m.taken[old[i]] {
			m.take(i, old[i])
		}
	}
	return m.matches, nil
}

type matcher struct {
	fingerprints
	old     []*element
	items   []*jsondoc.Node
	matches []*element
	taken   map[*element]bool
}

func (m *matcher) take(i int, e *element) { m.matches[i], m.taken[e] = e, true }

// unchanged matches the items that are shown as they were. Equal ones keep
// their order, which for secrets is sure only if all of them are still there.
func (m *matcher) unchanged() {
	were, are := map[fingerprint][]*element{}, map[fingerprint][]int{}
	for _, e := range m.old {
		key := m.ofElement(e)
		were[key] = append(were[key], e)
	}
	for i, item := range m.items {
		key := m.ofNode(item)
		are[key] = append(are[key], i)
	}
	for key, indexes := range are {
		equals := were[key]
		if len(equals) == len(indexes) || !key.hasSecret {
			for n := range min(len(equals), len(indexes)) {
				m.take(indexes[n], equals[n])
			}
		}
	}
}

// changed matches each other item with the one old item whose unique clues it has,
// if they are at least half of its own. It reports which items those are.
func (m *matcher) changed() (guessed map[int]bool) {
	owners, shared := map[clue]*element{}, map[clue]bool{}
	for _, e := range m.old {
		for _, c := range cluesOf("", e.viewWithoutLists()) {
			shared[c], owners[c] = owners[c] != nil, e
		}
	}
	candidates := map[*element][]int{}
	for i, item := range m.items {
		if m.matches[i] != nil {
			continue
		}
		votes, unknown := map[*element]int{}, 0
		for _, c := range cluesOf("", item.Value) {
			if owner := owners[c]; owner == nil {
				unknown++
			} else if !shared[c] && !m.taken[owner] {
				votes[owner]++
			}
		}
		if len(m.old) == 1 && len(m.items) == 1 {
			votes[m.old[0]]++ // being the only one is a clue too
		}
		for owner, count := range votes {
			if len(votes) == 1 && count >= unknown {
				candidates[owner] = append(candidates[owner], i)
			}
		}
	}
	guessed = map[int]bool{}
	for owner, indexes := range candidates {
		if len(indexes) == 1 {
			m.take(indexes[0], owner)
			guessed[indexes[0]] = true
		}
	}
	return guessed
}
