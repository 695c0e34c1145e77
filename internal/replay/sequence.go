package replay

import (
	"cmp"
	"slices"
)

// sequence is the items of a list, or the lines of a text, in each run.
type sequence struct {
	kind    stepKind
	lengths three[int]
	hash    func(run, i int) uint64
	// columns visits the parts of an item, by which it may be known in another run.
	columns func(run, i int, visit func(column, hash uint64))
	compare func(at three[int])
}

// sequences pairs the items off, and compares them. Another length or order is one difference.
func (d *differ) sequences(s sequence) {
	compare := func(position int, at three[int]) {
		d.within(step{kind: s.kind, index: at}, uint64(position), func() { s.compare(at) })
	}
	vote(d, aspectLength, s.lengths)
	if !allSame(s.lengths) || s.lengths[before] < 2 {
		byPosition(s.lengths, s.hash, compare)
		return
	}
	items := d.align(s)
	for i := range items[before] {
		compare(i, each(items, func(items []item) int { return items[i].index }))
	}
}

// byPosition pairs items off by their positions. If the length is noise, those that
// end two runs alike are paired from the end, and have negative positions.
// If only the new version has another length, that is all there is to say.
func byPosition(lengths three[int], hash func(run, i int) uint64, compare func(position int, at three[int])) {
	if lengths[before] == lengths[after] && lengths[before] != lengths[candidate] {
		return
	}
	shortest, tail := slices.Min(lengths[:]), 0
	for !allSame(lengths) && tail < shortest &&
		anyPair(func(a, b int) bool { return hash(a, lengths[a]-1-tail) == hash(b, lengths[b]-1-tail) }) {
		tail++
	}
	for i := range shortest - tail {
		compare(i, three[int]{i, i, i})
	}
	for i := -tail; i < 0; i++ {
		compare(i, each(lengths, func(length int) int { return length + i }))
	}
}

type item struct {
	index int
	// key is a hash of the columns by which it is known, and hash of all of it.
	key, hash uint64
}

// align returns the items of sequences of one length, in an order in which they pair off.
func (d *differ) align(s sequence) three[[]item] {
	items := keyed(s)
	keyOrder, keySet := digest(items, func(it item) uint64 { return it.key })
	order, set := digest(items, func(it item) uint64 { return it.hash })
	switch {
	case allSame(keySet) && !allSame(keyOrder):
		vote(d, aspectOrder, keyOrder)
	case anyPair(func(a, b int) bool { return set[a] == set[b] && order[a] != order[b] }):
		vote(d, aspectOrder, order)
	default:
		return items
	}
	for _, items := range items {
		slices.SortFunc(items, func(a, b item) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.hash, b.hash)) })
	}
	return items
}

// keyed knows items by the columns that hold the same values in all runs, in any
// order. So neither a timestamp in each item nor a wrong amount hides which is which.
func keyed(s sequence) (items three[[]item]) {
	var sums map[uint64]*three[uint64]
	for run, length := range s.lengths {
		for i := range length {
			s.columns(run, i, func(column, hash uint64) { entry(&sums, column)[run] += mix(column, hash) })
		}
	}
	for run, length := range s.lengths {
		items[run] = make([]item, length)
		for i := range length {
			it := &items[run][i]
			it.index, it.hash = i, s.hash(run, i)
			s.columns(run, i, func(column, hash uint64) {
				if allSame(*sums[column]) {
					it.key += mix(column, hash)
				}
			})
		}
	}
	return items
}

// digest returns a hash of each run's items in their order, and one that is the same in any order.
func digest(items three[[]item], hash func(item) uint64) (order, set three[uint64]) {
	for run := range items {
		for _, it := range items[run] {
			order[run], set[run] = mix(order[run], hash(it)), set[run]+mix(0, hash(it))
		}
	}
	return order, set
}
