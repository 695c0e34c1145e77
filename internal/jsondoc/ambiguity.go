package jsondoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Ambiguity says why parsers would disagree about valid JSON, or returns nil.
// Of a repeated key some take the first, some the last and some both. Bad UTF-8
// and lone surrogates are kept, dropped or replaced.
//
// It allocates nothing for a small value.
func Ambiguity(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("the text is not UTF-8")
	}
	var (
		keys   = make([][]byte, 0, 16) // of the objects that are open
		starts = make([]int, 0, 8)     // where in keys each of those begins
		last   []byte                  // the latest string, with its quotes
	)
	hasEscapes := bytes.IndexByte(text, '\\') >= 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if last = text[i:jsonscan.End(text, i)]; hasEscapes && hasLoneSurrogate(last) {
				return errors.New(`a string has half of a surrogate pair (\ud800 to \udfff); send whole characters`)
			}
			i += len(last) - 1
		case ':':
			keys = append(keys, unquote(last))
		case '{':
			starts = append(starts, len(keys))
		case '}':
			start := starts[len(starts)-1]
			if key, found := repeated(keys[start:]); found {
				return fmt.Errorf("the key %s appears twice in one object; keep one", Describe(string(key)))
			}
			keys, starts = keys[:start], starts[:len(starts)-1]
		}
	}
	return nil
}

// Disambiguate returns valid JSON in a form that all parsers read alike. The
// last of a repeated key stays, and what is no character becomes U+FFFD.
func Disambiguate(text json.RawMessage) json.RawMessage {
	if Ambiguity(text) == nil {
		return text
	}
	return withoutRepeats(rewriteStrings(text, func(quoted []byte) []byte {
		if utf8.Valid(quoted) && !hasLoneSurrogate(quoted) {
			return quoted
		}
		return Encode(string(unquote(quoted)))
	}))
}

// MapStrings returns valid JSON with f applied to each string, keys included.
// All that f does not change keeps its bytes.
func MapStrings(text json.RawMessage, f func(string) string) json.RawMessage {
	return rewriteStrings(text, func(quoted []byte) []byte {
		before := string(unquote(quoted))
		if after := f(before); after != before {
			return Encode(after)
		}
		return quoted
	})
}

func rewriteStrings(text []byte, rewrite func(quoted []byte) []byte) []byte {
	rewritten := make([]byte, 0, len(text))
	for {
		start := bytes.IndexByte(text, '"')
		if start < 0 {
			return append(rewritten, text...)
		}
		end := jsonscan.End(text, start)
		rewritten, text = append(append(rewritten, text[:start]...), rewrite(text[start:end])...), text[end:]
	}
}

// withoutRepeats drops each member whose key comes again in its object.
func withoutRepeats(text []byte) (kept []byte) {
	type member struct {
		key        []byte
		start, end int // it ends where the next begins
	}
	var (
		open, dropped []member
		starts        []int // where in open each object begins
		last          member
	)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			end := jsonscan.End(text, i)
			last, i = member{key: text[i:end], start: i}, end-1
		case ':':
			if len(open) > starts[len(starts)-1] {
				open[len(open)-1].end = last.start
			}
			open = append(open, member{key: unquote(last.key), start: last.start})
		case '{':
			starts = append(starts, len(open))
		case '}':
			start := starts[len(starts)-1]
			members := open[start:]
			slices.SortFunc(members, func(a, b member) int { return cmp.Or(bytes.Compare(a.key, b.key), a.start-b.start) })
			for j := 1; j < len(members); j++ {
				if bytes.Equal(members[j-1].key, members[j].key) {
					dropped = append(dropped, members[j-1])
				}
			}
			open, starts = open[:start], starts[:len(starts)-1]
		}
	}
	slices.SortFunc(dropped, func(a, b member) int { return a.start - b.start })
	copied := 0
	for _, m := range dropped {
		if m.start >= copied { // or else it is inside one that has gone
			kept, copied = append(kept, text[copied:m.start]...), m.end
		}
	}
	return append(kept, text[copied:]...)
}

func hasLoneSurrogate(quoted []byte) bool {
	const unitLength = len(`\u0000`)
	for at := bytes.IndexByte(quoted, '\\'); at >= 0; at = bytes.IndexByte(quoted, '\\') {
		switch unit := codeUnit(quoted[at:]); {
		case !utf16.IsSurrogate(unit):
			quoted = quoted[at+len(`\n`):]
		case utf16.DecodeRune(unit, codeUnit(quoted[at+unitLength:])) != utf8.RuneError:
			quoted = quoted[at+2*unitLength:]
		default:
			return true
		}
	}
	return false
}

// codeUnit returns the value of the \u escape that text begins with, or 0.
func codeUnit(text []byte) rune {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit)
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is part of valid JSON
	return []byte(text)
}

// repeated returns a key that is there twice. It may reorder them.
func repeated(keys [][]byte) (key []byte, found bool) {
	lookBack := 8 // so few are compared faster than they are sorted
	if len(keys) > lookBack {
		slices.SortFunc(keys, bytes.Compare)
		lookBack = 1
	}
	for i, key := range keys {
		for _, earlier := range keys[max(i-lookBack, 0):i] {
			if bytes.Equal(earlier, key) {
				return key, true
			}
		}
	}
	return nil, false
}
