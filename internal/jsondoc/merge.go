package jsondoc

// Carry returns onto with the edits that made after of before. Objects are
// compared member by member, and any other value as a whole. It fails if one of
// the three cannot be read.
func Carry(before, after, onto []byte) (merged []byte, ok bool) {
	return merger{overwrites: true}.files(before, after, onto)
}

// Undo returns now without the edits that made after of before. What has been
// edited again since then stays.
func Undo(before, after, now []byte) (merged []byte, ok bool) {
	return merger{}.files(after, before, now)
}

type merger struct {
	overwrites bool // a value that differs in all three is taken from the edit
}

func (m merger) files(before, after, onto []byte) ([]byte, bool) {
	var documents [3]*Document
	for i, source := range [...][]byte{before, after, onto} {
		if documents[i], _ = Open(source); documents[i] == nil {
			return nil, false
		}
	}
	merged := m.merge(&documents[0].Root, &documents[1].Root, &documents[2].Root)
	if merged == &documents[2].Root {
		return onto, true
	}
	return documents[2].With(*merged), true
}

// merge takes and returns nil for a member that is not there.
func (m merger) merge(before, after, onto *Entry) *Entry {
	switch {
	case same(before, after), same(after, onto):
		return onto
	case isObject(before) && isObject(after) && onto == nil && m.overwrites:
		return m.members(*before, *after, Entry{Key: after.Key, Value: after.Value})
	case isObject(before) && isObject(after) && isObject(onto):
		return m.members(*before, *after, *onto)
	case before == nil && isObject(after) && isObject(onto):
		return m.members(Entry{}, *after, *onto)
	case isObject(before) && after == nil && isObject(onto):
		if rest := m.members(*before, Entry{}, *onto); len(rest.Children) > 0 {
			return rest
		}
		return nil
	case !m.overwrites && !same(before, onto):
		return onto
	case after == nil || onto == nil:
		return after
	}
	return new(onto.withValueOf(*after))
}

func (m merger) members(before, after, onto Entry) *Entry {
	inBefore, inAfter, inOnto := before.members(), after.members(), onto.members()
	members := onto.Children
	onto.Children = nil
	keep := func(key string) {
		if merged := m.merge(member(inBefore, key), member(inAfter, key), member(inOnto, key)); merged != nil {
			onto.Children = append(onto.Children, *merged)
		}
	}
	for _, own := range members {
		keep(own.Key)
	}
	for _, other := range after.Children {
		if member(inOnto, other.Key) == nil {
			keep(other.Key)
		}
	}
	return &onto
}

func member(members map[string]Entry, key string) *Entry {
	if entry, ok := members[key]; ok {
		return &entry
	}
	return nil
}

func isObject(e *Entry) bool { return e != nil && IsObject(e.Value) }

func same(a, b *Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return Equal(a.Value, b.Value)
}

// Same reports whether two files can be read, and hold the same value.
func Same(a, b []byte) bool {
	first, _ := Open(a)
	second, _ := Open(b)
	return first != nil && second != nil && same(&first.Root, &second.Root)
}
