package schema

import (
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/suggest"
)

// keywords lists those that switch something off when they are misspelled.
const keywords = `$ref type enum const default format pattern required writeOnly
	minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
	items prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems
	contains minContains maxContains properties patternProperties additionalProperties
	unevaluatedProperties propertyNames minProperties maxProperties
	dependencies dependentRequired dependentSchemas allOf anyOf oneOf`

// misspellings finds near misses of keywords in one part of a schema. The
// standard ignores unknown keywords, but "writeonly" would expose a secret.
func misspellings(part *jsondoc.Node) (faults []jsondoc.Fault) {
	known := strings.Fields(keywords)
	for _, member := range part.Children {
		if slices.Contains(known, member.Key) || strings.HasPrefix(member.Key, "x-") {
			continue
		}
		// Short words are close to each other by chance.
		maxEdits := min(max(len(member.Key)-5, 0), 2)
		if keyword, ok := suggest.Nearest(member.Key, known, maxEdits); ok {
			faults = append(faults, member.Fault(`unknown keyword; did you mean %q? (start your own keywords with "x-")`, keyword))
		}
	}
	return faults
}
