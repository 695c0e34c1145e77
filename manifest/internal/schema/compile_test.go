package schema

import (
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// Other goroutines validate against the library's metaschemas, with no lock.
func TestCompileLeavesTheSharedMetaschemasAlone(t *testing.T) {
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft4, jsonschema.Draft6, jsonschema.Draft7, jsonschema.Draft2019, jsonschema.Draft2020} {
		meta := &Schema{root: jsonschema.MustCompile(draft.URL())}
		meta.measure()
		before := map[string]bool{}
		for location, part := range meta.parts {
			before[location] = part.UniqueItems
		}
		schema := compileText(t, []byte(`{"$ref": "`+draft.URL()+`"}`))
		for location, part := range meta.parts {
			if part.UniqueItems != before[location] {
				t.Errorf("compiling a schema changed %s", location)
			}
		}
		if faults := schema.CheckArgs([]byte(`{"required": ["a", "a"]}`)); len(faults) != 1 {
			t.Errorf("%s: got %v for a name that is required twice", draft.URL(), faults)
		}
	}
}
