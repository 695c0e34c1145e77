package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// CheckCase returns an error for a key in valid JSON that differs only in case
// from a property at its place. To the schema and to guards it is another member,
// but many decoders, Go's among them, take it for that property.
func (s *Schema) CheckCase(text []byte) error {
	o, _ := s.nameCheckers.Get().(*nameChecker)
	if o == nil {
		o = &nameChecker{cache: nameRulesCache{}}
		o.root = o.cache.of(parts{s.root})
	}
	defer s.nameCheckers.Put(o)
	return o.cache.walk(&cursor{text: text}, o.root, func(*nameRules, int, int) {})
}

// A nameChecker keeps the rules that one check has made for the next.
type nameChecker struct {
	cache nameRulesCache
	root  *nameRules
}

// Redact returns text with placeholder for each value that any branch of the
// schema, which may be nil, calls writeOnly. It decodes nothing. Text that is not
// JSON, or that fails [Schema.CheckCase], is replaced as a whole.
func (s *Schema) Redact(text, placeholder []byte) (redacted []byte) {
	if !s.HasSecrets() {
		return text
	}
	if !wire.Valid(text) {
		return placeholder
	}
	var spans [][2]int
	cache := nameRulesCache{}
	err := cache.walk(&cursor{text: text}, cache.of(parts{s.root}), func(at *nameRules, start, end int) {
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
}

// nameRulesCache makes the rules for each set of parts once, by their locations.
type nameRulesCache map[string]*nameRules

func (known nameRulesCache) of(direct parts) *nameRules {
	if len(direct) == 0 {
		return nil
	}
	applying, key := direct.with(maybeApplied), ""
	for _, part := range applying {
		key += part.Location + " "
	}
	if known[key] != nil {
		return known[key]
	}
	made := &nameRules{applying: applying, folded: map[string]string{}, members: map[string]*nameRules{}}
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

// walk passes one value. It visits each that has rules, the inner ones first.
func (known nameRulesCache) walk(c *cursor, at *nameRules, visit func(at *nameRules, start, end int)) error {
	opening := c.peek()
	if start := c.at; at != nil {
		defer func() { visit(at, start, c.at) }()
	}
	if opening != '{' && opening != '[' {
		c.scalar()
		return nil
	}
	for c.at++; c.more(); {
		var inner *nameRules
		if opening == '{' {
			if key := c.scalar(); at != nil {
				var err error
				if inner, err = known.member(at, unquote(key)); err != nil {
					return err
				}
			}
		} else if at != nil {
			inner = at.others()
		}
		if err := known.walk(c, inner, visit); err != nil {
			return err
		}
	}
	return nil
}

func (known nameRulesCache) member(of *nameRules, name string) (*nameRules, error) {
	if inner, met := of.members[name]; met {
		return inner, nil
	}
	meant, alike := of.folded[withoutCase(name)]
	if !alike {
		return of.others(), nil
	}
	if !slices.ContainsFunc(of.applying, func(part *jsonschema.Schema) bool { return part.Properties[name] != nil }) {
		return nil, fmt.Errorf("the key %s differs only in case from %s; write that", jsondoc.Describe(name), jsondoc.Describe(meant))
	}
	of.members[name] = known.of(of.applying.member(name))
	return of.members[name], nil
}

// withoutCase goes by way of upper case, which also folds "ſ" to "s".
func withoutCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }
