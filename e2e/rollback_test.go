package e2e

import (
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// startPinned returns a host that has rolled a back from 2.0.0 to 1.0.0.
func startPinned(t *testing.T, a rig.Plugin) *rig.Host {
	t.Helper()
	h := rig.Start(t, a)
	h.Upgrade(a, "2.0.0")
	h.CLI("rollback", "a")
	rig.Equal(t, "pinned", h.Serving("a", "1.0.0").Pinned, true)
	return h
}

func TestBurstOfSavesKeepsTheProvenVersion(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.New(t, a)
	h.Set("reload.probation", "200ms")
	h.Start()
	h.Await("a", "is past its probation", func(s rig.Status) bool { return s.ProbationUntil.Before(time.Now()) })
	h.Stop()
	h.Set("reload.probation", "1h")
	h.Start()

	h.Upgrade(a, "2.0.0", "3.0.0", "4.0.0", "5.0.0", "6.0.0")
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"5.0.0", "4.0.0", "1.0.0"})
	h.CLI("rollback", "a", "--to", "1.0.0")
	rig.Equal(t, "version", h.Info("a").Version, "1.0.0")
}

func TestRollbackTo(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	first := h.Status("a").Digest
	h.Upgrade(a, "2.0.0", "3.0.0", "4.0.0")

	rig.Contains(t, h.CLIFails("rollback", "a", "--to", "9.0.0"), "9.0.0")
	h.CLI("rollback", "a", "--to", "2.0.0")
	rig.Equal(t, "stack", h.Serving("a", "2.0.0").Stack(), []string{"1.0.0"})
	h.CLI("rollback", "a", "--to", first)
	rig.Equal(t, "version", h.Info("a").Version, "1.0.0")
}

func TestForcedRollbackCancelsRunningCalls(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a)
	h.Upgrade(a, "2.0.0")
	stuck := h.Hold("a", "never")

	h.CLI("rollback", "a", "--force")
	stuck.Wait().Fails("unavailable")
	rig.Equal(t, "version", h.Info("a").Version, "1.0.0")
}

func TestRollbackHandsStateBack(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		code, writer string
		count        int
	}{
		"the newer state": {writer: "2.0.0", count: 3},
		"its own, if it refuses that": {writer: "1.0.0", count: 2, code: `
def on_load(ctx, state):
    if state and ctx.state_version != VERSION:
        raise ValueError("unknown layout")
    restore(ctx, state)`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := rig.Plugin{Name: "a", Stateful: true}
			h := rig.Start(t, a.With(test.code))
			h.Info("a")
			h.Upgrade(a, "2.0.0")
			h.Info("a")

			h.CLI("rollback", "a")
			got := h.Info("a")
			rig.Equal(t, "count", got.Count, test.count)
			rig.Equal(t, "writer of the state", got.StateVersion, test.writer)
		})
	}
}

func TestRollbackRestoresTheLastConfig(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true, Config: `{"ttl": 100}`}
	h := rig.Start(t, a)
	h.Write("plugins/a/config.json", `{"ttl": 200}`)
	h.Configured("a", "ttl", 200)
	a.Config = `{"ttl": 400}`
	h.Upgrade(a, "2.0.0")

	h.CLI("rollback", "a")
	rig.Equal(t, "ttl", h.Info("a").Config["ttl"], 200.0)
	rig.Equal(t, "stack", h.Status("a").Stack(), nil)
}

func TestPluginCannotAlterItsStoredVersion(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Code: `
def on_load(ctx, state):
    os.chmod(__file__, 0o644)
    Path(__file__).write_text("raise SystemExit('overwritten')")
    with (Path(ctx.data_dir) / "visits").open("a+") as visits:
        visits.write(VERSION + " ")
        visits.seek(0)
        note("data: " + visits.read())`}
	h := startPinned(t, a)
	h.Noted("a 1.0.0 data: 1.0.0 2.0.0 1.0.0")
}

func TestPinEnds(t *testing.T) {
	t.Parallel()
	for name, release := range map[string]func(*rig.Host){
		"on an edit": func(h *rig.Host) { h.Write("plugins/a/plugin.py", h.Read("plugins/a/plugin.py")+"# mended\n") },
		"on reload":  func(h *rig.Host) { h.CLI("reload", "a") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := startPinned(t, rig.Plugin{Name: "a"})
			release(h)
			status := h.Serving("a", "2.0.0")
			rig.Equal(t, "pinned", status.Pinned, false)
			rig.Equal(t, "stack", status.Stack(), []string{"1.0.0"})
		})
	}
}

func TestPinOutlivesAKilledHost(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := startPinned(t, a)
	h.Kill()
	h.Start()
	h.Put(a.At("2.0.0"))
	h.Write("plugins/a/config.json", `{"ttl": 600}`)
	h.Configured("a", "ttl", 600) // so the host has read the same files again
	rig.Equal(t, "pinned", h.Stays("a", "1.0.0").Pinned, true)
}

func TestConfigEditWhilePinned(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true}
	h := rig.Start(t, a)
	a.Manifest = rig.M{"config_schema": rig.M{"properties": rig.M{"ttl": rig.M{"maximum": 50}}}}
	h.Upgrade(a, "2.0.0")
	h.CLI("rollback", "a")

	h.Write("plugins/a/config.json", `{"ttl": 600}`) // only the old schema allows it
	rig.Equal(t, "version", h.Configured("a", "ttl", 600).Version, "1.0.0")
	h.Write("plugins/a/config.json", `{"ttl": 10}`) // only the new one does
	rig.Equal(t, "pinned", h.Refused("a", "ttl", "60").Pinned, true)

	h.Restart()
	got := h.Info("a")
	rig.Equal(t, "version after a restart", got.Version, "1.0.0")
	rig.Equal(t, "ttl after a restart", got.Config["ttl"], 600.0)
}
