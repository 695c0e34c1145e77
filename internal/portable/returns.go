package portable

import (
	"encoding/json"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// Returns turns a tool's "returns" into an output schema, which has to describe an object.
// If the result need not be one, wrapped is true, and it describes {"result": VALUE}.
// It is nil for a schema that says nothing, or that a client could not follow.
func Returns(schema json.RawMessage) (output json.RawMessage, wrapped bool) {
	root := objectOf(rewrite(valid(schema), 0, loosen))
	if root.drop("$schema", "$id"); len(root.keys) == 0 {
		return nil, false
	}
	if textOf(root.values["type"]) == "object" {
		return Output(root.encode()), false
	}
	moved := rewrite(root.encode(), 0, func(part *object) {
		if ref := textOf(part.values["$ref"]); ref == "#" || strings.HasPrefix(ref, "#/") {
			part.set("$ref", jsondoc.Encode("#/properties/result"+ref[1:]))
		}
	})
	return Output(json.RawMessage(`{"type":"object","properties":{"result":` + string(moved) + `},"required":["result"]}`)), true
}

// loosen takes out of one part what clients read otherwise than the host, and
// would refuse a good result for.
func loosen(part *object) {
	mend(part)
	part.drop("pattern")
	if format := textOf(part.values["format"]); format != "date" && format != "uuid" {
		part.drop("format")
	}
	if part.values["prefixItems"] != nil { // to draft 7, "items" is about these too
		part.set("items", json.RawMessage("{}"))
	}
	if branches := part.values["oneOf"]; branches != nil { // looser ones may overlap
		if part.drop("oneOf", "discriminator"); part.values["anyOf"] == nil {
			part.set("anyOf", branches)
		}
	}
}
