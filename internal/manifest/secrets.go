package manifest

import (
	"encoding/json"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/edit"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// hideSecrets returns value without its secrets, and the strings and numbers in them.
func hideSecrets(value any, secrets schema.Secrets) (redacted any, hidden []string) {
	if len(secrets) == 0 {
		return value, nil
	}
	redacted = jsondoc.Rewrite(value, func(path jsondoc.Path, value any) (any, bool) {
		if !secrets[path.Pointer()] {
			return nil, false
		}
		jsondoc.Walk(value, func(_ jsondoc.Path, value any) {
			if text, ok := textOf(value); ok {
				hidden = append(hidden, text)
			}
		})
		return edit.Placeholder, true
	})
	return redacted, hidden
}

func textOf(value any) (string, bool) {
	if number, ok := value.(json.Number); ok {
		return number.String(), true
	}
	text, ok := value.(string)
	return text, ok
}
