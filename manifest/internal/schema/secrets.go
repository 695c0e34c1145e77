package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// HasSecrets reports whether s, which may be nil, calls anything writeOnly.
func (s *Schema) HasSecrets() bool { return s != nil && len(s.writeOnly) > 0 }

// MarkSecrets adds the places in value that the schema calls writeOnly. It errs
// on the safe side: a mark counts in any branch, whether or not that matches.
// If it runs out of steps, the whole value is secret. A nil schema marks nothing.
func (s *Schema) MarkSecrets(value any, secrets jsondoc.PathSet) {
	if s.HasSecrets() {
		steps, _ := allowedSteps(value) // Check reports what is past the limits
		(&secretFinder{s, secrets, steps}).mark(parts{s.root}, value, nil)
	}
}

type secretFinder struct {
	schema  *Schema
	secrets jsondoc.PathSet
	steps   int // left
}

func (m *secretFinder) mark(applying parts, value any, path jsondoc.Path) {
	if len(applying) == 0 {
		return
	}
	if m.steps < 0 {
		m.secrets[""] = true
		return
	}
	applying = applying.with(maybeApplied)
	m.steps -= len(applying)
	if slices.ContainsFunc(applying, func(part *jsonschema.Schema) bool { return m.schema.writeOnly[part] }) {
		m.secrets[path.Pointer()] = true
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			inner := applying.member(name)
			if len(inner) == 0 {
				inner = applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.UnevaluatedProperties })
			}
			m.mark(inner, member, path.To(name))
		}
	case []any:
		contained := applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.Contains })
		for i, item := range value {
			inner := applying.item(i)
			if len(inner) == 0 {
				inner = applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.UnevaluatedItems })
			}
			m.mark(append(inner, contained...), item, path.To(strconv.Itoa(i)))
		}
	}
}

// anchors sums up the places that a dynamic reference may lead to.
type anchors struct {
	count     map[string]int // by name, which is "" for a $recursiveAnchor
	writeOnly bool           // the documents have a secret somewhere
}

func (a *anchors) add(node *jsondoc.Node) {
	switch name, isText := node.Value.(string); {
	case node.Key == "$dynamicAnchor" && isText:
		a.count[name]++
	case node.Key == "$recursiveAnchor" && node.Value == true:
		a.count[""]++
	case node.Key == "writeOnly" && node.Value == true:
		a.writeOnly = true
	}
	for _, child := range node.Children {
		a.add(child)
	}
}

// mayBeSecret reports whether a schema has a dynamic reference with several targets,
// of which one may be writeOnly. Only the validator knows which of them applies.
func (a *anchors) mayBeSecret(schema *jsondoc.Node) bool {
	for _, keyword := range [...]string{"$dynamicRef", "$recursiveRef"} {
		if ref := schema.Find(keyword); ref != nil && a.writeOnly {
			address, _ := ref.Value.(string)
			if _, name, _ := strings.Cut(address, "#"); a.count[name] > 1 {
				return true
			}
		}
	}
	return false
}
