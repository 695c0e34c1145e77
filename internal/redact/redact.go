// Package redact removes secrets from text, also where a program has quoted,
// encoded or cut them.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Placeholder stands where a secret was.
const Placeholder = "[redacted]"

const (
	// anchorLength is how many bytes of a pattern are indexed. A shorter secret
	// counts only as a whole word, or "1" and "on" would garble all text.
	anchorLength = 4
	// maxLayers is how many layers of quoting are seen through.
	maxLayers = 3
)

// A span is a range of bytes in a text.
type span struct{ start, end int }

// matcher finds a fixed set of secrets. It is immutable.
type matcher struct {
	patterns map[string][]string // by their anchors
	first    [256]bool           // the bytes that patterns start with
	words    []string            // secrets too short for an anchor
}

func newMatcher(secrets []string) *matcher {
	m, seen := &matcher{patterns: map[string][]string{}}, map[string]bool{"": true}
	for _, secret := range secrets {
		for _, pattern := range patternsOf(secret) {
			switch {
			case seen[pattern]:
			case len(pattern) < anchorLength:
				m.words = append(m.words, pattern)
			default:
				anchor := pattern[:anchorLength]
				m.patterns[anchor], m.first[anchor[0]] = append(m.patterns[anchor], pattern), true
			}
			seen[pattern] = true
		}
	}
	return m
}

// find returns the places of secrets in text, below at most so many layers of quoting.
func (m *matcher) find(text string, layers int) (found []span) {
	if len(m.patterns)+len(m.words) == 0 {
		return nil
	}
	found = m.findVerbatim(text)
	if layers == 0 {
		return found
	}
	var tried []string
	for _, style := range quotings() {
		plain := style.undo(text)
		if plain == text || slices.Contains(tried, plain) {
			continue
		}
		tried = append(tried, plain)
		found = append(found, style.trace(text, m.find(plain, layers-1))...)
	}
	return merge(found)
}

func (m *matcher) findVerbatim(text string) (found []span) {
	for at := 0; at+anchorLength <= len(text); at++ {
		if !m.first[text[at]] {
			continue
		}
		for _, pattern := range m.patterns[text[at:at+anchorLength]] {
			if strings.HasPrefix(text[at:], pattern) {
				found = extend(found, span{at, at + len(pattern)})
			}
		}
	}
	for _, word := range m.words {
		for start := range len(text) {
			if end := start + len(word); strings.HasPrefix(text[start:], word) && !inWord(text, start-1) && !inWord(text, end) {
				found = append(found, span{start, end})
			}
		}
	}
	return merge(found)
}

func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// merge sorts spans, and joins those that overlap.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, s := range spans {
		merged = extend(merged, s)
	}
	return merged
}

// extend adds next, which starts no earlier than the last of spans.
func extend(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && next.start < spans[last].end {
		spans[last].end = max(spans[last].end, next.end)
		return spans
	}
	return append(spans, next)
}

// replace returns the first limit bytes of text, with a Placeholder for each of
// the sorted spans that starts in them.
func replace(text string, spans []span, limit int) string {
	if len(spans) == 0 {
		return text[:limit]
	}
	var result strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= limit {
			break
		}
		result.WriteString(text[done:s.start])
		result.WriteString(Placeholder)
		done = min(s.end, limit)
	}
	result.WriteString(text[done:limit])
	return result.String()
}
