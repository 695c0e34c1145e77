// Package jsonscan checks JSON and takes it apart in place. encoding/json would
// scan a payload twice, and copy it, only to find where it ends.
package jsonscan

import "bytes"

// maxDepth is encoding/json's limit on nesting.
const maxDepth = 10000

// Members calls visit with the key, as it is between its quotes, and the value of
// each member of the object in text. It reports whether text is a valid object,
// and stops at the first mistake.
func Members(text []byte, visit func(key, value []byte)) bool {
	i := SkipSpace(text, 0)
	if At(text, i) != '{' {
		return false
	}
	i = skipContainer(text, i, 1, visit)
	return i >= 0 && SkipSpace(text, i) == len(text)
}

// Valid is json.Valid at several times the speed.
func Valid(text []byte) bool {
	end := skipValue(text, SkipSpace(text, 0), 0)
	return end >= 0 && SkipSpace(text, end) == len(text)
}

// Each skip function takes the index at which something starts, and returns
// the index after it, or -1 if it is malformed.

func skipValue(b []byte, i, depth int) int {
	switch At(b, i) {
	case '"':
		return skipString(b, i)
	case '{', '[':
		return skipContainer(b, i, depth+1, nil)
	case 't':
		return skipWord(b, i, "true")
	case 'f':
		return skipWord(b, i, "false")
	case 'n':
		return skipWord(b, i, "null")
	}
	return skipNumber(b, i)
}

// skipContainer skips an object or a list. visit may be nil.
func skipContainer(b []byte, i, depth int, visit func(key, value []byte)) int {
	closing := byte(']')
	if b[i] == '{' {
		closing = '}'
	}
	if depth > maxDepth {
		return -1
	}
	if i = SkipSpace(b, i+1); At(b, i) == closing {
		return i + 1
	}
	for ; ; i = SkipSpace(b, i+1) {
		if closing == '}' {
			i = skipMember(b, i, depth, visit)
		} else {
			i = skipValue(b, i, depth)
		}
		if i < 0 {
			return -1
		}
		if i = SkipSpace(b, i); At(b, i) == closing {
			return i + 1
		} else if At(b, i) != ',' {
			return -1
		}
	}
}

func skipMember(b []byte, i, depth int, visit func(key, value []byte)) int {
	if At(b, i) != '"' {
		return -1
	}
	keyEnd := skipString(b, i)
	if keyEnd < 0 || At(b, SkipSpace(b, keyEnd)) != ':' {
		return -1
	}
	start := SkipSpace(b, SkipSpace(b, keyEnd)+1)
	end := skipValue(b, start, depth)
	if end >= 0 && visit != nil {
		visit(b[i+1:keyEnd-1], b[start:end:end])
	}
	return end
}

func skipString(b []byte, i int) int {
	end := stringEnd(b, i)
	if end < 0 {
		return -1
	}
	text := b[i+1 : end-1]
	for _, c := range text {
		if c < ' ' {
			return -1
		}
	}
	for {
		backslash := bytes.IndexByte(text, '\\')
		if backslash < 0 {
			return end
		}
		last := lastOfEscape(text, backslash+1)
		if last < 0 {
			return -1
		}
		text = text[last+1:]
	}
}

// lastOfEscape returns the index of an escape's last byte, or -1.
func lastOfEscape(b []byte, i int) int {
	switch At(b, i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i
	case 'u':
		for j := i + 1; j <= i+4; j++ {
			if c := At(b, j); !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
				return -1
			}
		}
		return i + 4
	}
	return -1
}

func skipNumber(b []byte, i int) int {
	if At(b, i) == '-' {
		i++
	}
	if At(b, i) == '0' {
		i++
	} else {
		i = skipDigits(b, i)
	}
	if At(b, i) == '.' {
		i = skipDigits(b, i+1)
	}
	if At(b, i) == 'e' || At(b, i) == 'E' {
		if i++; At(b, i) == '+' || At(b, i) == '-' {
			i++
		}
		i = skipDigits(b, i)
	}
	return i
}

func skipDigits(b []byte, i int) int {
	if !isDigit(At(b, i)) {
		return -1
	}
	for isDigit(At(b, i)) {
		i++
	}
	return i
}

func skipWord(b []byte, i int, word string) int {
	if end := i + len(word); end <= len(b) && string(b[i:end]) == word {
		return end
	}
	return -1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
