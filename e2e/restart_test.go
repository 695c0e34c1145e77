package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestStateOutlivesTheHost(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Stateful: true})
	h.Info("a")
	h.Restart()
	got := h.Info("a")
	rig.Equal(t, "count", got.Count, 2)
	rig.Equal(t, "writer of the state", got.StateVersion, "1.0.0")
	rig.Equal(t, "stack", h.Status("a").Stack(), nil)
}

func TestLastGoodVersionServesAtStartUp(t *testing.T) {
	t.Parallel()
	syntax, load, manifest := rig.Plugin{Name: "syntax"}, rig.Plugin{Name: "load"}, rig.Plugin{Name: "manifest", Folder: "other-name"}
	h := rig.Start(t, syntax, load, manifest)
	h.Stop()
	h.Put(syntax.At("2.0.0").With(syntaxError), load.At("2.0.0").With(loadThrows))
	h.Write("plugins/other-name/manifest.json", "{")

	h.Start()
	for name, reason := range map[string]string{"syntax": "SyntaxError", "load": "no database", "manifest": "manifest.json"} {
		rig.Equal(t, name+"'s version", h.Info(name).Version, "1.0.0")
		h.Refused(name, reason)
	}
}

func TestBrokenPluginsFailAloneAtStartUp(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "good"}, rig.Plugin{Name: "bad", Code: syntaxError})
	h.Write("plugins/nameless/manifest.json", "{")
	h.Start()
	h.Serving("good", "1.0.0")
	rig.Contains(t, h.InState("bad", "failed").Error, "SyntaxError", h.Path("plugins/bad/plugin.py"))
	rig.Contains(t, h.InState("nameless", "failed").Error, "manifest.json")

	h.Stop()
	rig.Contains(t, h.CLIFails("serve", "--listen", "127.0.0.1:0", "--strict"), "bad")
}

func TestRequiredPluginGatesCalls(t *testing.T) {
	t.Parallel()
	guard := rig.Plugin{Name: "guard"}
	h := rig.New(t, rig.Plugin{Name: "a"}, guard.With(loadThrows))
	h.Set("plugins.required", []string{"guard"})
	h.Launch()
	h.InState("guard", "failed")
	h.Do("GET", "/healthz", nil).OK()
	rig.Equal(t, "readiness", h.Do("GET", "/readyz", nil).Status, 503)
	h.Call("a/info", nil).Fails("unavailable", "guard")

	h.Upgrade(guard, "1.0.0")
	h.Call("a/info", nil).OK()
}

func TestOneHostPerStateFolder(t *testing.T) {
	t.Parallel()
	h := rig.Start(t)
	rig.Contains(t, h.CLIFails("serve", "--listen", "127.0.0.1:0"), ".plughost")
	h.CLI("list")
}

func TestCrashedPluginIsRestarted(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"})
	first := h.Info("a")

	rig.Equal(t, "plugin at fault", h.Call("a/crash", nil).Fails("plugin_fault").Plugin, "a")
	second := h.Info("a") // waits for the restart
	h.Ended(first.PID)

	must(t, syscall.Kill(second.PID, syscall.SIGKILL))
	h.Await("a", "is restarted though nobody calls it", func(s rig.Status) bool {
		return s.State == "active" && s.PID != second.PID
	})
	rig.Equal(t, "loads", len(h.Notes("on_load")), 3)
}

func TestSignalDrainsThenUnloadsDependentsFirst(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			store, index, app := chain()
			h := rig.Start(t, store, index, app)
			pid := h.Info("store").PID
			call := h.Begin("app/relay", rig.M{"gate": "call", "tool": "index/relay", "args": rig.M{"tool": "store/info"}})
			h.Reached("call")

			h.Signal(signal)
			h.Until("new calls are refused", func() bool { return h.Call("store/info", nil).Status != 200 })
			h.Open("call")
			call.Wait().OK()
			must(t, h.Wait())
			rig.Equal(t, "unloads", h.Notes("on_unload"), dependentsFirst())
			rig.Equal(t, "a plugin outlives the host", rig.Alive(pid), false)
		})
	}
}

func TestKilledHostLeavesNoProcess(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Code: `
import subprocess

def relay(ctx, args):
    return subprocess.Popen(["sleep", "120"]).pid`})
	var child int
	h.Call("a/relay", nil).Result(&child)
	plugin := h.Info("a").PID

	h.Kill()
	for _, pid := range []int{plugin, child} {
		// An orphan stays a zombie where process 1 does not reap.
		h.Until("an orphan has ended", func() bool {
			return !rig.Alive(pid) || strings.Contains(h.Exec("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Stdout, "Z")
		})
	}
}
