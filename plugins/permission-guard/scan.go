package main

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// A scalar is a string, number, true, false or null, as it was written.
type scalar struct {
	text   []byte
	isName bool // it is the name of a member
	chosen bool // it is inside a member that was asked for
}

// scalars walks valid JSON without decoding it, which would take fifty times its
// size. Members of the given names are chosen at any depth; without names, all is.
func scalars(text []byte, names []string) iter.Seq[scalar] {
	return func(yield func(scalar) bool) {
		depth, chosenAt := 0, 0 // chosenAt is the depth of the chosen member that is open, or 0
		for rest := text; len(rest) > 0; {
			length := 1
			switch rest[0] {
			case ' ', '\t', '\r', '\n', ':':
			case '{', '[':
				depth++
			case ',', '}', ']':
				if depth == chosenAt {
					chosenAt = 0
				}
				if rest[0] != ',' {
					depth--
				}
			default:
				length = scalarLength(rest)
				isName := bytes.HasPrefix(bytes.TrimLeft(rest[length:], " \t\r\n"), []byte(":"))
				if !yield(scalar{rest[:length], isName, names == nil || chosenAt > 0}) {
					return
				}
				if isName && chosenAt == 0 && isAmong(rest[:length], names) {
					chosenAt = depth
				}
			}
			rest = rest[length:]
		}
	}
}

func scalarLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch quoted := text[0] == '"'; {
		case quoted && text[i] == '\\':
			i++
		case quoted && text[i] == '"':
			return i + 1
		case !quoted && strings.IndexByte(",]} \t\r\n", text[i]) >= 0:
			return i
		}
	}
	return len(text)
}

// isAmong ignores case, since a tool written in Go takes "PATH" for "path".
func isAmong(quoted []byte, names []string) bool {
	name := unquote(quoted)
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	return stringOf(quoted)
}
