package manifest

import (
	"encoding/json"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest/internal/schema"
)

// ParseTools reads a list like the manifest's "tools", such as a plugin's code
// describes, with the defaults that m gives. The fields that m sets for a tool of the
// same name win. Any error is [Problems].
func (m *Manifest) ParseTools(list json.RawMessage) ([]Tool, error) {
	r := newReader("", "", "")
	r.manifest.Timeout, r.fromCode = m.Timeout, true
	tools := r.tools(r.accept(jsondoc.Parse(list)))
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	for i, tool := range tools {
		if tool.Returns != nil {
			// A library has its own idea of a format or a pattern, and a good result must not be lost to ours.
			tools[i].returns = compileForServer(tool.Returns)
		}
	}
	for _, entry := range m.Tools {
		if i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == entry.Name }); i >= 0 {
			tools[i].amend(entry)
		}
	}
	return tools, nil
}

// parameters reads a tool's schema. Where its code checks the arguments, it is compiled as a
// server's is, since such a schema says less than that code allows.
func (r *reader) parameters(tool *jsondoc.Object) (json.RawMessage, *schema.Schema) {
	if r.fromCode && r.flag(tool.Field("checks_arguments"), false) {
		warnings := r.manifest.Warnings
		r.schemas.ForServer = true
		defer func() { r.schemas.ForServer, r.manifest.Warnings = false, warnings }()
	}
	return r.bundledSchema(tool.Field("parameters"))
}

// amend takes the fields that a manifest's entry sets.
func (t *Tool) amend(entry Tool) {
	if entry.RiskDeclared && t.Confirm != nil && !*t.Confirm {
		t.Confirm = nil // or the operator's risk would have no effect
	}
	for _, field := range entry.given {
		switch field {
		case "description":
			t.Description = entry.Description
		case "parameters":
			t.Parameters, t.parameters = entry.Parameters, entry.parameters
		case "returns":
			t.Returns, t.returns = entry.Returns, entry.returns
		case "read_only":
			t.ReadOnly = entry.ReadOnly
		case "timeout":
			t.Timeout = entry.Timeout
		case "risk":
			t.Risk, t.RiskDeclared = entry.Risk, true
		case "confirm":
			t.Confirm = entry.Confirm
		case "concurrent":
			t.Concurrent = entry.Concurrent
		case "internal":
			t.Internal = entry.Internal
		}
	}
}
