package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
)

// maxDepth is encoding/json's limit on nesting.
const maxDepth = 10000

// members calls visit with the raw key and value of each member of the object
// in text, and reports whether text is valid JSON. It stops at the first flaw.
//
// encoding/json would scan a payload twice, and copy it, only to find where it
// ends. This checks and splits a message in one pass, and allocates nothing.
func members(text []byte, visit func(key, value []byte)) bool {
	i := skipSpace(text, 0)
	if at(text, i) != '{' {
		return false
	}
	i = skipObject(text, i, 1, visit)
	return i >= 0 && skipSpace(text, i) == len(text)
}

// Valid is json.Valid at several times the speed.
func Valid(text []byte) bool {
	end := skipValue(text, skipSpace(text, 0), 0)
	return end >= 0 && skipSpace(text, end) == len(text)
}

// Each skip function takes the index at which something starts, and returns
// the index after it, or -1 if it is malformed.

func skipValue(b []byte, i, depth int) int {
	switch at(b, i) {
	case '"':
		return skipString(b, i)
	case '{':
		return skipObject(b, i, depth+1, nil)
	case '[':
		return skipArray(b, i, depth+1)
	case 't':
		return skipWord(b, i, "true")
	case 'f':
		return skipWord(b, i, "false")
	case 'n':
		return skipWord(b, i, "null")
	}
	return skipNumber(b, i)
}

func skipObject(b []byte, i, depth int, visit func(key, value []byte)) int {
	if depth > maxDepth {
		return -1
	}
	if i = skipSpace(b, i+1); at(b, i) == '}' {
		return i + 1
	}
	for at(b, i) == '"' {
		keyEnd := skipString(b, i)
		if keyEnd < 0 {
			return -1
		}
		colon := skipSpace(b, keyEnd)
		if at(b, colon) != ':' {
			return -1
		}
		start := skipSpace(b, colon+1)
		end := skipValue(b, start, depth)
		if end < 0 {
			return -1
		}
		if visit != nil {
			visit(b[i+1:keyEnd-1], b[start:end:end])
		}
		if i = skipSpace(b, end); at(b, i) == '}' {
			return i + 1
		} else if at(b, i) != ',' {
			return -1
		}
		i = skipSpace(b, i+1)
	}
	return -1
}

func skipArray(b []byte, i, depth int) int {
	if depth > maxDepth {
		return -1
	}
	if i = skipSpace(b, i+1); at(b, i) == ']' {
		return i + 1
	}
	for {
		if i = skipValue(b, i, depth); i < 0 {
			return -1
		}
		if i = skipSpace(b, i); at(b, i) == ']' {
			return i + 1
		} else if at(b, i) != ',' {
			return -1
		}
		i = skipSpace(b, i+1)
	}
}

func skipString(b []byte, i int) int {
	for i++; i < len(b); i++ {
		for ; i+8 < len(b); i += 8 {
			if found := specials(binary.LittleEndian.Uint64(b[i:])); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch c := b[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return -1
		case c == '\\':
			if i = lastOfEscape(b, i+1); i < 0 {
				return -1
			}
		}
	}
	return -1
}

// specials looks at eight bytes of a string at once. The lowest bit that it
// sets is in the first quote, backslash or control character.
func specials(word uint64) uint64 {
	const each = 0x0101010101010101
	// A byte gains its top bit if it is less than what is taken from it.
	// Flipping one bit puts the quote next to the control characters.
	controlOrQuote, backslash := (word^each*2)-each*'!', (word^each*'\\')-each
	return (controlOrQuote | backslash) &^ word & (each * 0x80)
}

// lastOfEscape returns the index of an escape's last byte, or -1.
func lastOfEscape(b []byte, i int) int {
	switch at(b, i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i
	case 'u':
		for j := i + 1; j <= i+4; j++ {
			if c := at(b, j); !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
				return -1
			}
		}
		return i + 4
	}
	return -1
}

func skipNumber(b []byte, i int) int {
	if at(b, i) == '-' {
		i++
	}
	if at(b, i) == '0' {
		i++
	} else {
		i = skipDigits(b, i)
	}
	if at(b, i) == '.' {
		i = skipDigits(b, i+1)
	}
	if at(b, i) == 'e' || at(b, i) == 'E' {
		if i++; at(b, i) == '+' || at(b, i) == '-' {
			i++
		}
		i = skipDigits(b, i)
	}
	return i
}

func skipDigits(b []byte, i int) int {
	if !isDigit(at(b, i)) {
		return -1
	}
	for isDigit(at(b, i)) {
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

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\t' || b[i] == '\r' || b[i] == '\n') {
		i++
	}
	return i
}

// at returns b[i], or 0 outside b.
func at(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// unquote returns the text of a valid JSON string, and "" for any other value.
func unquote(value []byte) string {
	if at(value, 0) != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text)
	return text
}
