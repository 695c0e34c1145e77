package manifest

import (
	"encoding/json"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// MaskArgs returns arguments that have passed [Tool.CheckArgs], with
// "[redacted]" for each value that the schema calls writeOnly.
func (t *Tool) MaskArgs(args json.RawMessage) json.RawMessage {
	if t.parameters == nil || !t.parameters.HasSecrets() { // decoding takes many times their size
		return args
	}
	value, _ := jsondoc.Decode(args)
	secrets := schema.Secrets{}
	if t.parameters.MarkSecrets(value, secrets); len(secrets) == 0 {
		return args
	}
	masked, _ := hideSecrets(value, secrets)
	return jsondoc.Encode(masked)
}
