package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// A drain waits for running calls, so whatever those calls need must be let in.
// Were it not, the hold would run out and the journal would show a second try.

func TestDrainAdmitsCallsOfRunningCalls(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true, Manifest: rig.M{"events": []string{"ping"}}, Code: `
def ping(ctx, event):
    return {"seen_by": VERSION}

def hold(ctx, args):
    wait(args["gate"])
    return ctx.call_tool("b/shout", {})`}
	b := rig.Plugin{Name: "b", Tools: []rig.M{{"name": "shout"}}, Code: `
def shout(ctx, args):
    return repr(ctx.emit("ping", {}))`}
	a.Needs = rig.M{"b": "*"}
	h := rig.Start(t, a, b)
	call := h.Hold("a", "call")

	h.Put(a.At("2.0.0"))
	h.Until("a drains", func() bool { return hasBeen(h, "a", "draining") })
	h.Open("call")
	var outcome string
	call.Wait().Result(&outcome)
	rig.Contains(t, outcome, "seen_by", "1.0.0")
	h.Serving("a", "2.0.0")
	rig.Equal(t, "tries", strings.Count(h.States("a"), "draining"), 1)
}

func TestTwoDrainsAdmitEachOthersCalls(t *testing.T) {
	t.Parallel()
	store := rig.Plugin{Name: "store", Stateful: true}
	user := rig.Plugin{Name: "user", Stateful: true, Needs: rig.M{"store": "*"}}
	h := rig.Start(t, store, user)
	keepsStoreDraining := h.Hold("store", "store")
	relayed := h.Begin("user/relay", rig.M{"gate": "relay", "tool": "store/info"})
	h.Reached("relay")

	h.Put(store.At("2.0.0"), user.At("2.0.0"))
	h.Until("store drains", func() bool { return hasBeen(h, "store", "draining") })
	h.Open("relay")
	rig.Equal(t, "version that took the relayed call", relayed.Wait().Info().Version, "1.0.0")

	h.Open("store")
	keepsStoreDraining.Wait().OK()
	h.Serving("store", "2.0.0")
	h.Serving("user", "2.0.0")
}

func TestLifecycleCallsSkipTheirOwnHooks(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Needs: rig.M{"store": "*"}, Manifest: rig.M{"events": []string{"pre_tool_call"}}, Code: `
def pre_tool_call(ctx, event):
    note("hook saw " + event["tool"])

def on_load(ctx, state):
    ctx.call_tool("store/info", {})

def on_unload(ctx):
    ctx.call_tool("store/info", {})`}
	h := rig.Start(t, a, rig.Plugin{Name: "store"})

	h.Upgrade(a, "2.0.0")
	rig.Equal(t, "calls from two loads, one unload and the test", h.Info("store").Count, 4)
	rig.Equal(t, "hooks", h.Notes("hook saw"), []string{"a 2.0.0 hook saw store/info"})
}

func TestLifecycleCallGivesUpWaiting(t *testing.T) {
	t.Parallel()
	store := rig.Plugin{Name: "store", Stateful: true}
	user := rig.Plugin{Name: "user", Needs: rig.M{"store": "*"}}
	h := rig.Start(t, store, user.With(`
def on_unload(ctx):
    wait("unload")
    try:
        ctx.call_tool("store/info", {})
    except Exception as error:
        note("was told " + error.code)`))

	h.Put(user.At("2.0.0"))
	h.Reached("unload")
	h.Put(store.At("2.0.0").With(gatedLoad))
	h.Reached("load")
	h.Open("unload")
	h.Noted("user 1.0.0 was told unavailable")

	h.Open("load")
	h.Serving("store", "2.0.0")
	h.Serving("user", "2.0.0")
}

func TestReturningPluginDoesNotWaitForItself(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{
		Name: "a", Needs: rig.M{"b": "*"},
		Manifest: rig.M{"timeout": "10m", "events": []rig.M{{"name": "pre_tool_call", "tools": []string{"b/info"}}}},
		Code:     `def pre_tool_call(ctx, event): note("hooked")`,
	}
	h := rig.Start(t, a, rig.Plugin{Name: "b"})
	call := h.Begin("a/relay", rig.M{"tool": "b/relay", "args": rig.M{"gate": "go", "tool": "b/info"}})
	h.Reached("go")
	rig.Go(func() rig.Reply { return h.Do("POST", "/v1/plugins/a/disable", nil) })
	h.InState("a", "draining")
	enable := rig.Go(func() rig.Reply { return h.Do("POST", "/v1/plugins/a/enable", nil) })
	h.Until("a's hook is back", func() bool { return strings.Contains(h.Do("GET", "/v1/events", nil).Body, "pre_tool_call") })

	h.Open("go")
	call.Wait().OK()
	enable.Wait().OK()
	rig.Equal(t, "runs of the hook", len(h.Notes("hooked")), 1)
}
