package mcpserver

import (
	"bytes"
	"encoding/json"
)

// headerKeyword asks clients to copy an argument into an HTTP header. That is
// for the proxies in front of the tool's own server, and means nothing here.
const headerKeyword = "x-mcp-header"

// inputSchema returns a tool's parameters in the form that clients insist on:
// they refuse the whole list if one schema is not of the type "object".
func inputSchema(parameters json.RawMessage) any {
	if bytes.Contains(parameters, []byte(headerKeyword)) {
		parameters = marshal(withoutHeaders(decode(parameters)))
	}
	schema := members(parameters)
	schema["type"] = "object"
	return schema
}

func withoutHeaders(schema any) any {
	if fields, ok := schema.(map[string]any); ok {
		if _, isKeyword := fields[headerKeyword].(string); isKeyword {
			delete(fields, headerKeyword)
		}
		for _, field := range fields {
			withoutHeaders(field)
		}
	}
	return schema
}
