// Package load tests and measures the built program under large and many requests.
package load

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const mb = 1_000_000

// sink is a plugin whose tools differ in the schema of their argument "v".
func sink() rig.Plugin {
	p := rig.Plugin{Name: "sink", Manifest: rig.M{"timeout": "5m"}, Code: `
def ok(ctx, args):
    return "ok"

def produce(ctx, args):
    return [1] * args["count"] + ["\ud800"] * args.get("surrogate", 0)

risky = ok`}
	for name, schema := range map[string]string{
		"anything": `{}`,
		"strings":  `{"type": "array", "items": {"type": "string"}}`,
		"numbers":  `{"type": "array", "items": {"type": "number"}}`,
		"vectors":  `{"anyOf": [{"type": "null"}, {"type": "array", "items": {"type": "array", "items": {"type": "number", "minimum": -1, "maximum": 1}}}]}`,
		"records":  `{"items": {"required": ["id"], "properties": {"id": {"type": "integer"}, "name": {"type": "string"}}}}`,
		"closed":   `{"properties": {"known": {}}, "additionalProperties": false}`,
		"tags":     `{"items": {"type": "string"}, "uniqueItems": true}`,
		"unique":   `{"uniqueItems": true}`,
		"tree":     `{"anyOf": [{"type": "string"}, {"type": "null"}, {"type": "integer", "minimum": 0}, {"type": "array", "items": {"$ref": "#/properties/v"}}]}`,
		"doubling": `{"type": "array", "oneOf": [{"items": {"$ref": "#/properties/v"}}, {"items": {"$ref": "#/properties/v"}}]}`,
	} {
		p.Tools = append(p.Tools, rig.M{"name": name, "parameters": json.RawMessage(`{"type": "object", "properties": {"v": ` + schema + `}}`)})
		p.Code += "\n" + name + " = ok"
	}
	p.Tools = append(p.Tools, rig.M{"name": "produce"},
		rig.M{"name": "risky", "risk": "high", "parameters": json.RawMessage(`{"properties": {"key": {"writeOnly": true}}}`)})
	return p
}

// series joins items with commas until they fill size bytes.
func series(size int, item func(i int) string) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		text.WriteString("," + item(i))
	}
	return text.String()[1:]
}

func list(size int, item string) string {
	return "[" + item + strings.Repeat(","+item, size/(len(item)+1)) + "]"
}

func argument(value string) string { return `{"v":` + value + `}` }

func mcpCall(tool, args string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"sink__` + tool + `","arguments":` + args + `}}`
}

// An answer has the status 0 if there was none.
type answer struct {
	status int
	header http.Header
	text   string
}

// send makes a request such as "POST /v1/run". A body that is no *strings.Reader goes in chunks.
func send(h *rig.Host, token, request string, body io.Reader, headers ...string) answer {
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, h.URL+path, body)
	r.Close = true
	headers = append(headers, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	if token != "" {
		headers = append(headers, "Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return answer{text: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

// openSession returns the headers of an MCP session.
func openSession(h *rig.Host) []string {
	const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	id := send(h, h.Token, "POST /mcp", strings.NewReader(hello)).header.Get("Mcp-Session-Id")
	headers := []string{"Mcp-Session-Id", id, "Mcp-Protocol-Version", "2025-06-18"}
	send(h, h.Token, "POST /mcp", strings.NewReader(`{"jsonrpc":"2.0","method":"notifications/initialized"}`), headers...)
	return headers
}
