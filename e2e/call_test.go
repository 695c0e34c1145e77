package e2e

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func listener(name string, event rig.M, code string) rig.Plugin {
	return rig.Plugin{Name: name, Manifest: rig.M{"events": []rig.M{event}}, Code: "import plughost\n" + code}
}

func TestEventChain(t *testing.T) {
	t.Parallel()
	signer := func(name string, priority int) rig.Plugin {
		return rig.Plugin{Name: name, Manifest: rig.M{"priority": priority, "events": []string{"draft", "after_draft"}}, Code: `
def handle(ctx, event):
    ctx.set(NAME + ".source", ctx.source)
    return {"by": event["by"] + NAME}`}
	}
	h := rig.Start(t, signer("a", 0), signer("b", 0), signer("c", 5))
	for event, want := range map[string]string{"draft": "cab", "after_draft": "bac"} {
		var outcome struct {
			Payload, Context rig.M
			Trace            []struct{ Plugin string }
		}
		h.Emit(event+"?trace=true", rig.M{"by": ""}).Decode(&outcome)
		rig.Equal(t, event, outcome.Payload, rig.M{"by": want})
		rig.Equal(t, "context", outcome.Context, rig.M{"a.source": "http", "b.source": "http", "c.source": "http"})
		rig.Equal(t, "hooks traced", len(outcome.Trace), 3)
	}
}

func TestToolPath(t *testing.T) {
	t.Parallel()
	files := rig.Plugin{Name: "fs", Tools: []rig.M{{"name": "read"}, {"name": "wipe", "risk": "high"}}, Code: `
import plughost

def read(ctx, args):
    if args["path"] == "/lost":
        raise plughost.ToolError("no such file")
    return "contents of " + args["path"]

wipe = info`}
	h := rig.Start(t, files,
		listener("guard", rig.M{"name": "pre_tool_call", "priority": 1000, "tools": []string{"fs/*"}, "guard": true}, `
def pre_tool_call(ctx, event):
    if event["args"].get("path") == "/":
        raise plughost.Deny("not the root")`),
		listener("alias", rig.M{"name": "pre_tool_call"}, `
def pre_tool_call(ctx, event):
    match event["args"].get("path"):
        case "root":
            return {**event, "args": {"path": "/"}}
        case "/cached":
            return plughost.Answer("from the cache")`),
		listener("finder", rig.M{"name": "on_tool_error"}, `
def on_tool_error(ctx, event):
    return plughost.Retry(args={"path": "/found"})`),
		listener("audit", rig.M{"name": "on_tool_done"}, `
def on_tool_done(ctx, event):
    note(f"saw {event['tool']} {event['outcome']}")`))

	for path, want := range map[string]string{"/a": "contents of /a", "/cached": "from the cache", "/lost": "contents of /found"} {
		var got string
		h.Call("fs/read", rig.M{"path": path}).Result(&got)
		rig.Equal(t, "reading "+path, got, want)
	}
	for _, path := range []string{"/", "root"} {
		denial := h.Call("read", rig.M{"path": path}).Fails("denied", "not the root")
		rig.Equal(t, "who denied "+path, denial.Plugin, "guard")
	}
	h.Noted("saw fs/read denied")

	h.CLI("disable", "finder")
	h.Call("fs/wipe", nil).Fails("confirmation_required")
	h.Call("fs/wipe?confirm=true", nil).OK()
}

func TestPluginsReachOnlyTheirDependencies(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "store", Tools: []rig.M{{"name": "private", "internal": true}}, Code: "private = info"},
		rig.Plugin{Name: "friend", Needs: rig.M{"store": "*"}},
		rig.Plugin{Name: "stranger"})
	h.Call("friend/relay", rig.M{"tool": "store/private"}).OK()
	for _, reply := range []rig.Reply{h.Call("stranger/relay", rig.M{"tool": "store/info"}), h.Call("store/private", nil)} {
		if reply.Status < 400 {
			t.Errorf("got %v, want a refusal", reply)
		}
	}
	rig.Equal(t, "calls that reached the store", h.Info("store").Count, 2)
}

func TestPeerNotices(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Manifest: rig.M{"events": []string{"on_peer_loaded", "on_peer_unloaded"}}, Code: `
def handle(ctx, event):
    note(f"{ctx.event} {event['plugin']} {event['version']}")`})
	h.Put(rig.Plugin{Name: "b", Version: "3.0.0"})
	h.Noted("on_peer_loaded b 3.0.0")
	h.CLI("disable", "b")
	h.Noted("on_peer_unloaded b 3.0.0")
}
