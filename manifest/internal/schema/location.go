package schema

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// pathOf returns where in value a keyword failed. The library leaves empty
// names out of its paths, so they are put back by the depth of the keyword.
func pathOf(failure *jsonschema.ValidationError, keyword string, value any) jsondoc.Path {
	path := parsePointer(failure.InstanceLocation)
	keywordPath := failure.KeywordLocation
	if keyword != "" {
		keywordPath = strings.TrimSuffix(keywordPath, "/"+keyword)
	}
	if whole, ok := withEmptyNames(value, path, depthOf(keywordPath)-len(path)); ok {
		return whole
	}
	return path
}

// depthOf counts the keywords in a keyword location that lead into an object or a list.
func depthOf(keywordPath string) (depth int) {
	keywords := strings.Split(keywordPath, "/")
	for i := 0; i < len(keywords); i++ {
		switch keywords[i] {
		case "properties", "patternProperties":
			depth++
			i++ // a name follows
		case "dependentSchemas", "dependencies":
			i++
		case "additionalProperties", "unevaluatedProperties", "propertyNames",
			"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains":
			depth++
		}
	}
	return depth
}

// withEmptyNames finds a way through value that is path with so many "" added.
func withEmptyNames(value any, path jsondoc.Path, missing int) (jsondoc.Path, bool) {
	if missing <= 0 {
		_, ok := jsondoc.Lookup(value, path)
		return path, ok
	}
	if inner, ok := jsondoc.Lookup(value, jsondoc.Path{""}); ok {
		if rest, ok := withEmptyNames(inner, path, missing-1); ok {
			return slices.Concat(jsondoc.Path{""}, rest), true
		}
	}
	if len(path) > 0 {
		inner, _ := jsondoc.Lookup(value, path[:1])
		if rest, ok := withEmptyNames(inner, path[1:], missing); ok {
			return slices.Concat(path[:1], rest), true
		}
	}
	return nil, false
}
