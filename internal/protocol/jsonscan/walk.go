package jsonscan

import (
	"bytes"
	"encoding/json"
)

// The functions of this file check nothing: their results are right for valid JSON.

// End returns the index after the value that starts at b[i]. It stays within
// b even if that is not JSON.
func End(b []byte, i int) int {
	switch At(b, i) {
	case '"':
		if end := stringEnd(b, i); end >= 0 {
			return end
		}
		return len(b)
	case '{', '[':
		return containerEnd(b, i)
	}
	for i < len(b) && b[i] > ' ' && b[i] != ',' && b[i] != '}' && b[i] != ']' {
		i++
	}
	return i
}

// stringEnd returns the index after the first quote that follows b[start] and
// is not escaped, or -1.
func stringEnd(b []byte, start int) int {
	const short = 16 // most strings are keys, which end before a search would pay
	for i := start + 1; i < min(len(b), start+short) && b[i] != '\\'; i++ {
		if b[i] == '"' {
			return i + 1
		}
	}
	for i := start + 1; ; i++ {
		n := bytes.IndexByte(b[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		escaped := false
		for j := i - 1; b[j] == '\\'; j-- {
			escaped = !escaped
		}
		if !escaped {
			return i + 1
		}
	}
}

func containerEnd(b []byte, i int) int {
	for depth := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i = End(b, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return i
}

// Walk goes through the object or list at b[i], and returns the index after it.
// It gives visit the quoted key of each member, or nil for an item, and the
// index of the value. visit returns the index after that value.
func Walk(b []byte, i int, visit func(key []byte, i int) int) int {
	isObject := b[i] == '{'
	for i = SkipSpace(b, i+1); b[i] != '}' && b[i] != ']'; {
		var key []byte
		if isObject {
			end := stringEnd(b, i)
			key, i = b[i:end], SkipSpace(b, SkipSpace(b, end)+1)
		}
		if i = SkipSpace(b, visit(key, i)); b[i] == ',' {
			i = SkipSpace(b, i+1)
		}
	}
	return i + 1
}

// Each visits the members or items of the object or list that text starts
// with. Keys are as for Walk. Any other text has none.
func Each(text []byte, visit func(key, value []byte)) {
	if !IsContainer(text) {
		return
	}
	Walk(text, 0, func(key []byte, i int) int {
		end := End(text, i)
		visit(key, text[i:end:end])
		return end
	})
}

func IsContainer(value []byte) bool { return At(value, 0) == '{' || At(value, 0) == '[' }

func IsNumber(value []byte) bool { return isDigit(At(value, 0)) || At(value, 0) == '-' }

func IsNull(value []byte) bool { return string(value) == "null" }

// Unquote returns the text of a string, and "" for any other value.
func Unquote(value []byte) string {
	if At(value, 0) != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text)
	return text
}

// SkipSpace returns the index of the first byte from i on that is no white space.
func SkipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\t' || b[i] == '\r' || b[i] == '\n') {
		i++
	}
	return i
}

// At returns b[i], or 0 outside b.
func At(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}
