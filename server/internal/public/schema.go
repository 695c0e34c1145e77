package public

import (
	"encoding/json"

	"github.com/plughost/plughost/internal/jsondoc"
)

// parameters returns a schema of arguments whole, unless it has a secret.
func parameters(schema json.RawMessage) json.RawMessage {
	decoded, _ := jsondoc.Decode(schema) // the host has checked it, if there is one
	secret := false
	jsondoc.Walk(decoded, func(_ jsondoc.Path, value any) {
		part, _ := value.(map[string]any)
		secret = secret || part["writeOnly"] == true
	})
	if secret {
		return outline(schema)
	}
	return schema
}

// outline returns a schema without the keywords that hold values. They all go,
// since a secret's default may also stand in a parent's, or behind a $ref.
func outline(schema json.RawMessage) json.RawMessage {
	decoded, err := jsondoc.Decode(schema)
	if err != nil {
		return nil
	}
	return jsondoc.Encode(outlineOf(decoded))
}

// outlineOf takes a schema, or a list of them.
func outlineOf(schema any) any {
	switch schema := schema.(type) {
	case []any:
		for i, item := range schema {
			schema[i] = outlineOf(item)
		}
	case map[string]any:
		for keyword, value := range schema {
			switch keyword {
			case "$schema", "$id", "$ref", "$anchor", "title", "description", "type", "format", "required", "writeOnly", "readOnly", "deprecated",
				"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
				"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties":
			case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf":
				schema[keyword] = outlineOf(value)
			case "properties", "patternProperties", "$defs", "definitions":
				named, _ := value.(map[string]any)
				for name, part := range named {
					named[name] = outlineOf(part)
				}
			default:
				delete(schema, keyword)
			}
		}
	}
	return schema
}
