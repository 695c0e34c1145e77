package edit

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// A look sums up a value as an editor sees it. Equal values look the same.
type look struct {
	sum   string
	hides bool // it has a Placeholder in it
}

// looks remembers the looks of parts and nodes during one put, as each list
// around a value asks for it again.
type looks map[any]look

func (l looks) ofPart(p *part) look {
	if p.secret || !p.nests() {
		return lookOf(p.view())
	}
	if _, known := l[p]; !known {
		inner := make(map[string]look, len(p.parts))
		for i, member := range p.parts {
			if !member.unseen {
				inner[p.keyOf(i)] = l.ofPart(member)
			}
		}
		l[p] = combine(p.value, inner)
	}
	return l[p]
}

func (l looks) ofNode(node *jsondoc.Node) look {
	if !jsondoc.IsObject(node.Value) && !jsondoc.IsList(node.Value) {
		return lookOf(node.Value)
	}
	if _, known := l[node]; !known {
		inner := make(map[string]look, len(node.Children))
		for _, child := range node.Children {
			inner[child.Key] = l.ofNode(child)
		}
		l[node] = combine(node.Value, inner)
	}
	return l[node]
}

func lookOf(scalar any) look {
	// Many clients send 1.0 back as 1.
	if number, ok := scalar.(json.Number); ok {
		double, err := number.Float64()
		if plain := json.Number(strconv.FormatFloat(double, 'g', -1, 64)); err == nil && jsondoc.Equal(plain, number) {
			scalar = plain
		}
	}
	return look{sum: string(jsondoc.Encode(scalar)), hides: scalar == Placeholder}
}

func combine(kind any, inner map[string]look) (whole look) {
	lines := []string{strconv.FormatBool(jsondoc.IsList(kind))}
	for key, member := range inner {
		lines, whole.hides = append(lines, strconv.Quote(key)+member.sum), whole.hides || member.hides
	}
	slices.Sort(lines)
	whole.sum = digest(strings.Join(lines, "\n"))
	return whole
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "#" + string(sum[:])
}

// A mark is a string or a number in an item, with its place. It can tell the item from others.
type mark struct {
	place, value string
}

// marksOf returns the marks of an item as it is shown. The lists in it give none.
func marksOf(place string, value any) (marks []mark) {
	switch value := value.(type) {
	case string, json.Number:
		if value != Placeholder {
			return []mark{{place, lookOf(value).sum}}
		}
	case map[string]any:
		for key, member := range value {
			marks = append(marks, marksOf(digest(place+key), member)...)
		}
	}
	return marks
}

// outline is view without the content of lists.
func (p *part) outline() any {
	if p.secret || jsondoc.IsList(p.value) {
		return nil
	}
	return p.compose(p.shown, (*part).outline)
}
