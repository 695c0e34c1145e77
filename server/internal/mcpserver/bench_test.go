package mcpserver_test

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/mcpserver"
)

// BenchmarkCall measures the endpoint alone: there is no socket, and the tool is in-process.
func BenchmarkCall(b *testing.B) {
	h, err := host.New(host.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer h.Close(context.Background())
	echo := func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) { return in, nil }
	const manifest = `{"name": "a", "version": "1.0.0", "tools": [{"name": "echo"}]}`
	if err := h.Register(b.Context(), manifest, "", plugin.Plugin{Tools: map[string]plugin.Func{"echo": echo}}); err != nil {
		b.Fatal(err)
	}
	s, caller := mcpserver.New(h, nil, nil, mcpserver.Fleet{}), access.NewTable().ByName(host.DefaultCaller)
	post := func(b *testing.B, revision, session, method, params string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		body := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `}}`
		r := httptest.NewRequest("POST", "/mcp", strings.NewReader(body))
		r.Header = map[string][]string{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {revision}, "Mcp-Session-Id": {session}, "Mcp-Method": {method}, "Mcp-Name": {"a__echo"},
		}
		if err := s.Serve(w, r, caller, []byte(body)); err != nil || !strings.Contains(w.Body.String(), `"result"`) || strings.Contains(w.Body.String(), "isError") {
			b.Fatal(err, w.Body)
		}
		return w
	}
	const call = `"name":"a__echo","arguments":{"message":"hi"}`
	b.Run("session", func(b *testing.B) {
		session := post(b, "2025-11-25", "", "initialize", `"protocolVersion":"2025-11-25"`).Header().Get("Mcp-Session-Id")
		for b.Loop() {
			post(b, "2025-11-25", session, "tools/call", call)
		}
	})
	b.Run("stateless", func(b *testing.B) {
		const meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
		for b.Loop() {
			post(b, "2026-07-28", "", "tools/call", call+meta)
		}
	})
}
