package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// CheckCase returns an error for a key in valid JSON that differs only in case
// from a property at its place. To the schema and to guards it is another member,
// but many decoders, Go's among them, take it for that property.
func (s *Schema) CheckCase(text []byte) error {
	return s.walkNames(text, func(*nameRules, int, int) {})
}

// Redact returns text with placeholder for each value that any branch of the
// schema, which may be nil, calls writeOnly. It decodes nothing. Text that is not
// JSON, or that fails [Schema.CheckCase], is replaced as a whole.
func (s *Schema) Redact(text, placeholder []byte) (redacted []byte) {
	if !s.HasSecrets() {
		return text
	}
	if !jsonscan.Valid(text) {
		return placeholder
	}
	var spans [][2]int
	err := s.walkNames(text, func(at *nameRules, start, end int) {
		if slices.ContainsFunc(at.applying, func(part *jsonschema.Schema) bool { return s.writeOnly[part] }) {
			for len(spans) > 0 && spans[len(spans)-1][0] > start { // those inside it
				spans = spans[:len(spans)-1]
			}
			spans = append(spans, [2]int{start, end})
		}
	})
	if err != nil {
		return placeholder
	}
	copied := 0
	for _, span := range spans {
		redacted, copied = append(append(redacted, text[copied:span[0]]...), placeholder...), span[1]
	}
	return append(redacted, text[copied:]...)
}

// nameRules are what the parts for one value say of the names in it. They are nil if no part applies.
type nameRules struct {
	applying parts
	folded   map[string]string     // each property, by its name without case
	members  map[string]*nameRules // by property, filled as they are met
	others   func() *nameRules     // of all other members, and of items
	cache    nameRulesCache
}

// nameRulesCache makes the rules for each set of parts once, by their locations.
type nameRulesCache map[string]*nameRules

func (known nameRulesCache) of(direct parts) *nameRules {
	if len(direct) == 0 {
		return nil
	}
	applying := direct.with(maybeApplied)
	key := applying.key()
	if known[key] != nil {
		return known[key]
	}
	made := &nameRules{applying: applying, folded: map[string]string{}, members: map[string]*nameRules{}, cache: known}
	var others parts
	for _, part := range applying {
		for _, name := range slices.Sorted(maps.Keys(part.Properties)) {
			made.folded[withoutCase(name)] = name
		}
		others = slices.Concat(others, valuesOf(part.PatternProperties),
			gather(part.AdditionalProperties, part.Items, part.AdditionalItems, part.PrefixItems, part.Items2020),
			gather(part.Contains, part.UnevaluatedItems, part.UnevaluatedProperties))
	}
	made.others = sync.OnceValue(func() *nameRules { return known.of(others) })
	known[key] = made
	return made
}

// walkNames goes through valid JSON, up to the first key in the wrong case. It
// visits each value that has rules, the inner ones first.
func (s *Schema) walkNames(text []byte, visit func(at *nameRules, start, end int)) (err error) {
	root, _ := s.nameRules.Get().(*nameRules)
	if root == nil {
		root = nameRulesCache{}.of(parts{s.root})
	}
	defer s.nameRules.Put(root)
	var pass func(at *nameRules, start int) (end int)
	pass = func(at *nameRules, start int) (end int) {
		if at == nil || err != nil {
			return jsonscan.End(text, start)
		}
		if jsonscan.IsContainer(text[start:]) {
			end = jsonscan.Walk(text, start, func(key []byte, i int) int {
				var inner *nameRules
				if key == nil {
					inner = at.others()
				} else if err == nil {
					inner, err = at.member(jsonscan.Unquote(key))
				}
				return pass(inner, i)
			})
		} else {
			end = jsonscan.End(text, start)
		}
		visit(at, start, end)
		return end
	}
	pass(root, jsonscan.SkipSpace(text, 0))
	return err
}

func (n *nameRules) member(name string) (*nameRules, error) {
	if inner, met := n.members[name]; met {
		return inner, nil
	}
	meant, alike := n.folded[withoutCase(name)]
	if !alike {
		return n.others(), nil
	}
	if !slices.ContainsFunc(n.applying, func(part *jsonschema.Schema) bool { return part.Properties[name] != nil }) {
		return nil, fmt.Errorf("the key %s differs only in case from %s; write that", jsondoc.Describe(name), jsondoc.Describe(meant))
	}
	n.members[name] = n.cache.of(n.applying.member(name))
	return n.members[name], nil
}

// withoutCase goes by way of upper case, which also folds "ſ" to "s".
func withoutCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }
