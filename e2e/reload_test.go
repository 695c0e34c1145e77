package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestOverlapMakesNobodyWait(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]rig.Plugin{
		"without on_unload": {Name: "a"},
		"when asked for":    {Name: "a", Stateful: true, Manifest: rig.M{"reload": "overlap"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.Start(t, a)
			slow := h.Hold("a", "slow")

			h.Upgrade(a, "2.0.0")
			rig.Equal(t, "version for new calls", h.Info("a").Version, "2.0.0")
			rig.Equal(t, "unloads while a call runs", h.Notes("on_unload"), nil)

			h.Open("slow")
			old := slow.Wait().Info()
			rig.Equal(t, "version that finished the running call", old.Version, "1.0.0")
			h.Ended(old.PID)
		})
	}
}

func TestCallOutlastsTheHold(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a)
	slow := h.Hold("a", "slow")

	h.Put(a.At("2.0.0"))
	h.Until("the old version drains", func() bool { return hasBeen(h, "a", "draining") })
	rig.Equal(t, "version for a caller who waited out the hold", h.Info("a").Version, "1.0.0")

	h.Open("slow")
	old := slow.Wait().Info()
	status := h.Serving("a", "2.0.0")
	h.Ended(old.PID)
	got := h.Info("a")
	rig.Equal(t, "pid", got.PID, status.PID)
	rig.Equal(t, "calls counted by both versions", got.Count, 3)
	rig.Equal(t, "lifecycle", h.Notes("on_"),
		[]string{"a 1.0.0 on_load", "a 1.0.0 on_unload with 0 running", "a 2.0.0 on_load"})
}

func hasBeen(h *rig.Host, name, state string) bool {
	return slices.ContainsFunc(h.Journal(name), func(entry rig.Transition) bool { return entry.State == state })
}

func TestWaitingIsNotCountedAgainstTheTimeout(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true, Tools: []rig.M{{"name": "brief", "timeout": "2s"}}, Code: "brief = info"}
	clock := rig.Plugin{Name: "clock", Tools: []rig.M{{"name": "longer", "timeout": "2200ms"}}, Code: "longer = hold"}
	h := rig.Start(t, a, clock.Noting("pre_tool_call", "a/brief"))
	h.Put(a.At("2.0.0").With(gatedLoad))
	h.Reached("load")

	call := h.Begin("a/brief", nil)
	h.Noted("sees pre_tool_call")
	h.Call("clock/longer", rig.M{"gate": "load"}).Fails("timeout") // it began later, and had more time
	h.Open("load")
	rig.Equal(t, "version", call.Wait().Info().Version, "2.0.0")
}

const gatedLoad = `
def on_load(ctx, state):
    wait("load")
    restore(ctx, state)`

func TestFailedReloadLeavesOthersAlone(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a, rig.Plugin{Name: "b"})
	pid := h.Info("b").PID
	traffic := h.Traffic(2, "b/hold", nil)

	h.Put(a.At("2.0.0").With(loadThrows))
	rig.Equal(t, "a's version", h.Refused("a", "no database").Version, "1.0.0")
	traffic.Flow()
	rig.Equal(t, "b's pid", h.Info("b").PID, pid)
}

func TestSlowReloadLeavesOthersAlone(t *testing.T) {
	t.Parallel()
	a, b := rig.Plugin{Name: "a", Stateful: true}, rig.Plugin{Name: "b"}
	h := rig.Start(t, a, b)
	h.Put(a.At("2.0.0").With(gatedLoad))
	h.Reached("load")

	h.Upgrade(b, "2.0.0")
	h.Open("load")
	h.Serving("a", "2.0.0")
}

