package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// These tests are a user's first hour: drop in, configure, edit, break,
// inspect and roll back.

type forecast struct {
	Sky                      string
	TTL, Calls, Reloads, PID int
}

func askForecast(h *rig.Host) (f forecast) {
	h.Call("weather/forecast", rig.M{"city": "Oslo"}).Result(&f)
	return f
}

func startWeather(t *testing.T) *rig.Host {
	t.Helper()
	rig.Need(t, "python3")
	h := rig.New(t)
	h.Install("weather")
	h.Start()
	return h
}

func TestDropIn(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	h.Remove("plugins")
	h.Remove("config.yaml")
	h.Start()
	h.Call("weather/forecast", rig.M{"city": "Oslo"}).Fails("not_found")

	h.Install("weather")
	status := h.Serving("weather", "1.0.0")
	rig.Equal(t, "forecast", askForecast(h), forecast{Sky: "sunny", TTL: 120, Calls: 1, PID: status.PID})
	h.Call("forecast", rig.M{"city": "Atlantis"}).Fails("tool_error", "no such city")
	h.Call("forecast", rig.M{"city": 7}).Fails("invalid", "city")
}

func TestLiveConfig(t *testing.T) {
	t.Parallel()
	h := startWeather(t)
	pid := askForecast(h).PID

	h.Edit("plugins/weather/config.json", "120", "600")
	h.Until("ttl is 600", func() bool { return askForecast(h).TTL == 600 })

	h.Edit("plugins/weather/config.json", "600", "10")
	h.Refused("weather", "config.json:2", "ttl", "60", "3600")
	got := askForecast(h)
	rig.Equal(t, "ttl", got.TTL, 600)
	rig.Equal(t, "calls of on_reload", got.Reloads, 1)
	rig.Equal(t, "pid", got.PID, pid)
}

func TestEditUnderLoad(t *testing.T) {
	t.Parallel()
	h := startWeather(t)
	before := h.Serving("weather", "1.0.0")
	traffic := h.Traffic(32, "weather/forecast", rig.M{"city": "Oslo"})

	h.Edit("plugins/weather/plugin.py", "sunny", "rainy")
	h.Await("weather", "runs the new code", func(s rig.Status) bool {
		return s.State == "active" && s.Digest != before.Digest
	})
	traffic.Flow()
	calls := traffic.Stop()

	got := askForecast(h)
	rig.Equal(t, "sky", got.Sky, "rainy")
	rig.Equal(t, "calls counted by both versions", got.Calls, calls+1)
	rig.Contains(t, h.States("weather"), "stopping draining unloading reloading active")
	h.Ended(before.PID)
}

func TestBrokenEditKeepsTheOldVersion(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]struct{ file, old, broken, reason string }{
		"syntax error":    {"plugin.py", "def forecast(ctx, args):", "def forecast(:", "SyntaxError"},
		"broken manifest": {"manifest.json", `"entry":`, `"entry"`, "manifest.json:5"},
		"misspelt field":  {"manifest.json", `"description"`, `"descripton"`, "did you mean"},
		"missing file":    {"manifest.json", "plugin.py", "absent.py", "absent.py"},
		"missing handler": {"plugin.py", "def forecast(", "def forcast(", "forecast"},
		"on_load throws":  {"plugin.py", `ctx.log.info("the station is open")`, `raise OSError("no mast")`, "no mast"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := startWeather(t)
			before := askForecast(h)

			h.Edit("plugins/weather/"+edit.file, edit.old, edit.broken)
			h.Refused("weather", edit.reason)
			rig.Contains(t, h.CLI("list"), "weather", "active", edit.reason)
			after := askForecast(h)
			rig.Equal(t, "pid", after.PID, before.PID)
			rig.Equal(t, "calls", after.Calls, before.Calls+1)

			h.Edit("plugins/weather/"+edit.file, edit.broken, edit.old)
			rig.Equal(t, "stack after undoing the edit", h.Serving("weather", "1.0.0").Stack(), nil)
		})
	}
}

func TestInspect(t *testing.T) {
	t.Parallel()
	h := startWeather(t)
	h.Put(rig.Plugin{Name: "almanac", Version: "2.1.0", Needs: rig.M{"weather": "^1.0"}})
	h.Serving("almanac", "2.1.0")

	var list struct{ Plugins []rig.Status }
	h.DoAs("", "GET", "/v1/plugins", nil).Decode(&list)
	var order []string
	for _, p := range list.Plugins {
		order = append(order, p.Name+" "+p.Version+" "+p.State)
	}
	rig.Equal(t, "plugins", order, []string{"weather 1.0.0 active", "almanac 2.1.0 active"})
	h.DoAs("", "POST", "/v1/plugins/weather/disable", nil).Fails("unauthorized")

	rig.Contains(t, h.CLI("list"), "weather", "1.0.0", "almanac", "2.1.0", "active")
	rig.Contains(t, h.CLI("show", "weather"), "1.0.0", "forecast", fmt.Sprint(askForecast(h).PID))
	rig.Contains(t, h.CLI("graph"), "almanac", "weather", "^1.0")
	rig.Contains(t, h.CLI("journal"), "weather", "starting", "active")
	h.Until("the plugin's log is shown", func() bool {
		return strings.Contains(h.CLI("logs", "weather"), "the station is open")
	})
	rig.Contains(t, h.CLIFails("show", "climate"), "climate")
}

func TestRollBackThreeTimes(t *testing.T) {
	t.Parallel()
	release := func(n int) rig.Plugin {
		return rig.Plugin{Name: "a", Version: fmt.Sprintf("%d.0.0", n), Config: fmt.Sprintf(`{"ttl": %d}`, 100*n)}
	}
	h := rig.Start(t)
	runs := func(n int) bool {
		info := h.Info("a")
		return info.Version == release(n).Version && info.Config["ttl"] == float64(100*n)
	}
	for n := 1; n <= 5; n++ {
		h.Put(release(n))
		h.Serving("a", release(n).Version)
	}
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"4.0.0", "3.0.0", "2.0.0"})

	for n := 4; n >= 2; n-- {
		h.CLI("rollback", "a")
		if !runs(n) {
			t.Fatalf("rolled back to %+v, want the code and config of version %d", h.Info("a"), n)
		}
	}
	rig.Contains(t, h.CLIFails("rollback", "a"), "roll back")
	h.Do("POST", "/v1/plugins/a/rollback", nil).Fails("conflict")

	holds := func() bool { return h.Settle("a").Pinned && runs(2) }
	// A write through a link elsewhere causes no event in the folder, so only a rescan finds it.
	must(t, os.Link(h.Path("plugins/a/config.json"), h.Path("link")))
	h.Set("reload.rescan", "100ms")
	must(t, os.WriteFile(h.Path("link"), []byte("{"), 0o644))
	h.Refused("a", "config.json")
	must(t, os.WriteFile(h.Path("link"), []byte(release(5).Config), 0o644))
	h.Serving("a", "2.0.0")
	rig.Equal(t, "the rollback holds over rescans", holds(), true)
	h.Restart()
	rig.Equal(t, "the rollback holds over a restart", holds(), true)
	for name, text := range h.Files(release(5)) {
		rig.Equal(t, "the author's "+name, h.Read("plugins/a/"+name), text)
	}
}
