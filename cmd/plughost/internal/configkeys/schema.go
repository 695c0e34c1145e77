package configkeys

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
)

// Config is a plugin's schema and its config as the host shows it. Either may be nil.
// It only guides the reading of a value: the host does the checking.
type Config struct{ Schema, Shown any }

type schema = map[string]any

// schemasAt returns the parts of the schema that may apply at path.
func (c Config) schemasAt(path jsondoc.Path) []schema {
	applying := c.expand([]any{c.Schema})
	for _, key := range path {
		var inner []any
		for _, s := range applying {
			inner = append(inner, childSchemas(s, key)...)
		}
		applying = c.expand(inner)
	}
	return applying
}

func childSchemas(s schema, key string) (found []any) {
	if property, ok := jsondoc.Lookup(s, jsondoc.Path{"properties", key}); ok {
		return []any{property}
	}
	if _, err := strconv.Atoi(key); err == nil || key == "-" {
		for _, tuple := range []string{"prefixItems", "items"} {
			if item, ok := jsondoc.Lookup(s, jsondoc.Path{tuple, key}); ok {
				return []any{item}
			}
		}
		found = append(found, s["items"])
	}
	patterns, _ := s["patternProperties"].(schema)
	for pattern, property := range patterns {
		if matches, _ := regexp.MatchString(pattern, key); matches {
			return append(found, property)
		}
	}
	return append(found, s["additionalProperties"])
}

// expand adds what schemas refer to in the same file, and their branches.
func (c Config) expand(queue []any) (all []schema) {
	followed := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		s, ok := queue[0].(schema)
		if !ok {
			continue
		}
		all = append(all, s)
		if ref, _ := s["$ref"].(string); strings.HasPrefix(ref+"/", "#/") && !followed[ref] {
			followed[ref] = true
			pointer, _ := url.PathUnescape(ref[1:])
			target, _ := jsondoc.Lookup(c.Schema, jsondoc.ParsePointer(pointer))
			queue = append(queue, target)
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			queue = append(queue, listOf(s[keyword])...)
		}
	}
	return all
}

func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// types returns the JSON types that the schema names at path, or else that of the value there.
func (c Config) types(path jsondoc.Path) map[string]bool {
	types := map[string]bool{}
	for _, s := range c.schemasAt(path) {
		for _, name := range listOf(s["type"]) {
			text, _ := name.(string)
			types[strings.Replace(text, "integer", "number", 1)] = true
		}
	}
	for _, choice := range c.choices(path) {
		types[typeOf(choice)] = true
	}
	if shown, _ := jsondoc.Lookup(c.Shown, path); len(types) == 0 && shown != nil {
		types[typeOf(shown)] = true
	}
	return types
}

func (c Config) choices(path jsondoc.Path) (values []any) {
	for _, s := range c.schemasAt(path) {
		values = append(values, listOf(s["enum"])...)
		if value, ok := s["const"]; ok {
			values = append(values, value)
		}
	}
	return values
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case schema:
		return "object"
	}
	return "null"
}

// Hides reports whether the value at path is shown as a secret, or lies in one.
func (c Config) Hides(path jsondoc.Path) bool {
	for length := range len(path) + 1 {
		if shown, _ := jsondoc.Lookup(c.Shown, path[:length]); shown == redact.Placeholder {
			return true
		}
	}
	return false
}

// CompleteKey returns the keys that can complete typed. One that leads further
// ends in ".", and any other in suffix.
func (c Config) CompleteKey(typed, suffix string) (keys []string) {
	prefix := typed[:strings.LastIndex(typed, ".")+1]
	parent, _ := cutKey(prefix)
	for _, name := range c.names(parent) {
		if path, err := ParseKey(name); err != nil || len(path) > 1 {
			continue
		} else if c.names(parent.To(name)) != nil {
			keys = append(keys, prefix+name+".")
		} else {
			keys = append(keys, prefix+name+suffix)
		}
	}
	return keys
}

func (c Config) names(path jsondoc.Path) (names []string) {
	shown, _ := jsondoc.Lookup(c.Shown, path)
	objects := []any{shown}
	for _, s := range c.schemasAt(path) {
		objects = append(objects, s["properties"])
	}
	for _, object := range objects {
		members, _ := object.(schema)
		names = slices.AppendSeq(names, maps.Keys(members))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Complete returns the keys, or after a "=" the values, that can complete typed.
func (c Config) Complete(typed string) (assignments []string) {
	a, err := ParseAssignment(typed)
	if err != nil {
		return c.CompleteKey(typed, "=")
	}
	choices := c.choices(a.Path)
	if c.types(a.Path)["boolean"] {
		choices = append(choices, true, false)
	}
	for _, choice := range choices {
		text, isText := choice.(string)
		if !isText {
			text = string(jsondoc.Encode(choice))
		}
		assignments = append(assignments, a.Key+"="+text)
	}
	return assignments
}