func TestCallsFlowAcrossReloads(t *testing.T) {
	t.Parallel()
	for name, stateful := range map[string]bool{"handover": true, "overlap": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := rig.Plugin{Name: "a", Stateful: true, Manifest: rig.M{"reload": name}}
			h := rig.Start(t, a)
			traffic := h.Traffic(8, "hold", nil)

			var want []string
			for n := 1; n <= 4; n++ {
				h.Upgrade(a, fmt.Sprintf("%d.0.0", n+1))
				traffic.Flow()
				want = append(want, fmt.Sprintf("a %d.0.0 on_unload with 0 running", n))
				h.Noted(fmt.Sprintf("a %d.0.0 on_unload", n))
			}
			calls := traffic.Stop()
			rig.Equal(t, "unloads", h.Notes("on_unload"), want)
			if stateful {
				rig.Equal(t, "calls counted by all versions", h.Info("a").Count, calls+1)
			}
		})
	}
}

func TestUnloadNeverReturns(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Manifest: rig.M{"timeout": "4s"}}
	h := rig.Start(t, a.With(`
def on_unload(ctx):
    wait("never")`))
	old := h.Info("a")

	h.Put(a.At("2.0.0"))
	rig.Equal(t, "the process that has the state", h.Refused("a", "on_unload", "--force").PID, old.PID)
	h.CLI("reload", "a", "--force")
	rig.Contains(t, h.Status("a").Error, "on_unload")
	rig.Equal(t, "version", h.Info("a").Version, "2.0.0")
	h.Ended(old.PID)
}

func TestUnloadThrows(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a)
	h.Info("a")
	h.Upgrade(a.With(`
def on_unload(ctx):
    raise RuntimeError("cannot pack")`), "2.0.0")
	h.Info("a")

	h.Put(a.At("3.0.0"))
	h.Refused("a", "cannot pack", "--force")
	rig.Contains(t, h.CLIFails("rollback", "a"), "cannot pack", "--force")
	kept := h.Info("a")
	rig.Equal(t, "version that serves on", kept.Version, "2.0.0")
	rig.Equal(t, "its count", kept.Count, 3)

	h.CLI("reload", "a", "--force")
	rig.Equal(t, "version", h.Refused("a", "cannot pack", "last saved").Version, "3.0.0")
	got := h.Info("a")
	rig.Equal(t, "count, from the last saved state", got.Count, 2)
	rig.Equal(t, "writer of that state", got.StateVersion, "1.0.0")
}

func TestEditDuringFailingFirstLoad(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t)
	h.Put(a.With(`
def on_load(ctx, state):
    wait("load")
    raise RuntimeError("no database")`))
	h.Reached("load")
	failing := h.Status("a").Digest

	h.Write("plugins/a/plugin.py", h.Files(a)["plugin.py"])
	h.Await("a", "has taken in the edit", func(s rig.Status) bool { return s.Digest != failing })
	h.Open("load")
	h.Serving("a", "1.0.0")
	rig.Equal(t, "loads", h.Notes("on_load"), []string{"a 1.0.0 on_load"})
}

func TestCodeAndConfigFailTogether(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Live: true, Config: `{"ttl": 100}`})

	h.Put(rig.Plugin{Name: "a", Version: "2.0.0", Live: true, Config: `{"ttl": 200}`, Code: syntaxError})
	h.Refused("a", "SyntaxError")
	rig.Equal(t, "ttl beside broken code", h.Info("a").Config["ttl"], 100.0)

	h.Put(rig.Plugin{Name: "a", Version: "2.0.0", Live: true, Config: `{"ttl": 10}`})
	h.Refused("a", "ttl")
	rig.Equal(t, "version beside a bad config", h.Info("a").Version, "1.0.0")
}

func TestForcedReloadCancelsRunningCalls(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a)
	stuck := h.Hold("a", "never")
	h.Put(a.At("2.0.0"))
	h.Until("the old version drains", func() bool { return hasBeen(h, "a", "draining") })

	h.CLI("reload", "a", "--force")
	stuck.Wait().Fails("unavailable")
	rig.Equal(t, "version", h.Info("a").Version, "2.0.0")
}
