package schema

import (
	"bytes"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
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
	key := direct.key() + strconv.FormatBool(whole)
	if vs[key] == nil {
		vs[key] = newView(direct, whole)
	}
	return vs[key]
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

// Short scalars are many to a megabyte, but few are different.
const maxClassBytes = 8

// A class is a set of scalars that some parts cannot tell apart, so that only
// one of them need be validated. The zero class says that none is known.
type class struct {
	text    [maxClassBytes]byte // a short scalar, or the first byte of a string
	band    int                 // from 1: between which of the bounds a number lies
	integer bool
}

// scalarRules are what parts ask of a scalar beyond its type.
type scalarRules struct {
	readsStrings, readsNumbers bool
	integers                   bool
	bounds                     []float64 // sorted
}

func (r *scalarRules) add(s *jsonschema.Schema) {
	compares := s.Enum != nil || s.Constant != nil
	r.readsStrings = r.readsStrings || compares || s.Format != "" || s.Pattern != nil ||
		s.MinLength >= 0 || s.MaxLength >= 0 || s.ContentEncoding != "" || s.ContentMediaType != ""
	r.readsNumbers = r.readsNumbers || compares || s.MultipleOf != nil
	r.integers = r.integers || slices.Contains(s.Types, "integer")
	for _, bound := range []*big.Rat{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum} {
		if bound != nil {
			nearest, _ := bound.Float64()
			at, _ := slices.BinarySearch(r.bounds, nearest)
			r.bounds = slices.Insert(r.bounds, at, nearest)
		}
	}
}

func (r *scalarRules) classOf(scalar []byte) (c class) {
	if jsonscan.IsNumber(scalar) && !r.readsNumbers {
		c = r.classOfNumber(scalar)
	} else if scalar[0] == '"' && !r.readsStrings {
		c.text[0] = '"'
	}
	if c == (class{}) && len(scalar) <= maxClassBytes {
		copy(c.text[:], scalar)
	}
	return c
}

// classOfNumber trusts a float64 only where rounding cannot have misled it: two
// numbers that round apart are in that order, and an integer rounds to one.
func (r *scalarRules) classOfNumber(number []byte) class {
	integer := r.integers && !bytes.ContainsAny(number, ".eE")
	if len(r.bounds) == 0 && integer == r.integers {
		return class{band: 1, integer: integer}
	}
	nearest, _ := strconv.ParseFloat(string(number), 64) // infinite, if it is out of range
	band, onBound := slices.BinarySearch(r.bounds, nearest)
	if onBound || integer != r.integers && nearest == math.Trunc(nearest) {
		return class{}
	}
	return class{band: band + 1, integer: integer}
}
