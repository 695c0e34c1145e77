package manifest

import _ "embed" // for manifest.schema.json

//go:embed manifest.schema.json
var manifestSchema string

// Schema returns a JSON Schema of manifest.json, for completion in editors. It
// knows the fields and their types; [Read] also checks files, ranges and schemas.
func Schema() []byte { return []byte(manifestSchema) }
