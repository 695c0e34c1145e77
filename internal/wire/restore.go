package wire

import (
	"bytes"
	"cmp"
	"slices"
)

// restore returns valid JSON that a plugin gave, with the originals in it. was,
// which may be nil, is what the plugin was given in its place. lost is a number
// that stands for one of several, if there is no telling which.
func (o *originals) restore(returned, was []byte) (restored, lost []byte) {
	r := restoration{originals: o, text: returned, out: make([]byte, 0, len(returned)), budget: 8*len(was) + 1<<20}
	r.value(skipSpace(returned, 0), place{was: bytes.TrimSpace(was)})
	return r.out, r.lost
}

// A restoration is one pass over what a plugin returned.
type restoration struct {
	*originals
	text, out, lost []byte
	// Each level that is compared with its place costs a pass over it. When
	// this many bytes have been, the rest is restored by value alone.
	budget int
}

// A place is where a returned value stands.
type place struct {
	was     []byte // what was sent there, or nil
	shifted bool   // in a list whose items have moved, so that was may be another's
	depth   int
}

// value copies the value at text[i]. same says that it is what was at its place.
func (r *restoration) value(i int, at place) (end int, print fingerprint, same bool) {
	if !isContainer(r.text[i:]) {
		end = skipValue(r.text, i, 0)
		print, same = r.scalar(r.text[i:end], at)
		return end, print, same
	}
	if len(at.was) == 0 || at.was[0] != r.text[i] || len(at.was) > r.budget {
		at.was = nil
	} else if r.budget -= len(at.was); !(at.shifted && r.twins) && bytes.HasPrefix(r.text[i:], at.was) {
		r.out = append(r.out, at.was...)
		end, print = r.walk(r.text, i, 0, nil)
		return end, print, true
	}
	start, lost := len(r.out), r.lost
	if r.text[i] == '{' {
		end, print, same = r.object(i, at)
	} else {
		end, print, same = r.list(i, at)
	}
	if moved := r.known[print].text; !same && moved != nil && at.depth <= maxKnownDepth {
		r.out, r.lost = append(r.out[:start], moved...), lost
	}
	return end, print, same
}

func (r *restoration) scalar(value []byte, at place) (print fingerprint, same bool) {
	print = r.fingerprinter.scalar(value, true)
	known := r.known[print]
	if len(at.was) > 0 && !isContainer(at.was) && !(at.shifted && known.twins) {
		same = bytes.Equal(value, at.was) || print == r.fingerprinter.scalar(at.was, false)
	}
	switch {
	case same:
		value = at.was
	case !isNumber(value) || !at.shifted && !isLong(value):
	case known.twins:
		r.lost = value
	case known.text != nil:
		value = known.text
	}
	r.out = append(r.out, value...)
	return print, same
}

func (r *restoration) object(i int, at place) (end int, print fingerprint, same bool) {
	type sentMember struct {
		rank  int
		value []byte
	}
	sent, count := map[string]sentMember{}, 0
	eachPartOf(at.was, func(key, value []byte) {
		sent[unquote(key)] = sentMember{count, value}
		count++
	})

	type span struct{ rank, from, to int }
	var spans []span
	var parts tally
	same, lastRank, rearranged := at.was != nil, -1, false
	r.out = append(r.out, '{')
	start := len(r.out)
	end = eachPart(r.text, i, func(key []byte, i int) int {
		if len(spans) > 0 {
			r.out = append(r.out, ',')
		}
		from, name := len(r.out), unquote(key)
		member, existed := sent[name]
		if !existed {
			member.rank = count
		} else if r.orders(name) {
			rearranged, lastRank = rearranged || member.rank < lastRank, member.rank
		}
		r.out = append(append(r.out, key...), ':')
		end, print, kept := r.value(i, place{member.value, at.shifted, at.depth + 1})
		parts.add(r.fingerprinter, key, print)
		spans, same = append(spans, span{member.rank, from, len(r.out)}), same && kept
		return end
	})

	// The order is put back only if it was the language that changed it.
	byRank := func(a, b span) int { return cmp.Compare(a.rank, b.rank) }
	old := slices.DeleteFunc(slices.Clone(spans), func(s span) bool { return s.rank == count })
	if !rearranged && !slices.IsSortedFunc(old, byRank) {
		slices.SortStableFunc(spans, byRank)
		members := make([][]byte, len(spans))
		for n, s := range spans {
			members[n] = r.out[s.from:s.to]
		}
		copy(r.out[start:], bytes.Join(members, []byte(",")))
	}
	r.out = append(r.out, '}')
	return end, parts.sum(r.fingerprinter, '{'), same && len(spans) == count
}

func (r *restoration) list(i int, at place) (end int, print fingerprint, same bool) {
	skipped := 0
	if at.was != nil {
		var aligned bool
		skipped, aligned = r.align(at.was, r.text[i:])
		at.shifted = at.shifted || !aligned
	}
	var parts tally
	same, n, next := at.was != nil, 0, 1
	r.out = append(r.out, '[')
	end = eachPart(r.text, i, func(_ []byte, i int) int {
		if n++; n > 1 {
			r.out = append(r.out, ',')
		}
		var was []byte
		if n > skipped {
			was, next = nextItem(at.was, next)
		}
		end, print, kept := r.value(i, place{was, at.shifted, at.depth + 1})
		parts.add(r.fingerprinter, nil, print)
		same = same && kept
		return end
	})
	r.out = append(r.out, ']')
	dropped, _ := nextItem(at.was, next)
	return end, parts.sum(r.fingerprinter, '['), same && dropped == nil
}

// align reports whether the items that were sent are still in their order,
// after a number of new ones.
func (r *restoration) align(sent, returned []byte) (skipped int, aligned bool) {
	added := countParts(returned) - countParts(sent)
	if added < 0 || !r.twins {
		return 0, added == 0 // without twins, a wrong guess cannot change a value
	}
	// An item has moved if it has a trait that another had, and that it had not.
	type traitAt struct {
		trait fingerprint
		item  int
	}
	const anywhere = -1
	had := map[traitAt]bool{}
	r.eachTrait(sent, func(item int, trait fingerprint) {
		if len(had) < maxOriginals {
			had[traitAt{trait, item}], had[traitAt{trait, anywhere}] = true, true
		}
	})
	for _, skipped := range []int{0, added} {
		moved := len(had) >= maxOriginals
		r.eachTrait(returned, func(item int, trait fingerprint) {
			moved = moved || had[traitAt{trait, anywhere}] && (item < skipped || !had[traitAt{trait, item - skipped}])
		})
		if !moved {
			return skipped, true
		}
	}
	return 0, false
}

// eachTrait visits the members of the items of a list, or an item that has none.
func (r *restoration) eachTrait(list []byte, visit func(item int, trait fingerprint)) {
	item := 0
	eachPartOf(list, func(_, value []byte) {
		trait := func(key, value []byte) {
			_, print := r.walk(value, 0, 0, nil)
			visit(item, r.mix(r.fingerprinter.text(0, key), print))
		}
		if isContainer(value) {
			eachPartOf(value, trait)
		} else {
			trait(nil, value)
		}
		item++
	})
}
