package mcpclient

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// kit is a probe with a tool for each way that a call can go.
var kit = rig.Plugin{
	Name: "kit",
	Tools: []M{
		{"name": "say", "parameters": M{"properties": M{"text": M{"type": "string"}}, "required": []string{"text"}}},
		{"name": "wipe", "risk": "high"}, {"name": "forbidden"}, {"name": "sad"}, {"name": "count"}, {"name": "linger"},
		{"name": "whose"}, {"name": "private", "internal": true},
	},
	Manifest: M{
		"events": []M{{"name": "pre_tool_call", "tools": []string{"kit/wipe", "kit/forbidden"}}},
		"skills": []M{{"name": "plan", "description": "Makes a plan"}, {"name": "whose", "description": "Has the name of a tool"}},
	},
	Code: `
import plughost

def say(ctx, args): return args["text"] + " from " + ctx.source
def wipe(ctx, args): note("wiped")
def sad(ctx, args): raise plughost.ToolError("no such city")
def plan(ctx, args): return {"steps": [args["goal"]]}
def whose(ctx, args): return {"plugin": os.getpid(), "host": os.getppid()}
forbidden = private = info

def count(ctx, args):
    ctx.chunk("one")
    ctx.chunk({"progress": 2, "total": 3, "message": "two"})
    wait(args["gate"])

def linger(ctx, args):
    note("lingers for " + args["for"])
    while not ctx.cancelled:
        time.sleep(0.01)
    note("cancelled for " + args["for"])

def pre_tool_call(ctx, event):
    note("saw " + event["tool"])
    if event["tool"] == "kit/forbidden":
        raise plughost.Deny("not today")
`,
}

// putServer writes the manifest of an MCP server, with further fields.
func putServer(h *rig.Host, name string, command []string, fields M) {
	manifest := M{"name": name, "version": "1.0.0", "mcp": M{"command": command[0], "args": command[1:]}}
	maps.Copy(manifest, fields)
	h.Write("plugins/"+name+"/manifest.json", jsonOf(manifest))
}

// quirky is the command of a server that lists whatever tools it is given.
func quirky(t *testing.T, tools ...M) []string {
	command := []string{rig.Need(t, "python3"), filepath.Join(rig.Root(), "e2e", "mcpplugin", "testdata", "server.py"), "exit-on-discover"}
	for _, tool := range tools {
		command = append(command, "tool="+jsonOf(tool))
	}
	return command
}

func putExample(t *testing.T, h *rig.Host, name string, config M) {
	must(t, os.CopyFS(h.Path("plugins/"+name), os.DirFS(filepath.Join(rig.Root(), "plugins", name))))
	h.Write("plugins/"+name+"/config.json", jsonOf(config))
}
