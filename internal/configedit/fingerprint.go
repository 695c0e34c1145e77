package configedit

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
)

// A fingerprint identifies a value as an editor sees it. Equal values have the same one.
type fingerprint struct {
	sum       string
	hasSecret bool
}

// fingerprints is a cache by element or node, for one put, since each list around
// a value asks for its fingerprint again.
type fingerprints map[any]fingerprint

func (cache fingerprints) ofElement(e *element) fingerprint {
	if e.secret || !e.isContainer() {
		return fingerprintOf(e.view())
	}
	if _, known := cache[e]; !known {
		inner := make(map[string]fingerprint, len(e.children))
		for i, member := range e.children {
			if !member.fileOnly {
				inner[e.keyOf(i)] = cache.ofElement(member)
			}
		}
		cache[e] = combine(e.value, inner)
	}
	return cache[e]
}

func (cache fingerprints) ofNode(node *jsondoc.Node) fingerprint {
	if !jsondoc.IsContainer(node.Value) {
		return fingerprintOf(node.Value)
	}
	if _, known := cache[node]; !known {
		inner := make(map[string]fingerprint, len(node.Children))
		for _, child := range node.Children {
			inner[child.Key] = cache.ofNode(child)
		}
		cache[node] = combine(node.Value, inner)
	}
	return cache[node]
}

// fingerprintOf counts 1.0 as 1, which is what many clients send back for it.
func fingerprintOf(scalar any) fingerprint {
	return fingerprint{sum: jsondoc.Key(scalar), hasSecret: scalar == redact.Placeholder}
}

func combine(kind any, inner map[string]fingerprint) (whole fingerprint) {
	lines := []string{strconv.FormatBool(jsondoc.IsList(kind))}
	for key, member := range inner {
		lines, whole.hasSecret = append(lines, strconv.Quote(key)+member.sum), whole.hasSecret || member.hasSecret
	}
	slices.Sort(lines)
	whole.sum = digest(strings.Join(lines, "\n"))
	return whole
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "#" + string(sum[:])
}

// A clue is a string or a number in an item, with its path. It can tell the item from others.
type clue struct {
	path, value string
}

// cluesOf returns the clues of an item as it is shown. The lists in it give none.
func cluesOf(path string, value any) (clues []clue) {
	switch value := value.(type) {
	case string, json.Number:
		if value != redact.Placeholder {
			return []clue{{path, fingerprintOf(value).sum}}
		}
	case map[string]any:
		for key, member := range value {
			clues = append(clues, cluesOf(digest(path+key), member)...)
		}
	}
	return clues
}

func (e *element) viewWithoutLists() any {
	if e.secret || jsondoc.IsList(e.value) {
		return nil
	}
	return e.compose(e.shown, (*element).viewWithoutLists)
}
