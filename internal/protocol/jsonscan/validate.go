// Package jsonscan checks JSON and takes it apart in place. With json.Valid for
// the check, a hook of 64 KB takes 60% more processor time.
package jsonscan

import (
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
)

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
	}
	end := End(b, i)
	if word := b[i:end]; !isPlain(word) && !json.Valid(word) {
		return -1
	}
	return end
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

// standsForItself says which bytes of a string need no second look.
var standsForItself = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return table
}()

func skipString(b []byte, i int) int {
	for i++; ; i += 2 { // past a backslash and what it escapes
		for i < len(b) && standsForItself[b[i]] {
			i++
		}
		if At(b, i) == '"' {
			return i + 1
		} else if At(b, i) != '\\' || !isEscape(b[i+1:]) {
			return -1
		}
	}
}

// isEscape reports whether b starts with what may follow a backslash.
func isEscape(b []byte) bool {
	if At(b, 0) != 'u' {
		return strings.IndexByte(`"\/bfnrt`, At(b, 0)) >= 0
	}
	_, err := hex.Decode(make([]byte, 2), b[1:min(5, len(b))])
	return err == nil && len(b) >= 5
}

// isPlain reports whether word is true, false, null, or digits without a needless 0 in front.
func isPlain(word []byte) bool {
	switch string(word) {
	case "true", "false", "null":
		return true
	}
	return (len(word) == 1 || At(word, 0) > '0') && !slices.ContainsFunc(word, func(c byte) bool { return !isDigit(c) })
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
