package loader

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/mcpclient"
	"github.com/plughost/plughost/manifest"
)

// discoveredTools returns the tools that a server's list gives the plugin.
func discoveredTools(m *manifest.Manifest, entries []mcpclient.Entry, log func(wire.LogLine)) (tools []manifest.Tool) {
	for _, entry := range entries {
		if m.MCP.Has(entry.Name) {
			tools = append(tools, discoveredTool(m, entry))
		}
	}
	named := slices.Clone(m.MCP.OnlyTools)
	for _, tool := range m.Tools {
		named = append(named, tool.Name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if !slices.ContainsFunc(entries, func(entry mcpclient.Entry) bool { return entry.Name == name }) {
			log(wire.LogLine{Level: "warn", Message: fmt.Sprintf("%s names the tool %q, which the server does not list", manifest.FileName, name)})
		}
	}
	return tools
}

// discoveredTool returns a tool as its server lists it, except for the fields that the
// manifest's tool of that name sets. A listed field of the wrong type counts as absent.
func discoveredTool(m *manifest.Manifest, entry mcpclient.Entry) manifest.Tool {
	var listed struct {
		Description string
		InputSchema json.RawMessage
		Annotations hints
	}
	_ = json.Unmarshal(entry.JSON, &listed)
	rest := jsondoc.Members(entry.JSON)
	for _, field := range []string{"name", "description", "inputSchema"} {
		delete(rest, field)
	}
	if len(listed.InputSchema) > 0 && listed.InputSchema[0] != '{' {
		listed.InputSchema = nil
	}

	tool := manifest.Tool{Name: entry.Name, Timeout: m.Timeout, Concurrent: true}
	if i := slices.IndexFunc(m.Tools, func(t manifest.Tool) bool { return t.Name == entry.Name }); i >= 0 {
		tool = m.Tools[i]
	}
	tool.Description, tool.Extra = cmp.Or(tool.Description, listed.Description), jsondoc.Encode(rest)
	tool.SetServerParameters(listed.InputSchema)
	tool.SetServerReadOnly(listed.Annotations.ReadOnlyHint == true)
	if !tool.RiskDeclared {
		tool.Risk = listed.Annotations.risk()
	}
	return tool
}

// hints are the annotations that say how a tool behaves. Each is a bool if it is given.
type hints struct{ ReadOnlyHint, DestructiveHint, IdempotentHint, OpenWorldHint any }

// risk goes by the protocol's defaults, under which a tool is destructive unless it says
// otherwise. A tool with no hint at all is spared that: most have none, and a
// confirmation for every call would teach people to say yes.
func (h hints) risk() manifest.Risk {
	isGiven := func(hint any) bool { return hint == true || hint == false }
	switch {
	case h.ReadOnlyHint == true:
		return manifest.RiskLow
	case h.DestructiveHint != false && slices.ContainsFunc([]any{h.ReadOnlyHint, h.DestructiveHint, h.IdempotentHint, h.OpenWorldHint}, isGiven):
		return manifest.RiskHigh
	}
	return manifest.RiskMedium
}
