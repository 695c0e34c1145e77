package jsondoc

import "slices"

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
	merged := m.merge(documents[0].Root, documents[1].Root, documents[2].Root)
	if merged == documents[2].Root {
		return onto, true
	}
	return documents[2].With(merged), true
}

// merge takes and returns nil for a member that is not there.
func (m merger) merge(before, after, onto *Node) *Node {
	switch {
	case same(before, after), same(after, onto):
		return onto
	case isObject(before) && isObject(after) && onto == nil && m.overwrites:
		return m.members(before, after, &Node{Key: after.Key, Value: after.Value})
	case (before == nil || isObject(before)) && isObject(after) && isObject(onto):
		return m.members(before, after, onto)
	case isObject(before) && after == nil && isObject(onto):
		if rest := m.members(before, &Node{}, onto); len(rest.Children) > 0 {
			return rest
		}
		return nil
	case !m.overwrites && !same(before, onto):
		return onto
	case after == nil || onto == nil:
		return after
	}
	return onto.Edited(onto.Key, after.Value, after.Children)
}

func (m merger) members(before, after, onto *Node) *Node {
	added := slices.DeleteFunc(slices.Clone(after.Children), func(n *Node) bool { return onto.Find(n.Key) != nil })
	var members []*Node
	for _, member := range slices.Concat(onto.Children, added) {
		if merged := m.merge(before.Find(member.Key), after.Find(member.Key), onto.Find(member.Key)); merged != nil {
			members = append(members, merged)
		}
	}
	return onto.Edited(onto.Key, onto.Value, members)
}

func isObject(n *Node) bool { return n != nil && IsObject(n.Value) }

func same(a, b *Node) bool { return a == b || a != nil && b != nil && Equal(a.Value, b.Value) }

// Same reports whether two files can be read, and hold the same value.
func Same(a, b []byte) bool {
	first, _ := Open(a)
	second, _ := Open(b)
	return first != nil && second != nil && same(first.Root, second.Root)
}
