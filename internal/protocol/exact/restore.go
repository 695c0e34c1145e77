package exact

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// restore returns valid JSON that a plugin gave, with the originals in it. was,
// which may be nil, is what the plugin was given in its place. lost is a number
// that stands for one of several, if there is no telling which.
func (o *originals) restore(returned, was []byte) (restored, lost []byte) {
	r := restorer{originals: o, text: returned, out: make([]byte, 0, len(returned)), budget: 8*len(was) + 1<<20}
	r.value(jsonscan.SkipSpace(returned, 0), position{was: bytes.TrimSpace(was)})
	return r.out, r.lost
}

// A restorer makes one pass over what a plugin returned.
type restorer struct {
	*originals
	text, out, lost []byte
	// To compare a level with what was sent there costs a pass over it. Once this
	// many bytes were compared, the rest is restored by value alone.
	budget int
}

type position struct {
	was     []byte // what was sent there, or nil
	shifted bool   // in a list whose items have moved, so that was may be another's
	depth   int
}

// value copies the value at text[i]. same says that it is what was sent at its position.
func (r *restorer) value(i int, pos position) (end int, hash fingerprint, same bool) {
	if !jsonscan.IsContainer(r.text[i:]) {
		end = jsonscan.End(r.text, i)
		hash, same = r.scalar(r.text[i:end], pos)
		return end, hash, same
	}
	if len(pos.was) == 0 || pos.was[0] != r.text[i] || len(pos.was) > r.budget {
		pos.was = nil
	} else if r.budget -= len(pos.was); !(pos.shifted && r.ambiguous) && bytes.HasPrefix(r.text[i:], pos.was) {
		r.out = append(r.out, pos.was...)
		end, hash = r.walk(r.text, i, 0, nil)
		return end, hash, true
	}
	start, lost := len(r.out), r.lost
	if r.text[i] == '{' {
		end, hash, same = r.object(i, pos)
	} else {
		end, hash, same = r.list(i, pos)
	}
	if moved := r.known[hash].text; !same && moved != nil && pos.depth <= maxKnownDepth {
		r.out, r.lost = append(r.out[:start], moved...), lost
	}
	return end, hash, same
}

func (r *restorer) scalar(value []byte, pos position) (hash fingerprint, same bool) {
	hash = r.fingerprinter.scalar(value, true)
	known := r.known[hash]
	if len(pos.was) > 0 && !jsonscan.IsContainer(pos.was) && !(pos.shifted && known.ambiguous) {
		same = bytes.Equal(value, pos.was) || hash == r.fingerprinter.scalar(pos.was, false)
	}
	switch {
	case same:
		value = pos.was
	case !jsonscan.IsNumber(value) || !pos.shifted && !isLong(value):
	case known.ambiguous:
		r.lost = value
	case known.text != nil:
		value = known.text
	}
	r.out = append(r.out, value...)
	return hash, same
}

func (r *restorer) object(i int, pos position) (end int, hash fingerprint, same bool) {
	type sentMember struct {
		rank  int
		value []byte
	}
	sent, count := map[string]sentMember{}, 0
	jsonscan.Each(pos.was, func(key, value []byte) {
		sent[jsonscan.Unquote(key)] = sentMember{count, value}
		count++
	})

	type span struct{ rank, from, to int }
	var spans []span
	var parts combiner
	same, lastRank, rearranged := pos.was != nil, -1, false
	r.out = append(r.out, '{')
	start := len(r.out)
	end = jsonscan.Walk(r.text, i, func(key []byte, i int) int {
		if len(spans) > 0 {
			r.out = append(r.out, ',')
		}
		from, name := len(r.out), jsonscan.Unquote(key)
		member, existed := sent[name]
		if !existed {
			member.rank = count
		} else if r.keepsOrder(name) {
			rearranged, lastRank = rearranged || member.rank < lastRank, member.rank
		}
		r.out = append(append(r.out, key...), ':')
		end, hash, kept := r.value(i, position{member.value, pos.shifted, pos.depth + 1})
		parts.add(r.fingerprinter, key, hash)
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

func (r *restorer) list(i int, pos position) (end int, hash fingerprint, same bool) {
	skipped := 0
	if pos.was != nil {
		var aligned bool
		skipped, aligned = r.align(pos.was, r.text[i:])
		pos.shifted = pos.shifted || !aligned
	}
	var parts combiner
	same, n, next := pos.was != nil, 0, 1
	r.out = append(r.out, '[')
	end = jsonscan.Walk(r.text, i, func(_ []byte, i int) int {
		if n++; n > 1 {
			r.out = append(r.out, ',')
		}
		var was []byte
		if n > skipped {
			was, next = nextItem(pos.was, next)
		}
		end, hash, kept := r.value(i, position{was, pos.shifted, pos.depth + 1})
		parts.add(r.fingerprinter, nil, hash)
		same = same && kept
		return end
	})
	r.out = append(r.out, ']')
	dropped, _ := nextItem(pos.was, next)
	return end, parts.sum(r.fingerprinter, '['), same && dropped == nil
}

// align reports whether the items that were sent are still in their order,
// after a number of new ones.
func (r *restorer) align(sent, returned []byte) (skipped int, aligned bool) {
	added := countItems(returned) - countItems(sent)
	if added < 0 || !r.ambiguous {
		return 0, added == 0 // with no ambiguous number, a wrong guess cannot change a value
	}
	// An item has moved if it has a member that another item had, and it had not.
	type memberAt struct {
		member fingerprint
		item   int
	}
	const anywhere = -1
	had := map[memberAt]bool{}
	r.eachMember(sent, func(item int, member fingerprint) {
		if len(had) < maxOriginals {
			had[memberAt{member, item}], had[memberAt{member, anywhere}] = true, true
		}
	})
	for _, skipped := range []int{0, added} {
		moved := len(had) >= maxOriginals
		r.eachMember(returned, func(item int, member fingerprint) {
			moved = moved || had[memberAt{member, anywhere}] && (item < skipped || !had[memberAt{member, item - skipped}])
		})
		if !moved {
			return skipped, true
		}
	}
	return 0, false
}

// eachMember visits the fingerprints of the members of a list's items. An item
// that is no object or list is its own member.
func (r *restorer) eachMember(list []byte, visit func(item int, member fingerprint)) {
	item := 0
	jsonscan.Each(list, func(_, value []byte) {
		member := func(key, value []byte) {
			_, hash := r.walk(value, 0, 0, nil)
			visit(item, r.mix(r.fingerprinter.text(0, key), hash))
		}
		if jsonscan.IsContainer(value) {
			jsonscan.Each(value, member)
		} else {
			member(nil, value)
		}
		item++
	})
}

func countItems(list []byte) (n int) {
	jsonscan.Each(list, func(_, _ []byte) { n++ })
	return n
}

// nextItem returns the item of a list that follows index i, or nil, and the index after it.
func nextItem(list []byte, i int) (item []byte, end int) {
	if i = jsonscan.SkipSpace(list, i); jsonscan.At(list, i) == ',' {
		i = jsonscan.SkipSpace(list, i+1)
	}
	if i >= len(list) || list[i] == ']' {
		return nil, i
	}
	end = jsonscan.End(list, i)
	return list[i:end], end
}
