package manifest

import (
	"encoding/json"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest/internal/schema"
)

// Has reports whether the plugin has the server's tool of that name, by OnlyTools.
func (s *MCP) Has(tool string) bool { return s.OnlyTools == nil || slices.Contains(s.OnlyTools, tool) }

// SetServerParameters takes the schema that an MCP server lists for the tool.
// Arguments are converted for it, and it becomes Parameters unless the tool has
// some. What servers apply in their own ways, such as "format" and "pattern", is
// left to the server, as is all of a schema that does not compile.
func (t *Tool) SetServerParameters(listed json.RawMessage) {
	t.ofServer, t.listed = true, compileForServer(listed)
	if t.Parameters == nil {
		t.Parameters, t.parameters = listed, t.listed
	}
}

// SetServerReadOnly takes a server's readOnlyHint, unless the manifest has "read_only".
func (t *Tool) SetServerReadOnly(hint bool) {
	if !slices.Contains(t.given, "read_only") {
		t.ReadOnly = hint
	}
}

func compileForServer(listed json.RawMessage) *schema.Schema {
	r := newReader("", "", "")
	r.schemas.ForServer = true
	_, compiled := r.schema(r.accept(jsondoc.Parse(listed)))
	return compiled
}

// ConvertArgs returns the arguments of a call as an MCP server's tool would read
// them: where a value does not fit the schema, "3" may become 3, "true" true, and
// JSON text a list or an object. Arguments that fit are returned as they are, and
// so are those of any other kind of tool.
func (t *Tool) ConvertArgs(args json.RawMessage) json.RawMessage {
	if !t.ofServer {
		return args
	}
	for _, rules := range slices.Compact([]*schema.Schema{t.listed, t.parameters}) {
		if rules != nil && rules.CheckArgs(args) != nil {
			args = rules.Convert(args)
		}
	}
	return args
}

// ParseTextArgs returns another way in which an MCP server may read arguments that
// fit, or nil. Where its schema allows both text and what the text spells in JSON,
// the Python SDK parses an argument that other servers leave alone. The error is
// for text that only Python can parse.
func (t *Tool) ParseTextArgs(args json.RawMessage) (json.RawMessage, error) {
	if t.listed == nil {
		return nil, nil
	}
	return t.listed.ParseText(args)
}
