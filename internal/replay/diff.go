package replay

import (
	"cmp"
	"hash/maphash"
	"slices"
)

// The three runs of a round. The new version runs between two runs of
// the old one, so a clock cannot tick for it without ticking for them.
const (
	before = iota
	candidate
	after
)

// three has a value for each run of a round.
type three[T any] [3]T

func each[T, U any](from three[T], f func(T) U) three[U] {
	return three[U]{f(from[before]), f(from[candidate]), f(from[after])}
}

func allSame[T comparable](t three[T]) bool {
	return t[before] == t[candidate] && t[before] == t[after]
}

// anyPair reports whether two of the runs are as f asks. Whatever
// chooses what to vote on must favour no run, or chance would look like a difference.
func anyPair(f func(a, b int) bool) bool {
	return f(before, candidate) || f(before, after) || f(candidate, after)
}

// An aspect is one way in which a field can differ. Each is judged apart,
// so a field whose value is noise must still be there, and of the same type.
type aspect int

const (
	aspectType aspect = iota
	aspectValue
	aspectLength
	aspectOrder
	aspectWordCount
	aspectWord // plus the word's position
)

// verdict says which run stands out.
type verdict int

const (
	newStandsOut verdict = iota
	oldStandsOut         // the new version agrees with one run of the old, and the other does not
	noneAgree
)

// step leads from a value to a part of it.
type step struct {
	kind stepKind
	key  string
	// index is the part's position in each run. It is -1 for a member that is absent.
	index three[int]
}

type stepKind int

const (
	toMember stepKind = iota
	toItem
	toJSON // which a string spells
	toLine
	toWord
)

// differ walks the three answers of a round, and reports wherever they are not all the same.
type differ struct {
	seed maphash.Seed
	// report must not keep the path. The place is a hash of it, and is the same in each round.
	report func(path []step, place uint64, a aspect, v verdict)

	path   []step
	place  uint64
	layers int // of JSON in strings
}

// vote reports unless the three runs have the same value.
func vote[T comparable](d *differ, a aspect, values three[T]) {
	v := noneAgree
	switch {
	case allSame(values):
		return
	case values[before] == values[after]:
		v = newStandsOut
	case values[candidate] == values[before] || values[candidate] == values[after]:
		v = oldStandsOut
	}
	d.report(d.path, mix(d.place, uint64(a)), a, v)
}

// within runs f one step further in. The id tells that step from its siblings.
func (d *differ) within(s step, id uint64, f func()) {
	place := d.place
	d.path, d.place = append(d.path, s), mix(place, id)
	f()
	d.path, d.place = d.path[:len(d.path)-1], place
}

func (d *differ) values(values three[value]) {
	hashes, kinds := each(values, value.hash), each(values, value.kind)
	switch {
	case allSame(hashes):
	case !allSame(kinds):
		vote(d, aspectType, kinds)
	case kinds[before] == kindObject:
		d.objects(values)
	case kinds[before] == kindList:
		d.lists(values)
	case kinds[before] == kindString:
		d.texts(each(values, value.text))
	default:
		vote(d, aspectValue, hashes)
	}
}

func (d *differ) objects(objects three[value]) {
	var (
		members       []three[value]
		indexOf       = map[uint64]int{}
		lengths, keys three[uint64]
	)
	for run, object := range objects {
		for member := range object.children() {
			key := member.keyHash()
			if _, known := indexOf[key]; !known {
				indexOf[key], members = len(members), append(members, three[value]{})
			}
			members[indexOf[key]][run] = member
			lengths[run]++
			keys[run] += key
		}
	}
	if anyPair(func(a, b int) bool { return lengths[a] == lengths[b] && keys[a] != keys[b] }) {
		vote(d, aspectLength, lengths) // the keys are noise, so only this can be compared
	}
	for _, member := range members {
		if allSame(each(member, value.hash)) {
			continue
		}
		present := cmp.Or(member[:]...)
		s := step{kind: toMember, key: present.key()}
		for run := range member {
			if member[run].kind() == kindAbsent {
				s.index[run] = -1
			}
		}
		d.within(s, present.keyHash(), func() { d.values(member) })
	}
}

func (d *differ) lists(lists three[value]) {
	items := each(lists, func(list value) []value { return slices.Collect(list.children()) })
	d.sequences(sequence{
		kind:    toItem,
		lengths: each(items, func(items []value) int { return len(items) }),
		hash:    func(run, i int) uint64 { return items[run][i].node().loose },
		columns: func(run, i int, visit func(column, hash uint64)) { columns(items[run][i], 0, 0, visit) },
		compare: func(at three[int]) {
			d.values(three[value]{items[before][at[before]], items[candidate][at[candidate]], items[after][at[after]]})
		},
	})
}

// columns visits the members of an item, and theirs for a few levels.
func columns(v value, column uint64, depth int, visit func(column, hash uint64)) {
	const maxDepth = 3
	if v.kind() != kindObject || depth == maxDepth {
		visit(column, v.node().loose)
		return
	}
	for member := range v.children() {
		columns(member, mix(column, member.keyHash()), depth+1, visit)
	}
}
