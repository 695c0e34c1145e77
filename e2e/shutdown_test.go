package e2e

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestIdlePluginIsSavedBesideALongCall(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "idle", Stateful: true}, rig.Plugin{Name: "busy"})
	pid := h.Info("idle").PID
	client := *h // a restart writes to h
	client.Hold("busy", "never")

	h.Signal(syscall.SIGTERM)
	h.Ended(pid)
	h.Kill()
	h.Start()
	rig.Equal(t, "count", h.Info("idle").Count, 2)
}

func TestSecondSignalKeepsTheStateOfWhatTheCallCouldReach(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "busy", Needs: rig.M{"needed": "*"}}, // its call does not end when it is cancelled
		rig.Plugin{Name: "needed", Stateful: true},
		rig.Plugin{Name: "hook", Stateful: true, Manifest: rig.M{"events": []string{"ping"}}, Code: "def ping(ctx, event): pass"})
	h.Info("needed")
	h.Info("hook")
	client := *h
	client.Hold("busy", "never")

	h.Signal(syscall.SIGTERM)
	h.Until("the host is stopping", func() bool { return strings.Contains(h.Log(), "a second signal forces it") })
	h.Signal(syscall.SIGTERM)
	if h.Wait() == nil {
		t.Error("a forced stop ended with status 0")
	}
	rig.Contains(t, h.Log(), "ended by force: busy")
	h.Start()
	rig.Equal(t, "counts", []int{h.Info("needed").Count, h.Info("hook").Count}, []int{2, 2})
}

func TestShutdownServesAllThatARunningCallCanReach(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "idle"},
		rig.Plugin{Name: "asleep", Manifest: rig.M{"lazy": true}},
		rig.Plugin{Name: "target", Needs: rig.M{"asleep": "*"}, Tools: []rig.M{{"name": "forward"}}, Code: "forward = relay"},
		rig.Plugin{Name: "guard", Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true}}}, Code: `
def pre_tool_call(ctx, event):
    note("checks " + event["tool"])
    wait("guard")`})
	idle := h.Status("idle").PID
	call := h.Begin("forward", rig.M{"tool": "asleep/info"})
	h.Reached("guard")

	h.Signal(syscall.SIGTERM)
	h.Ended(idle)
	h.Open("guard")
	call.Wait().OK()
	must(t, h.Wait())
	rig.Equal(t, "checks", h.Notes("checks"), []string{"guard 1.0.0 checks target/forward", "guard 1.0.0 checks asleep/info"})
}

func TestLargeStateOutlivesTheHostAndStaysOutOfTheRecord(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Code: `
def on_load(ctx, state):
    global text
    text = (state or "x" * 17_000_000) + VERSION[0]
def on_unload(ctx): return text
def relay(ctx, args): return [len(text), text[-4:]]`}
	h := rig.Start(t, a)
	h.Upgrade(a, "2.0.0")
	h.Restart()
	h.CLI("rollback", "a")
	var got []any
	h.Call("a/relay", nil).Result(&got)
	rig.Equal(t, "the state's length and end", got, []any{17_000_004.0, "1221"})

	if size := len(h.Read(".plughost/records/a.json")); size > 10_000 {
		t.Errorf("the record has %d bytes", size)
	}
	h.Stop()
	rig.Equal(t, "state files", len(glob(t, h, ".plughost/records/a.state/*")), 1)
}

func TestListenerThatIsStillStartingHearsOfTheLastCall(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"}, rig.Plugin{Name: "audit", Manifest: rig.M{"lazy": true, "events": []string{"on_tool_done"}}, Code: `
def on_load(ctx, state): wait("load")
def on_tool_done(ctx, event): note("heard of " + event["tool"])`})
	pid := h.Info("a").PID
	h.Reached("load")

	h.Signal(syscall.SIGTERM)
	h.Ended(pid)
	h.Open("load")
	must(t, h.Wait())
	rig.Equal(t, "notices", h.Notes("heard"), []string{"audit 1.0.0 heard of a/info"})
}

// savedCount waits until a probe's record holds this count of calls.
func savedCount(h *rig.Host, name string, count int) {
	h.Until(name+" is saved", func() bool {
		var record struct {
			Current struct{ State struct{ Count int } }
		}
		return json.Unmarshal([]byte(h.Read(".plughost/records/"+name+".json")), &record) == nil && record.Current.State.Count == count
	})
}

func TestKillKeepsTheStateOfWhatALongCallCouldReach(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t, rig.Plugin{Name: "busy"}, rig.Plugin{Name: "idle", Stateful: true},
		rig.Plugin{Name: "retry", Stateful: true, Manifest: rig.M{"events": []string{"on_tool_error"}}, Code: "def on_tool_error(ctx, event): pass"})
	h.Write("plugins/s/server.py", savingServer)
	h.Write("plugins/s/manifest.json", `{"name": "s", "version": "1.0.0", "mcp": {"command": "python3", "args": ["server.py"]}}`)
	h.Start()
	h.Info("idle")
	h.Info("retry")
	h.Call("s/count", nil).OK()
	server := h.Status("s").PID
	client := *h
	client.Hold("busy", "never")

	h.Signal(syscall.SIGTERM)
	savedCount(h, "idle", 1)
	savedCount(h, "retry", 1)
	h.Ended(server)
	h.Kill()
	h.Start()
	rig.Equal(t, "counts", []int{h.Info("idle").Count, h.Info("retry").Count}, []int{2, 2})
	rig.Contains(t, h.Call("s/count", nil).Body, "call 2")
}

func TestPluginsThatWereSavedStillServeTheRunningCall(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "busy", Needs: rig.M{"needed": "*"}},
		rig.Plugin{Name: "needed", Stateful: true},
		rig.Plugin{Name: "guard", Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true}}}, Code: `
log = (STAGE / "notes").open("a", buffering=1)
def pre_tool_call(ctx, event): log.write("checks " + event["tool"] + "\n")
def on_unload(ctx):
    log.close() # and on_load does not open it
    return {"count": 7}`})
	h.Info("needed")
	call := h.Begin("busy/relay", rig.M{"gate": "go", "tool": "needed/info"})
	h.Reached("go")

	h.Signal(syscall.SIGTERM)
	savedCount(h, "needed", 1)
	savedCount(h, "guard", 7)
	h.Open("go")
	rig.Equal(t, "count", call.Wait().Info().Count, 2)
	must(t, h.Wait())
	rig.Equal(t, "checks", h.Notes("checks"), []string{"checks needed/info", "checks busy/relay", "checks needed/info"})
	savedCount(h, "needed", 2)
}
