package e2e

import (
	"os"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestDisableAndEnable(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Stateful: true})
	old := h.Info("a")

	h.CLI("disable", "a")
	rig.Equal(t, "state", h.Status("a").State, "disabled")
	h.Ended(old.PID)
	rig.Contains(t, h.CLIFails("call", "a/info"), "disabled")
	h.Restart()
	rig.Equal(t, "state after a restart", h.Status("a").State, "disabled")

	h.CLI("enable", "a")
	rig.Equal(t, "count", h.Info("a").Count, old.Count+1)
}

func TestDisabledByManifest(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Manifest: rig.M{"enabled": false}})
	rig.Equal(t, "state", h.Status("a").State, "disabled")
	rig.Equal(t, "loads", h.Notes("on_load"), nil)
	h.Upgrade(rig.Plugin{Name: "a"}, "1.0.0")
}

func TestRemovalAndReturn(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a)
	h.Upgrade(a, "2.0.0")
	old := h.Info("a")

	removed := time.Now()
	h.Remove("plugins/a")
	h.Noted("a 2.0.0 on_unload")
	if waited := time.Since(removed); waited < 2*time.Second {
		t.Errorf("it was unloaded after %v, want at least 2 s", waited)
	}
	h.Ended(old.PID)
	h.Until("its tools are gone", func() bool { return h.Call("a/info", nil).Status == 404 })

	h.Upgrade(a, "2.0.0")
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"1.0.0"})
	rig.Equal(t, "count", h.Info("a").Count, old.Count+1)
}

func TestRenamedFolderIsTheSamePlugin(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	traffic := h.Traffic(1, "a/hold", nil)
	must(t, os.Rename(h.Path("plugins/a"), h.Path("plugins/renamed")))
	a.Folder = "renamed"
	h.Upgrade(a, "2.0.0")
	traffic.Flow()
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"1.0.0"})
}

func TestHigherVersionShadows(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Version: "1.9.0", Folder: "old"})
	h.Put(rig.Plugin{Name: "a", Version: "1.10.0", Folder: "new"})
	status := h.Serving("a", "1.10.0")
	rig.Equal(t, "shadowed folders", len(status.Shadowed), 1)
	rig.Contains(t, status.Shadowed[0], "plugins/old")

	h.Remove("plugins/new")
	rig.Equal(t, "shadowed folders", h.Serving("a", "1.9.0").Shadowed, nil)
}

func TestGroupsAndSkippedFolders(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "grouped", Folder: "team/search/grouped"},
		rig.Plugin{Name: "draft", Folder: "_draft"},
		rig.Plugin{Name: "hidden", Folder: ".hidden"})
	h.Serving("grouped", "1.0.0")
	h.Upgrade(rig.Plugin{Name: "later", Folder: "other/later"}, "1.0.0")
	for _, name := range []string{"draft", "hidden"} {
		h.Do("GET", "/v1/plugins/"+name, nil).Fails("not_found")
	}
}

func TestLazyStartsOnFirstUse(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Manifest: rig.M{"lazy": true}}
	h := rig.Start(t, a)
	rig.Equal(t, "state", h.Status("a").State, "idle")
	rig.Contains(t, h.Do("GET", "/v1/tools", nil).Body, "a/info")

	h.Put(a.At("2.0.0"))
	h.Await("a", "is idle at the new version", func(s rig.Status) bool { return s.State == "idle" && s.Version == "2.0.0" })
	rig.Equal(t, "loads before the first call", h.Notes("on_load"), nil)

	h.Traffic(4, "a/info", nil).Stop()
	h.Serving("a", "2.0.0")
	rig.Equal(t, "loads", h.Notes("on_load"), []string{"a 2.0.0 on_load"})
}

func TestManualScan(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.New(t, a)
	h.Set("plugins.auto_scan", false)
	h.Start()
	watching := rig.New(t) // the same folder
	watching.Set("plugins.directories", []string{h.Path("plugins")})
	watching.Start()

	h.Put(a.At("2.0.0"))
	watching.Serving("a", "2.0.0")
	h.Stays("a", "1.0.0")
	h.CLI("reload", "a")
	rig.Equal(t, "version", h.Info("a").Version, "2.0.0")
}
