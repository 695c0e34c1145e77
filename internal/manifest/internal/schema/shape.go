package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// CheckCase returns an error for a key in valid JSON that differs only in case
// from a property at its place. To the schema and to guards it is another member,
// but many decoders, Go's among them, take it for that property.
func (s *Schema) CheckCase(text []byte) error {
	o, _ := s.outlines.Get().(*outline)
	if o == nil {
		o = &outline{shapes: shapes{}}
		o.root = o.shapes.of(parts{s.root})
	}
	defer s.outlines.Put(o)
	return o.shapes.walk(&cursor{text: text}, o.root, func(*shape, int, int) {})
}

// An outline keeps the shapes that one check has made for the next.
type outline struct {
	shapes shapes
	root   *shape
}

// Mask returns text that has passed [Schema.CheckCase], with mask in the place of
// each value that any branch of the schema calls writeOnly. It decodes nothing.
func (s *Schema) Mask(text, mask []byte) (masked []byte) {
	if len(s.writeOnly) == 0 {
		return text
	}
	var spans [][2]int
	shapes := shapes{}
	err := shapes.walk(&cursor{text: text}, shapes.of(parts{s.root}), func(at *shape, start, end int) {
		if slices.ContainsFunc(at.applying, func(part *jsonschema.Schema) bool { return s.writeOnly[part] }) {
			for len(spans) > 0 && spans[len(spans)-1][0] > start { // those inside it
				spans = spans[:len(spans)-1]
			}
			spans = append(spans, [2]int{start, end})
		}
	})
	if err != nil {
		return mask
	}
	copied := 0
	for _, span := range spans {
		masked, copied = append(append(masked, text[copied:span[0]]...), mask...), span[1]
	}
	return append(masked, text[copied:]...)
}

// A shape is what the schemas of one place say of the names there. It is nil if there are none.
type shape struct {
	applying parts
	folded   map[string]string // each property, by its name without case
	members  map[string]*shape // by property, filled as they are met
	others   func() *shape     // of all other members, and of items
}

// shapes makes each shape once, by the locations of its schemas.
type shapes map[string]*shape

func (known shapes) of(direct parts) *shape {
	if len(direct) == 0 {
		return nil
	}
	applying, key := direct.with(possible), ""
	for _, part := range applying {
		key += part.Location + " "
	}
	if known[key] != nil {
		return known[key]
	}
	made := &shape{applying: applying, folded: map[string]string{}, members: map[string]*shape{}}
	var others parts
	for _, part := range applying {
		for _, name := range slices.Sorted(maps.Keys(part.Properties)) {
			made.folded[withoutCase(name)] = name
		}
		others = slices.Concat(others, valuesOf(part.PatternProperties),
			gather(part.AdditionalProperties, part.Items, part.AdditionalItems, part.PrefixItems, part.Items2020),
			gather(part.Contains, part.UnevaluatedItems, part.UnevaluatedProperties))
	}
	made.others = sync.OnceValue(func() *shape { return known.of(others) })
	known[key] = made
	return made
}

// walk passes one value. It visits each that has a shape, the inner ones first.
func (known shapes) walk(c *cursor, at *shape, visit func(at *shape, start, end int)) error {
	opening := c.peek()
	if start := c.at; at != nil {
		defer func() { visit(at, start, c.at) }()
	}
	if opening != '{' && opening != '[' {
		c.scalar()
		return nil
	}
	for c.at++; c.more(); {
		var inner *shape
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

func (known shapes) member(of *shape, name string) (*shape, error) {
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
