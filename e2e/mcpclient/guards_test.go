package mcpclient

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestTheExampleGuardsCoverAllThatAClientReaches(t *testing.T) {
	t.Parallel()
	h := rig.New(t, kit, rig.Plugin{
		// A guard that knows only tools, and fails on anything else.
		Name: "strict", Manifest: M{"events": []M{{"name": "pre_tool_call", "guard": true}}},
		Code: `def pre_tool_call(ctx, event): assert "kind" not in event`,
	})
	putServer(h, "q", quirky(t), nil)
	putExample(t, h, "redact", M{"values": []string{"a note", "step 2"}})
	putExample(t, h, "permission-guard", M{"deny": []M{{"tool": "*", "matches": "forbidden"}}})
	putExample(t, h, "audit-log", M{"file": h.Path("audit.jsonl")})
	h.Start()
	ask := func(method string, params M) string {
		body, headers := stateless(method, params)
		if uri, ok := params["uri"].(string); ok {
			headers = append(headers, "Mcp-Name", uri)
		}
		return post(t, h, strings.Replace(body, `"_meta":{`, `"_meta":{"progressToken":"p",`, 1), headers...).body
	}
	greet := func(who string) M { return M{"name": "q__greet", "arguments": M{"who": who}} }

	rig.Contains(t, ask("tools/call", tool("kit__plan", M{"goal": "a@example.com"})), `"steps":["[email]"]`)
	rig.Contains(t, ask("prompts/get", greet("a@example.com")), "Hello, [email]")
	rig.Contains(t, ask("resources/read", M{"uri": "note://a/b"}), `"text":"[secret]"`)
	rig.Contains(t, ask("resources/read", M{"uri": "note://7"}), `"text":"[secret]"`, "note://7")
	rig.Contains(t, ask("tools/call", tool("q__count", M{})), `"message":"step 1"`, `"message":"[secret]"`)

	rig.Contains(t, ask("tools/call", tool("kit__plan", M{"goal": "forbidden"})), "kit/plan is not allowed")
	rig.Contains(t, ask("prompts/get", greet("forbidden")), "q/greet is not allowed")
	rig.Contains(t, ask("resources/read", M{"uri": "note://forbidden"}), "q/resource is not allowed")
	rig.Contains(t, ask("tools/call", M{"name": "q__answer", "arguments": json.RawMessage(`{"a": "forbidden", "a": 1}`)}), "appears twice")
	rig.Contains(t, ask("tools/call", tool("invented", nil)), "unknown tool", "-32602")
	rig.Contains(t, ask("prompts/get", M{"name": "invented"}), "unknown prompt", "-32602")

	var logged []string
	for text := range strings.Lines(h.Read("audit.jsonl")) {
		var line struct{ Kind, Tool, Outcome string }
		must(t, json.Unmarshal([]byte(text), &line))
		logged = append(logged, strings.TrimSpace(fmt.Sprintln(line.Kind, line.Tool, line.Outcome)))
	}
	rig.Equal(t, "the audit log", logged, []string{
		"skill kit/plan ok", "prompt q/greet ok", "resource q/resource ok", "resource q/resource ok", "q/count ok",
		"skill kit/plan denied", "prompt q/greet denied", "resource q/resource denied",
		"q/answer invalid", "invented not_found", "prompt invented not_found",
	})
}

func TestElicitationShowsTheFinalArgumentsWithoutSecrets(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{
		Name:     "fs",
		Tools:    []M{{"name": "wipe", "risk": "high", "parameters": M{"properties": M{"pin": M{"writeOnly": true}}}}},
		Manifest: M{"events": []string{"pre_tool_call"}},
		Code: `
def pre_tool_call(ctx, event): return {"args": {**event["args"], "path": "/real"}}
wipe = info`,
	})
	body, headers := stateless("tools/call", tool("fs__wipe", M{"path": "a", "pin": "hush"}))
	rig.Contains(t, post(t, h, body, headers...).body, `{\"path\":\"/real\",\"pin\":\"[redacted]\"}`)
}
