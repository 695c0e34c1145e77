package schema

import (
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

const uniqueKeyword = "uniqueItems"

// unique replaces the library's uniqueItems, whose hash leaves out
// signs, so a list of vectors can have every pair of its items compared.
type unique struct{}

func replaceUnique(part *jsonschema.Schema) {
	if part.UniqueItems {
		if part.Extensions == nil {
			part.Extensions = map[string]jsonschema.ExtSchema{}
		}
		part.UniqueItems, part.Extensions[uniqueKeyword] = false, unique{}
	}
}

func (unique) Validate(ctx jsonschema.ValidationContext, value any) error {
	items, _ := value.([]any)
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		key := jsondoc.Key(item)
		if seen[key] {
			return ctx.Error(uniqueKeyword, "an item is there twice")
		}
		seen[key] = true
	}
	return nil
}
