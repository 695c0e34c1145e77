package loader

import (
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/internal/loader/internal/mcpclient"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// Expected returns what a plugin that has not run yet will probably declare: for
// an MCP server, the tools that its manifest names. They have no handlers.
func Expected(m *manifest.Manifest) (expected Declared) {
	if m.MCP != nil {
		for _, tool := range m.Tools {
			expected.Tools = append(expected.Tools, m.DiscoveredTool(tool.Name, "", nil, manifest.Medium, json.RawMessage("{}")))
		}
	}
	return expected
}

// declared turns what a server lists into tools and offers.
func (s *mcpServer) declared(m *manifest.Manifest, client *mcpclient.Client, catalog mcpclient.Catalog) Declared {
	d := Declared{Handlers: map[string]wire.Func{}}
	for _, entry := range catalog.Tools {
		d.Tools = append(d.Tools, discoveredTool(m, entry))
		d.Handlers[wire.ToolPrefix+entry.Name] = s.handler(client.Tool(entry.Name))
	}
	for _, tool := range m.Tools {
		if d.Handlers[wire.ToolPrefix+tool.Name] == nil {
			s.output.Log(wire.LogLine{Level: "warn", Message: fmt.Sprintf("%s names the tool %q, which the server does not list", manifest.FileName, tool.Name)})
		}
	}
	offer := func(kind string, entry mcpclient.Entry, request mcpclient.Request) {
		d.Offers = append(d.Offers, manifest.Offer{Kind: kind, Name: entry.Name, Spec: entry.JSON, Timeout: m.Timeout})
		d.Handlers[kind+"/"+entry.Name] = s.handler(request)
	}
	for _, entry := range catalog.Prompts {
		offer("prompt", entry, client.Prompt(entry.Name))
	}
	for _, entry := range catalog.Resources {
		offer("resource", entry, client.Resource(entry.Name))
	}
	for _, entry := range catalog.Templates {
		offer("resource_template", entry, client.Resource(""))
	}
	return d
}

// discoveredTool reads a server's tool object. A field of the wrong type counts as absent.
func discoveredTool(m *manifest.Manifest, entry mcpclient.Entry) manifest.Tool {
	var tool struct {
		Description string
		InputSchema json.RawMessage
		Annotations struct{ ReadOnlyHint, DestructiveHint bool }
	}
	var rest map[string]json.RawMessage
	_, _ = json.Unmarshal(entry.JSON, &tool), json.Unmarshal(entry.JSON, &rest)
	for _, field := range []string{"name", "description", "inputSchema"} {
		delete(rest, field)
	}
	extra, _ := json.Marshal(rest) // it came as JSON
	if len(tool.InputSchema) > 0 && tool.InputSchema[0] != '{' {
		tool.InputSchema = nil
	}

	// To the protocol a tool without hints may be destructive. Most tools have
	// none, though, and a confirmation for every call would teach people to say yes.
	risk := manifest.Medium
	if tool.Annotations.ReadOnlyHint {
		risk = manifest.Low
	} else if tool.Annotations.DestructiveHint {
		risk = manifest.High
	}
	return m.DiscoveredTool(entry.Name, tool.Description, tool.InputSchema, risk, extra)
}
