package manifest

import (
	"encoding/json"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// Shared returns an object with those keys of SharedConfig that config has.
// It never holds a secret.
func (m *Manifest) Shared(config *Config) json.RawMessage {
	shared := map[string]any{}
	if config != nil {
		values, _ := jsondoc.Decode(config.Redacted) // nil, and so without keys, if it is not JSON
		for _, key := range m.SharedConfig {
			if value, set := jsondoc.Lookup(values, jsondoc.Path{key}); set {
				shared[key] = value
			}
		}
	}
	return jsondoc.Encode(shared)
}

func (r *reader) sharedConfig(node *jsondoc.Node) []string {
	keys := r.words(node, `a list of the config's keys, such as ["units"]`)
	if rules := r.manifest.configSchema; rules != nil {
		sample, secrets := map[string]any{}, schema.Secrets{}
		for _, key := range keys {
			sample[key] = nil
		}
		rules.MarkSecrets(sample, secrets)
		for i, key := range keys {
			if secrets.Covers(jsondoc.Path{key}) {
				r.report(node.Children[i].Fault(`%s is "writeOnly" in the schema, and a secret cannot be shared; remove it`, jsondoc.Describe(key)))
			}
		}
	}
	return sortedSet(keys)
}
