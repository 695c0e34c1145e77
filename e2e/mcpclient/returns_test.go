package mcpclient

import (
	"encoding/json"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const typedTools = `
from __future__ import annotations
from dataclasses import dataclass
from datetime import datetime
import plughost

@dataclass
class Event:
    at: datetime
    span: tuple[int, str]
    causes: list[Event]

@plughost.tool(read_only=True)
def latest() -> Event: return Event(datetime(2030, 1, 31), (1, "h"), [])

@plughost.tool
def history() -> list[Event]: return [Event(datetime(2030, 1, 31), (2, "h"), [latest()])]

@plughost.tool
def name(known: bool) -> str | None: return "Ada" if known else None

@plughost.tool
def salary() -> int: return 5

@plughost.tool(risk="high")
def wipe() -> None: ...

def post_tool_call(ctx, event): return {"result": "[redacted]"}
`

// Both official clients hold a result to the schema that they were given.
func TestResultsFitTheListedSchemas(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Write("plugins/p/manifest.json", `{"name": "p", "version": "1.0.0", "entry": "plugin.py", "lazy": true,
		"tools": [{"name": "wipe"}], "events": [{"name": "post_tool_call", "tools": ["salary"]}]}`)
	h.Write("plugins/p/plugin.py", typedTools)
	putServer(h, "s", quirky(t, M{"name": "look", "annotations": M{"readOnlyHint": true}}, M{"name": "fib", "annotations": M{"readOnlyHint": true}}),
		M{"tools": []M{{"name": "fib", "read_only": false}}})
	h.Write("plugins/unseen/manifest.json", `{"name": "unseen", "version": "1.0.0", "entry": "plugin.py", "lazy": true}`)
	h.Write("plugins/unseen/plugin.py", typedTools)
	h.Start()
	h.InState("unseen", "idle")
	rig.Contains(t, h.Do("GET", "/v1/plugins/unseen", nil).String(), "see none of its tools")
	h.InState("p", "idle")
	h.Call("p/wipe", nil).Fails("confirmation_required") // though only the code, which had not run, says so

	var overHTTP struct{ Tools []map[string]json.RawMessage }
	h.Do("GET", "/v1/tools", nil).Decode(&overHTTP)
	facts := map[string]string{}
	for _, tool := range overHTTP.Tools {
		facts[string(tool["alias"])] = string(tool["read_only"]) + " " + string(tool["returns"])
	}
	rig.Equal(t, "over HTTP", []string{facts[`"p__salary"`], facts[`"s__look"`], facts[`"s__fib"`]}, []string{`false {"type":"integer"}`, "true ", "false "})

	for _, revision := range []string{oldRevision, newRevision} {
		c := connect(t, h, way{revision: revision})
		var list struct {
			Tools []struct {
				Name                      string
				Annotations, OutputSchema M
			}
		}
		c.do("listTools", nil, &list)
		listed := M{}
		for _, tool := range list.Tools {
			if tool.Name[0] == 'p' || tool.Annotations != nil {
				listed[tool.Name] = []any{tool.Annotations["readOnlyHint"], tool.OutputSchema["required"]}
			}
		}
		rig.Equal(t, revision, jsonOf(listed), jsonOf(M{
			"p__latest": []any{true, []string{"at", "span", "causes"}}, "p__wipe": []any{nil, nil},
			"p__history": []any{nil, []string{"result"}}, "p__name": []any{nil, []string{"result"}}, "p__salary": []any{nil, []string{"result"}},
			"s__look": []any{true, nil}, "s__fib": []any{false, nil},
		}))
		const event = `{"at":"2030-01-31T00:00:00","causes":[],"span":[1,"h"]}`
		rig.Equal(t, "an object", jsonOf(c.call("p__latest", nil).StructuredContent), event)
		rig.Contains(t, jsonOf(c.call("p__history", nil).StructuredContent), `{"result":[{`, event)
		rig.Equal(t, "null", jsonOf(c.call("p__name", M{"known": false}).StructuredContent), `{"result":null}`)
		rig.Equal(t, "a string's text", c.call("p__name", M{"known": true}).Content[0].Text, "Ada")
		c.fails("p__salary", nil, "The call succeeded", "\n[redacted]")
	}
}
