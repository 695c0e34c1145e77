package redact

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A quoting is a way in which programs escape text. Undoing it in the text,
// rather than applying it to the secrets, covers each program's own choice of
// what to escape.
type quoting struct {
	marks string // the bytes that escapes start with
	// unescape reads the escape that text starts with. size is 0 if there is none.
	unescape func(text string) (plain string, size int)
}

func quotings() [6]quoting {
	return [...]quoting{
		{`\`, func(text string) (string, int) { return unescapeBackslash(text, false) }},
		{`\`, func(text string) (string, int) { return unescapeBackslash(text, true) }},
		{`%`, unescapeURL},
		{`%+`, unescapeURL}, // a form's "+" is a space
		{`'`, unescapeQuote},
		{`&`, unescapeHTML},
	}
}

// escapes calls visit for each escape in text, in order.
func (q quoting) escapes(text string, visit func(at span, plain string)) {
	for at := 0; ; {
		skip := strings.IndexAny(text[at:], q.marks)
		if skip < 0 {
			return
		}
		at += skip
		plain, size := q.unescape(text[at:])
		if size > 0 {
			visit(span{at, at + size}, plain)
		}
		at += max(size, 1)
	}
}

// undo returns text without one layer of the quoting.
func (q quoting) undo(text string) string {
	var result strings.Builder
	done := 0
	q.escapes(text, func(at span, plain string) {
		result.WriteString(text[done:at.start])
		result.WriteString(plain)
		done = at.end
	})
	if done == 0 {
		return text
	}
	result.WriteString(text[done:])
	return result.String()
}

// trace turns sorted spans of undo(text) into spans of text. No escape is split.
func (q quoting) trace(text string, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	bounds := make([]*int, 0, 2*len(spans))
	for i := range spans {
		bounds = append(bounds, &spans[i].start, &spans[i].end)
	}
	next, saved := 0, 0 // the first bound not yet traced; by how much undo has shortened the text so far
	q.escapes(text, func(at span, plain string) {
		start := at.start - saved
		for ; next < len(bounds) && *bounds[next] < start+len(plain); next++ {
			switch bound := bounds[next]; {
			case *bound <= start:
				*bound += saved
			case next%2 == 0:
				*bound = at.start
			default:
				*bound = at.end
			}
		}
		saved += at.end - at.start - len(plain)
	})
	for _, bound := range bounds[next:] {
		*bound += saved
	}
	return spans
}

// unescapeBackslash reads the escapes of JSON, Python, JavaScript, Go, C and
// shells. Their \xfc is a byte in some, and with latin1 a character.
func unescapeBackslash(text string, latin1 bool) (string, int) {
	if len(text) < 2 {
		return "", 0
	}
	switch kind := text[1]; kind {
	case 'x':
		if n, ok := number(text[2:], 2, 16); ok && latin1 {
			return string(n), 4
		} else if ok {
			return string([]byte{byte(n)}), 4
		}
	case 'u':
		if n, ok := number(text[2:], 4, 16); ok {
			if rest, paired := strings.CutPrefix(text[6:], `\u`); paired && utf16.IsSurrogate(n) {
				if low, ok := number(rest, 4, 16); ok {
					return string(utf16.DecodeRune(n, low)), 12
				}
			}
			return string(n), 6
		}
	case 'U':
		if n, ok := number(text[2:], 8, 16); ok {
			return string(n), 10
		}
	case '0', '1', '2', '3':
		if n, ok := number(text[1:], 3, 8); ok {
			return string([]byte{byte(n)}), 4
		}
	default:
		if i := strings.IndexByte("abeEfnrtv", kind); i >= 0 {
			return "\a\b\x1b\x1b\f\n\r\t\v"[i : i+1], 2
		}
	}
	return text[1:2], 2
}

func unescapeURL(text string) (string, int) {
	if text[0] == '+' {
		return " ", 1
	}
	if n, ok := number(text[1:], 2, 16); ok {
		return string([]byte{byte(n)}), 3
	}
	return "", 0
}

// unescapeQuote reads a "'" as shells, SQL and YAML write it between two others.
func unescapeQuote(text string) (string, int) {
	for _, escape := range [...]string{`'"'"'`, `'\''`, `''`} {
		if strings.HasPrefix(text, escape) {
			return "'", len(escape)
		}
	}
	return "", 0
}

func unescapeHTML(text string) (string, int) {
	const longest = len("&#x10FFFF;")
	entity := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
	if plain := html.UnescapeString(entity); plain != entity {
		return plain, len(entity)
	}
	return "", 0
}

func number(text string, digits, base int) (rune, bool) {
	if len(text) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(text[:digits], base, 31)
	return rune(n), err == nil
}
