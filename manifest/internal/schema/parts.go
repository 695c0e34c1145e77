package schema

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// parts are schemas that apply to one value.
type parts []*jsonschema.Schema

// gather flattens fields of the library's Schema, which hold a schema, several,
// or something else.
func gather(fields ...any) (found parts) {
	for _, field := range fields {
		switch field := field.(type) {
		case *jsonschema.Schema:
			if field != nil {
				found = append(found, field)
			}
		case []*jsonschema.Schema:
			found = append(found, field...)
		}
	}
	return found
}

// valuesOf gathers the schemas of a map, in a stable order.
func valuesOf[K comparable, V any](m map[K]V) (found parts) {
	for value := range maps.Values(m) {
		found = append(found, gather(value)...)
	}
	slices.SortFunc(found, func(a, b *jsonschema.Schema) int { return cmp.Compare(a.Location, b.Location) })
	return found
}

// alwaysApplied returns the schemas that apply to a value whenever s does.
func alwaysApplied(s *jsonschema.Schema) parts {
	return gather(s.Ref, s.DynamicRef, s.RecursiveRef, s.AllOf)
}

// maybeApplied returns the schemas that may apply to a value when s does.
func maybeApplied(s *jsonschema.Schema) parts {
	return slices.Concat(alwaysApplied(s), gather(s.AnyOf, s.OneOf, s.If, s.Then, s.Else),
		valuesOf(s.DependentSchemas), valuesOf(s.Dependencies))
}

// overlapping returns the schemas inside s of which all may meet in one value.
func overlapping(s *jsonschema.Schema) parts {
	return slices.Concat(maybeApplied(s), valuesOf(s.PatternProperties),
		gather(s.Not, s.PropertyNames, s.UnevaluatedProperties, s.ContentSchema, s.Contains, s.UnevaluatedItems))
}

// disjoint returns the other schemas inside s, of which a value meets only one.
func disjoint(s *jsonschema.Schema) parts {
	return append(valuesOf(s.Properties), gather(s.AdditionalProperties, s.Items, s.AdditionalItems, s.PrefixItems, s.Items2020)...)
}

// with returns p and all that follow reaches from it, each once, nearest first.
func (p parts) with(follow func(*jsonschema.Schema) parts) (all parts) {
	seen := map[*jsonschema.Schema]bool{}
	for queue := slices.Clone(p); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			all = append(all, s)
			queue = append(queue, follow(s)...)
		}
	}
	return all
}

func (p parts) key() string {
	var key strings.Builder
	for _, part := range p {
		key.WriteString(part.Location + " ")
	}
	return key.String()
}

func (p parts) member(name string) (found parts) {
	for _, s := range p {
		own := gather(s.Properties[name])
		matching := maps.Clone(s.PatternProperties)
		maps.DeleteFunc(matching, func(pattern *regexp.Regexp, _ *jsonschema.Schema) bool { return !pattern.MatchString(name) })
		if own = append(own, valuesOf(matching)...); len(own) == 0 {
			own = gather(s.AdditionalProperties)
		}
		found = append(found, own...)
	}
	return found
}

func (p parts) item(i int) (found parts) {
	for _, s := range p {
		tuple, rest := s.PrefixItems, gather(s.Items2020, s.Items)
		if items, ok := s.Items.([]*jsonschema.Schema); ok {
			tuple, rest = items, gather(s.AdditionalItems)
		}
		if i < len(tuple) {
			rest = parts{tuple[i]}
		}
		found = append(found, rest...)
	}
	return found
}

func (p parts) each(field func(*jsonschema.Schema) *jsonschema.Schema) (found parts) {
	for _, s := range p {
		found = append(found, gather(field(s))...)
	}
	return found
}
