package wire

// These functions take valid JSON apart without copying it.

func isContainer(value []byte) bool { return at(value, 0) == '{' || at(value, 0) == '[' }

// eachPart goes through the valid object or list at b[i], and returns the index
// after it. It gives visit the quoted key of each member, or nil for an item,
// and the index of the value. visit returns the index after that.
func eachPart(b []byte, i int, visit func(key []byte, i int) int) int {
	isObject := b[i] == '{'
	for i = skipSpace(b, i+1); b[i] != '}' && b[i] != ']'; {
		var key []byte
		if isObject {
			end := skipString(b, i)
			key, i = b[i:end], skipSpace(b, skipSpace(b, end)+1)
		}
		if i = skipSpace(b, visit(key, i)); b[i] == ',' {
			i = skipSpace(b, i+1)
		}
	}
	return i + 1
}

// eachPartOf visits the members or items of the container that text starts with, if it is not nil.
func eachPartOf(text []byte, visit func(key, value []byte)) {
	if text == nil {
		return
	}
	eachPart(text, 0, func(key []byte, i int) int {
		end := skipValue(text, i, 0)
		visit(key, text[i:end])
		return end
	})
}

func countParts(text []byte) (n int) {
	eachPartOf(text, func(_, _ []byte) { n++ })
	return n
}

// nextItem returns the item of a list that follows index i, or nil, and the index after it.
func nextItem(list []byte, i int) (item []byte, end int) {
	if i = skipSpace(list, i); at(list, i) == ',' {
		i = skipSpace(list, i+1)
	}
	if i >= len(list) || list[i] == ']' {
		return nil, i
	}
	end = skipValue(list, i, 0)
	return list[i:end], end
}

func memberOf(object []byte, name string) (found []byte) {
	members(object, func(key, value []byte) {
		if string(key) == name {
			found = value
		}
	})
	return found
}

// keysInOrder reports whether all keys of a, at any depth, come in b in the same order.
func keysInOrder(a, b []byte) bool {
	for want, a := nextKey(a); want != nil; want, a = nextKey(a) {
		for got := []byte(nil); string(got) != string(want); {
			if got, b = nextKey(b); got == nil {
				return false
			}
		}
	}
	return true
}

// nextKey returns a nil key at the end of text, or at a flaw.
func nextKey(text []byte) (key, rest []byte) {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		end := skipString(text, i)
		if end < 0 {
			break
		}
		if at(text, skipSpace(text, end)) == ':' {
			return text[i:end], text[end:]
		}
		i = end - 1
	}
	return nil, nil
}
