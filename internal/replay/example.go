package replay

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
)

// Answers are compared as they are, but all that is shown is taken from a copy that was redacted
// as a whole: a part of it, or a text that has been cut, could hold a piece of a secret.

const (
	// maxShown is about how many bytes of a value are shown.
	maxShown = 300
	// leadIn is how many of them come before the place that differs.
	leadIn = 60
)

// addCall counts the call for a difference, and makes it an example if there is room.
func (t *trial) addCall(d *inspect.Difference, s sighting) {
	d.Tool = t.call.Tool
	if d.Calls++; len(d.Examples) == maxExamples {
		return
	}
	was, is := t.pick(s, before), t.pick(s, candidate)
	if was.kind() != kindAbsent && is.kind() != kindAbsent {
		same := commonPrefix(was.shown[was.offset:], is.shown[is.offset:])
		was.offset, is.offset = was.offset+same, is.offset+same
	}
	args := excerptOf(parse(t.redact(t.call, t.call.Args, true), t.seed))
	d.Examples = append(d.Examples, inspect.Example{Args: args.json(), Old: was.json(), New: is.json()})
}

func (t *trial) redactText(text string) string {
	return parse(t.redact(t.call, jsondoc.Encode(text), false), t.seed).text()
}

// quote returns a text as it may be shown.
func (t *trial) quote(text string) string { return cut(t.redactText(text), 0) }

func (t *trial) redacted(r *reply) value {
	if r.redacted.kind() != kindAbsent {
		return r.redacted
	}
	var text json.RawMessage
	switch {
	case r.unable() != "":
		text = jsondoc.Encode(t.redactText(r.unable()))
	case r.Err != nil:
		text = errorJSON(r.Err.Code, t.redactText(r.Err.Message))
	case len(r.Result) > 0:
		text = t.redact(t.call, r.Result, false)
	}
	r.redacted = parse(text, t.seed)
	return r.redacted
}

// follow takes a step in a redacted answer. It returns an absent value if redaction has taken that part.
func (t *trial) follow(v value, s step, run int) (part value) {
	switch {
	case s.kind == toJSON && v.kind() == kindString:
		part, _ = parseInside(v.text(), t.seed)
	case s.kind == toMember && v.kind() == kindObject, s.kind == toItem && v.kind() == kindList:
		i := 0
		for child := range v.children() {
			if s.kind == toItem && i == s.index[run] || s.kind == toMember && child.key() == s.key {
				part = child
			}
			i++
		}
	}
	return part
}

// name returns the name of a sighting's field. A key is in it only if redaction has left it in an answer.
func (t *trial) name(s sighting) string {
	var name strings.Builder
	f, values := s.root, each(s.runs, t.redacted)
	for _, step := range s.path[:min(len(s.path), maxFieldDepth)] {
		if f = t.child(f, step); f == nil || step.kind == toLine {
			break
		}
		for run := range values {
			values[run] = t.follow(values[run], step, run)
		}
		switch {
		case step.kind == toJSON:
		case step.kind == toItem || f.label == mapLabel:
			name.WriteString(f.label)
		case values == three[value]{} || t.redactText(step.key) != step.key:
			name.WriteString(mapLabel)
		case step.key == "" || strings.ContainsFunc(step.key, isOddInName):
			name.WriteString("[" + strconv.Quote(step.key) + "]")
		default:
			name.WriteString(f.label)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

func isOddInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-$@", r)
}

// excerpt is a value to show, with the place in it that matters.
type excerpt struct {
	value
	shown  string // a string's text, or compact JSON
	offset int
}

func excerptOf(v value) excerpt {
	if v.kind() == kindString {
		return excerpt{value: v, shown: v.text()}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, v.raw())
	return excerpt{value: v, shown: compact.String()}
}

// pick returns what a run has at a sighting, or as near to it as redaction has left.
func (t *trial) pick(s sighting, run int) excerpt {
	v, path := t.redacted(s.runs[run]), s.path
	for ; len(path) > 0; path = path[1:] {
		if path[0].index[run] < 0 {
			return excerpt{}
		}
		part := t.follow(v, path[0], run)
		if part.kind() == kindAbsent {
			break
		}
		v = part
	}
	e := excerptOf(v)
	for _, step := range path {
		parts := strings.Lines(e.shown)
		if step.kind == toWord {
			parts = words(e.shown[e.offset:])
		} else if step.kind != toLine {
			break
		}
		left := step.index[run]
		for part := range parts {
			if left--; left < 0 {
				break
			}
			e.offset += len(part)
		}
	}
	return e
}

// json returns the value, or if it is long a string with a piece of it.
func (e excerpt) json() json.RawMessage {
	if e.kind() == kindAbsent {
		return nil
	} else if e.kind() != kindString && len(e.shown) <= maxShown {
		return json.RawMessage(strings.ToValidUTF8(e.shown, "\ufffd"))
	}
	return jsondoc.Encode(cut(e.shown, e.offset))
}

// cut returns the piece of a text around an offset.
func cut(text string, offset int) string {
	if len(text) <= maxShown {
		return text
	}
	start := runeStart(text, min(max(offset-leadIn, 0), len(text)-maxShown))
	end := runeStart(text, start+maxShown)
	piece := text[start:end]
	if start > 0 {
		piece = "…" + piece
	}
	if end < len(text) {
		piece += "…"
	}
	return piece
}

func runeStart(text string, i int) int {
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return min(i, len(text))
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
