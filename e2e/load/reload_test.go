package load

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestAProcessThatWaitsForAReloadDoesNotTimeOut(t *testing.T) {
	t.Parallel()
	base := rig.Plugin{Name: "base", Manifest: rig.M{"timeout": "5m", "reload": "restart"}, Code: `
def on_unload(ctx):
    wait("unload")`}
	dependent := func(name, needs string) rig.Plugin {
		return rig.Plugin{Name: name, Needs: rig.M{needs: "*"}, Tools: []rig.M{{"name": "pass_on", "timeout": "2s"}}, Code: "pass_on = relay"}
	}
	h := rig.Start(t, base, dependent("mid", "base"), dependent("top", "mid"))
	h.Put(base.At("2.0.0"))
	h.Reached("unload")

	h.Open("mid")
	call := h.Begin("top/pass_on", rig.M{"tool": "mid/pass_on", "args": rig.M{"gate": "mid", "tool": "base/info"}})
	h.Reached("mid")
	// A call that began later has run out of time, so the two handlers would have too.
	h.Call("top/pass_on", rig.M{"gate": "later", "tool": "top/info"}).Fails("timeout")
	h.Open("later")
	h.Open("unload")
	rig.Equal(t, "the version that answers", call.Wait().Info().Version, "2.0.0")
}

func TestOnlyAVersionsOwnFailuresAreEvidence(t *testing.T) {
	t.Parallel()
	base := rig.Plugin{Name: "base", Tools: []rig.M{{"name": "fail"}}, Code: `
def fail(ctx, args):
    raise RuntimeError("the database is down")`}
	top := rig.Plugin{Name: "top", Needs: rig.M{"base": "*"}, Tools: []rig.M{{"name": "reword"}}, Manifest: rig.M{"events": []string{"work"}}, Code: `
def reword(ctx, args):
    try:
        ctx.call_tool("base/fail", {})
    except Exception:
        pass
    raise RuntimeError("the lookup failed")

def work(ctx, event):
    return "no payload"`}
	h := rig.New(t, base, top)
	h.Set("reload.probation", "1h")
	h.Start()
	h.Upgrade(top, "2.0.0")

	for range 4 {
		h.Call("top/relay", rig.M{"tool": "base/fail"}).Fails("plugin_fault", "the database is down")
		h.Call("top/reword", nil).Fails("plugin_fault", "the lookup failed")
	}
	h.Stays("top", "2.0.0")

	for range 3 { // the successes of another handler do not cover for this one
		h.Info("top")
		h.Emit("work", rig.M{}).Fails("plugin_fault")
	}
	h.Await("top", "is rolled back", func(s rig.Status) bool { return s.Version == "1.0.0" })
}
