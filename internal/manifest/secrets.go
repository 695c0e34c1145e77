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
			switch value := value.(type) {
			case string:
				hidden = append(hidden, value)
			case json.Number:
				hidden = append(hidden, value.String())
			}
		})
		return edit.Placeholder, true
	})
	return redacted, hidden
}

// Conceal returns a redacted config of another version without what m calls secret.
func (m *Manifest) Conceal(shown json.RawMessage) json.RawMessage {
	value, err := jsondoc.Decode(shown)
	if err != nil || m.configSchema == nil {
		return shown
	}
	secrets := schema.Secrets{}
	m.configSchema.MarkSecrets(value, secrets)
	redacted, _ := hideSecrets(value, secrets)
	return jsondoc.Encode(redacted)
}
