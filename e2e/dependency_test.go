package e2e

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// chain returns three plugins whose load order is against the alphabet's.
func chain() (store, index, app rig.Plugin) {
	return rig.Plugin{Name: "store", Stateful: true},
		rig.Plugin{Name: "index", Stateful: true, Needs: rig.M{"store": "^1.0"}},
		rig.Plugin{Name: "app", Stateful: true, Needs: rig.M{"index": "^1.0"}}
}

// throughChain makes app/relay call the store by way of the index.
func throughChain() rig.M { return rig.M{"tool": "index/relay", "args": rig.M{"tool": "store/info"}} }

func TestUpgradeBelowDependents(t *testing.T) {
	t.Parallel()
	store, index, app := chain()
	h := rig.Start(t, store, index, app)
	traffic := h.Traffic(2, "app/relay", throughChain())

	h.Upgrade(store, "1.1.0")
	traffic.Flow()
	rig.Equal(t, "version", h.Call("app/relay", throughChain()).Info().Version, "1.1.0")
	rig.Equal(t, "loads", h.Notes("on_load"),
		[]string{"store 1.0.0 on_load", "index 1.0.0 on_load", "app 1.0.0 on_load", "store 1.1.0 on_load"})
}

func TestMissingDependencyBlocksOnlyItsDependents(t *testing.T) {
	t.Parallel()
	store, index, app := chain()
	h := rig.Start(t, index, app,
		rig.Plugin{Name: "hopeful", Manifest: rig.M{"optional_dependencies": []string{"store"}}})
	rig.Contains(t, h.InState("index", "blocked").Error, "store")
	rig.Contains(t, h.InState("app", "blocked").Error, "index")
	h.Serving("hopeful", "1.0.0")

	h.Upgrade(store, "0.9.0")
	rig.Contains(t, h.InState("index", "blocked").Error, "store", "^1.0", "0.9.0")
	h.Upgrade(store, "1.0.0")
	h.Serving("app", "1.0.0")
	h.Call("hopeful/relay", rig.M{"tool": "store/info"}).OK()
}

func TestDependentsLeaveFirstAndReturn(t *testing.T) {
	t.Parallel()
	store, index, app := chain()
	for name, way := range map[string]struct{ leave, restore func(*rig.Host) }{
		"disabled": {func(h *rig.Host) { h.CLI("disable", "store") }, func(h *rig.Host) { h.CLI("enable", "store") }},
		"removed":  {func(h *rig.Host) { h.Remove("plugins/store") }, func(h *rig.Host) { h.Put(store) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.Start(t, store, index, app)
			way.leave(h)
			h.Noted("store 1.0.0 on_unload")
			rig.Equal(t, "unloads", h.Notes("on_unload"), dependentsFirst())
			h.InState("app", "blocked")

			way.restore(h)
			h.Serving("app", "1.0.0")
			h.Call("app/relay", throughChain()).OK()
		})
	}
}

func dependentsFirst() []string {
	return []string{
		"app 1.0.0 on_unload with 0 running",
		"index 1.0.0 on_unload with 0 running",
		"store 1.0.0 on_unload with 0 running",
	}
}

func TestCycleAtStartUp(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "a", Needs: rig.M{"b": "*"}},
		rig.Plugin{Name: "b", Needs: rig.M{"a": "*"}},
		rig.Plugin{Name: "c"})
	const cycle = "plugin dependency cycle detected: a -> b -> a"
	rig.Contains(t, h.Status("a").Error, cycle)
	rig.Contains(t, h.CLIFails("check", "plugins"), cycle)
	rig.Equal(t, "loads", h.Notes("on_load"), []string{"c 1.0.0 on_load"})
}

func TestEditThatMakesACycleIsRefused(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"}, rig.Plugin{Name: "b", Needs: rig.M{"a": "*"}})
	h.Put(rig.Plugin{Name: "a", Version: "2.0.0", Needs: rig.M{"b": "*"}})
	h.Refused("a", "plugin dependency cycle detected: a -> b -> a")
	rig.Equal(t, "version", h.Call("b/relay", rig.M{"tool": "a/info"}).Info().Version, "1.0.0")
}

func TestJointUpgrade(t *testing.T) {
	t.Parallel()
	store, index, _ := chain()
	index = index.With(`
def relay(ctx, args):
    theirs = ctx.call_tool("store/info", {})["version"]
    assert theirs == VERSION, f"index {VERSION} reached store {theirs}"`)
	h := rig.Start(t, store, index)
	traffic := h.Traffic(2, "index/relay", nil)

	h.Put(store.At("2.0.0"))
	rig.Equal(t, "version", h.Refused("store", "index", "^1.0").Version, "1.0.0")

	index.Needs = rig.M{"store": "^2.0"}
	h.Upgrade(index, "2.0.0")
	h.Serving("store", "2.0.0")
	traffic.Flow()
}

func TestJointUpgradeUnloadsWhatForbidsItFirst(t *testing.T) {
	t.Parallel()
	store, index, app := chain()
	app.Needs = rig.M{"index": "^1.0", "store": "^1.0"}
	h := rig.Start(t, store, app, index.With(`def on_unload(ctx): note("leaves store " + ctx.call_tool("store/info", {})["version"])`))
	app.Needs = rig.M{"store": "^2.0"}
	h.Put(store.At("2.0.0"), app.At("2.0.0"))
	h.Refused("store", "index")
	h.Refused("app", "store")
	traffic := h.Traffic(2, "app/info", nil)

	h.CLI("disable", "index")
	h.Serving("app", "2.0.0")
	rig.Equal(t, "notes", h.Notes("leaves"), []string{"index 1.0.0 leaves store 1.0.0"})
	rig.Equal(t, "calls counted by both versions", traffic.Stop()+1, h.Info("app").Count)
}

func TestFailedJointUpgradeKeepsBoth(t *testing.T) {
	t.Parallel()
	store, index, _ := chain()
	h := rig.Start(t, store, index)
	h.Put(store.At("2.0.0"))
	h.Refused("store", "index")

	index.Needs = rig.M{"store": "^2.0"}
	h.Put(index.At("2.0.0").With(loadThrows))
	rig.Equal(t, "index", h.Refused("index", "no database").Version, "1.0.0")
	rig.Equal(t, "store", h.Call("index/relay", rig.M{"tool": "store/info"}).Info().Version, "1.0.0")
}

func TestRollbackThatBreaksADependentIsRefused(t *testing.T) {
	t.Parallel()
	store, index, _ := chain()
	h := rig.Start(t, store.At("0.9.0"), index)
	h.Upgrade(store, "1.0.0")
	h.Serving("index", "1.0.0")

	rig.Contains(t, h.CLIFails("rollback", "store"), "index", "^1.0")
	status := h.Status("store")
	rig.Equal(t, "version", status.Version, "1.0.0")
	rig.Equal(t, "pinned", status.Pinned, false)
	rig.Equal(t, "stack", status.Stack(), []string{"0.9.0"})
}
