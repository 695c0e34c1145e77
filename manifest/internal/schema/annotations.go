package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/manifest/internal/jsondoc"
)

// Complete returns a copy of value in which missing members have their
// defaults, and integers are spelled as integers (600 for 6e2 or 600.0).
// A nil schema changes nothing.
func (s *Schema) Complete(value any) (any, error) {
	if s == nil {
		return value, nil
	}
	c := completion{schema: s}
	value = c.complete(parts{s.root}, value, 0)
	return value, c.err
}

type completion struct {
	schema *Schema
	added  int // bytes of defaults
	err    error
}

func (c *completion) complete(applying parts, value any, depth int) any {
	if depth > jsondoc.MaxDepth || c.added > jsondoc.MaxSize {
		c.err = fmt.Errorf("the schema's defaults go past the limit of 1 MiB or %d levels; does one contain itself?", jsondoc.MaxDepth)
	}
	if c.err != nil {
		return nil
	}
	applying = applying.with(certain)
	switch value := value.(type) {
	case map[string]any:
		object := maps.Clone(value)
		c.addDefaults(applying, object)
		for name, member := range object {
			object[name] = c.complete(applying.member(name), member, depth+1)
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = c.complete(applying.item(i), item, depth+1)
		}
		return list
	case json.Number:
		if slices.ContainsFunc(applying, func(s *jsonschema.Schema) bool { return slices.Contains(s.Types, "integer") }) {
			if exact, ok := new(big.Rat).SetString(string(value)); ok && exact.IsInt() {
				return json.Number(exact.RatString())
			}
		}
	}
	return value
}

func (c *completion) addDefaults(applying parts, object map[string]any) {
	for _, s := range applying {
		for name, property := range s.Properties {
			if _, set := object[name]; set {
				continue
			}
			for _, part := range (parts{property}).with(certain) {
				if fallback := c.schema.written[part].Find("default"); fallback != nil {
					object[name] = fallback.Value
					c.added += len(name) + len(fallback.JSON())
					break
				}
			}
		}
	}
}

// Secrets is a set of secret places in a value, by JSON Pointer.
type Secrets map[string]bool

// Covers reports whether path is at or inside a secret.
func (s Secrets) Covers(path jsondoc.Path) bool {
	for length := range len(path) + 1 {
		if s[path[:length].Pointer()] {
			return true
		}
	}
	return false
}

// Touches reports whether path is at, inside or around a secret.
func (s Secrets) Touches(path jsondoc.Path) bool {
	inside := path.Pointer() + "/"
	for pointer := range s {
		if strings.HasPrefix(pointer, inside) {
			return true
		}
	}
	return s.Covers(path)
}

// MarkSecrets adds the places in value that the schema calls writeOnly. It errs
// on the safe side: a mark counts in any branch, whether or not that matches.
func (s *Schema) MarkSecrets(value any, secrets Secrets) {
	s.markSecrets(parts{s.root}, value, nil, secrets)
}

func (s *Schema) markSecrets(applying parts, value any, path jsondoc.Path, secrets Secrets) {
	if applying = applying.with(possible); len(applying) == 0 {
		return
	}
	for _, part := range applying {
		if mark := s.written[part].Find("writeOnly"); mark != nil && mark.Value == true {
			secrets[path.Pointer()] = true
			return
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			inner := applying.member(name)
			if len(inner) == 0 {
				inner = applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.UnevaluatedProperties })
			}
			s.markSecrets(inner, member, path.To(name), secrets)
		}
	case []any:
		contained := applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.Contains })
		for i, item := range value {
			inner := applying.item(i)
			if len(inner) == 0 {
				inner = applying.each(func(s *jsonschema.Schema) *jsonschema.Schema { return s.UnevaluatedItems })
			}
			s.markSecrets(append(inner, contained...), item, path.To(strconv.Itoa(i)), secrets)
		}
	}
}
