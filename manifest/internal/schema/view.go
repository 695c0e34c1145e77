package schema

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// A view sums up what a schema checks of the values at one place in a document,
// and so what a sample must keep.
type view struct {
	direct   parts // those that the list or object around the value may apply to it
	applying parts // these, and all that they may apply in turn
	// whole says that the value is compared with others, or meets parts that only
	// the validator can find. Nothing inside it may be left out.
	whole bool

	scalarRules

	tuple        int   // how many items have a schema of their own
	countsItems  bool  // each item counts, even if another is like it
	lengths      []int // where a list's length begins to pass or fail
	countsFields bool
	named        map[string]bool // the members that are mentioned by name
	patterns     []*regexp.Regexp
	names        parts // for the name of each member

	items   map[int]*view    // by index, up to tuple
	members map[string]*view // by "=" and the name, or by which patterns match it
	scalars map[class]string // the results for scalars, by class
}

// ignoresValue reports whether every value is the same to the schema.
func (v *view) ignoresValue() bool { return len(v.applying) == 0 && !v.whole }

// views holds one view for each set of parts, so that a recursive schema has few.
type views map[string]*view

func (vs views) of(direct parts, whole bool) *view {
	var key strings.Builder
	for _, part := range direct {
		key.WriteString(part.Location + " ")
	}
	if whole {
		key.WriteString("whole")
	}
	if vs[key.String()] == nil {
		vs[key.String()] = newView(direct, whole)
	}
	return vs[key.String()]
}

func newView(direct parts, whole bool) *view {
	v := &view{
		direct: direct, whole: whole,
		applying: direct.with(func(s *jsonschema.Schema) parts { return append(maybeApplied(s), gather(s.Not)...) }),
		named:    map[string]bool{}, items: map[int]*view{}, members: map[string]*view{}, scalars: map[class]string{},
	}
	for _, s := range v.applying {
		v.whole = v.whole || s.DynamicRef != nil || s.RecursiveRef != nil || s.Extensions[uniqueKeyword] != nil ||
			slices.ContainsFunc(s.Enum, jsondoc.IsContainer) || slices.ContainsFunc(s.Constant, jsondoc.IsContainer)
		v.scalarRules.add(s)
		v.addListRules(s)
		v.addObjectRules(s)
	}
	if v.whole {
		v.readsStrings, v.readsNumbers = true, true
	}
	return v
}

func (v *view) addListRules(s *jsonschema.Schema) {
	older, _ := s.Items.([]*jsonschema.Schema)
	v.tuple = max(v.tuple, len(s.PrefixItems), len(older))
	v.countsItems = v.countsItems || s.Contains != nil && (s.MinContains > 1 || s.MaxContains >= 0)
	v.lengths = append(v.lengths, s.MinItems, s.MaxItems+1)
}

func (v *view) addObjectRules(s *jsonschema.Schema) {
	v.countsFields = v.countsFields || s.MinProperties > 1 || s.MaxProperties >= 0 || s.RegexProperties
	v.patterns = slices.AppendSeq(v.patterns, maps.Keys(s.PatternProperties))
	v.names = append(v.names, gather(s.PropertyNames)...)

	named := slices.AppendSeq(slices.Clone(s.Required), maps.Keys(s.Properties))
	named = slices.AppendSeq(named, maps.Keys(s.DependentSchemas))
	for name, needed := range s.DependentRequired {
		named = append(append(named, name), needed...)
	}
	for name, dependency := range s.Dependencies {
		needed, _ := dependency.([]string)
		named = append(append(named, name), needed...)
	}
	for _, name := range named {
		v.named[name] = true
	}
}

// item returns the view of one item of a list.
func (vs views) item(list *view, i int) *view {
	i = min(i, list.tuple)
	if list.items[i] == nil {
		direct := list.applying.item(i)
		for _, s := range list.applying {
			direct = append(direct, gather(s.Contains, s.UnevaluatedItems)...)
		}
		list.items[i] = vs.of(direct, list.whole)
	}
	return list.items[i]
}

// member returns the view of one member of an object, and a text that is the
// same for all names that lead to the same parts.
func (vs views) member(object *view, name string) (_ *view, route string) {
	if object.named[name] {
		route = "=" + name
	} else {
		route = passBits(object.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
	}
	if object.members[route] == nil {
		rest := object.applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.UnevaluatedProperties })
		object.members[route] = vs.of(append(object.applying.member(name), rest...), object.whole)
	}
	return object.members[route], route
}

// passBits returns one byte for each test, which is 1 if it passes.
func passBits[T any](tests []T, passes func(T) bool) string {
	bits := make([]byte, len(tests))
	for i, test := range tests {
		if passes(test) {
			bits[i] = 1
		}
	}
	return string(bits)
}
