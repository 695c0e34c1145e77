package manifest

import (
	"encoding/json"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
)

// MaskArgs returns arguments that have passed [Tool.CheckArgs], with
// "[redacted]" for each value that the schema calls writeOnly.
func (t *Tool) MaskArgs(args json.RawMessage) json.RawMessage {
	if t.parameters == nil {
		return args
	}
	return t.parameters.Mask(args, jsondoc.Encode(redact.Placeholder))
}
