package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// unruly is a probe with a tool for each way to go wrong.
func unruly(name string) rig.Plugin {
	return rig.Plugin{
		Name: name,
		Tools: []rig.M{
			{"name": "throw"}, {"name": "decline"}, {"name": "deny"}, {"name": "die"}, {"name": "shout"},
			{"name": "spin", "timeout": "200ms"}, {"name": "slow", "timeout": "200ms"}, {"name": "freeze", "timeout": "200ms"},
			{"name": "strict", "parameters": rig.M{"type": "object", "required": []string{"city"}}},
		},
		Code: `
import signal, sys, plughost
def throw(ctx, args): raise RuntimeError("out of order")
def decline(ctx, args): raise plughost.ToolError("no such city")
def deny(ctx, args): raise plughost.Deny("not today")
def die(ctx, args):
    print("last words", file=sys.stderr, flush=True)
    os._exit(3)
def shout(ctx, args):
    sys.stderr.write("noise\n" * args["lines"])
    sys.stderr.flush()
def spin(ctx, args):
    print("last words", file=sys.stderr, flush=True)
    while True: time.sleep(0.001)
def freeze(ctx, args):
    print("last words", file=sys.stderr, flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(60)  # the signal takes a moment
slow, strict = hold, info`,
	}
}

// supervised is the part of a status that rig.Status leaves out.
type supervised struct {
	LastCrash string `json:"last_crash"`
	Counts    struct{ Faults, Crashes, Running int }
}

func supervision(h *rig.Host, name string) (s supervised) {
	h.Do("GET", "/v1/plugins/"+name, nil).Decode(&s)
	return s
}

func reasons(h *rig.Host, name string) string { return fmt.Sprint(h.Journal(name)) }

func faultThrice(h *rig.Host, name string) {
	for range 3 {
		h.Call(name+"/throw", nil).Fails("plugin_fault", "out of order")
	}
}

func TestCrashLoopBacksOffThenFails(t *testing.T) {
	t.Parallel()
	a := unruly("a").With(`
def on_load(ctx, state):
    note(f"starts at {time.time()}")
    if (STAGE / "doomed.open").exists():
        threading.Timer(0.05, die, (ctx, {})).start()`)
	h := rig.Start(t, a, rig.Plugin{Name: "user", Needs: rig.M{"a": "*"}}, rig.Plugin{Name: "other"})
	other := h.Info("other")

	h.Open("doomed")
	h.Call("a/die", nil).Fails("plugin_fault", "exit status 3", "last words")
	rig.Contains(t, h.InState("a", "failed").Error, "crashed 5 times", "plughost reload a", "last words")
	rig.Contains(t, supervision(h, "a").LastCrash, "exit status 3", "last words")
	rig.Contains(t, reasons(h, "a"), "exit status 3", "last words", "restarted after a crash")
	h.Call("a/info", nil).Fails("unavailable", "failed")
	h.InState("user", "blocked")
	rig.Equal(t, "the other plugin's process", h.Info("other").PID, other.PID)

	starts := h.Notes("starts at")
	rig.Equal(t, "starts", len(starts), 5)
	var previous float64
	for i, least := range []float64{0, 0.1, 0.3, 0.9, 2.7} {
		var at float64
		_, err := fmt.Sscanf(starts[i], "a 1.0.0 starts at %f", &at)
		must(t, err)
		if at-previous < least {
			t.Errorf("start %d came after %.2f s, want at least %.1f s", i+1, at-previous, least)
		}
		previous = at
	}

	h.Remove("stage/doomed.open")
	h.CLI("reload", "a")
	h.Serving("a", "1.0.0")
	h.Serving("user", "1.0.0")
}

func TestEditMendsACrashLoop(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, unruly("a"))
	for range 5 {
		h.Call("a/die", nil).Fails("plugin_fault")
	}
	h.InState("a", "failed")
	h.Upgrade(unruly("a"), "1.0.1")
}

func TestHooksApplyThroughARestart(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"}.Noting("ping"), rig.Plugin{Name: "hook", Manifest: rig.M{"events": []string{"ping"}}, Code: `
def ping(ctx, event): return {"seen": True}
def on_load(ctx, state):
    if (STAGE / "slow.open").exists():
        wait("start")`})
	h.Open("slow")
	h.Call("hook/crash", nil).Fails("plugin_fault")
	ping := rig.Go(func() rig.Reply { return h.Emit("ping", rig.M{}) })
	h.Reached("start")
	h.Noted("sees ping")
	h.Open("start")
	rig.Contains(t, ping.Wait().Body, `"seen"`)
}

func TestDegradedAndHealed(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, unruly("a"))
	before := h.Info("a")
	for range 2 {
		h.Call("a/throw", nil).Fails("plugin_fault")
		h.Call("a/throw", nil).Fails("plugin_fault")
		h.Info("a")
	}
	rig.Equal(t, "states while no three faults were in a row", h.States("a"), "starting active")

	faultThrice(h, "a")
	h.InState("a", "degraded")
	rig.Contains(t, reasons(h, "a"), "three faults in a row", "out of order")
	rig.Equal(t, "process", h.Info("a").PID, before.PID)
	h.Serving("a", "1.0.0")
}

func TestBlame(t *testing.T) {
	t.Parallel()
	a := unruly("a").With(`
def hold(ctx, args):
    note("runs")
    while not ctx.cancelled: time.sleep(0.01)
    wait(args["gate"])`)
	a.Needs = rig.M{"b": "*"}
	h := rig.Start(t, a, unruly("b"))

	h.Call("a/decline", nil).Fails("tool_error")
	h.Call("a/deny", nil).Fails("denied")
	h.Call("a/strict", nil).Fails("invalid")
	h.Call("a/relay", rig.M{"tool": "b/absent"}).Fails("not_found")
	for tool, code := range map[string]string{"b/throw": "plugin_fault", "b/die": "plugin_fault", "b/decline": "tool_error"} {
		rig.Equal(t, "plugin named for "+tool, h.Call("a/relay", rig.M{"tool": tool}).Fails(code).Plugin, "b")
	}
	h.Call("a/relay", rig.M{"tool": "b/slow", "args": rig.M{"gate": "late"}}).Fails("timeout")
	h.Open("late")

	hangUp := h.BeginAndHangUp("a/hold", rig.M{"gate": "gone"})
	h.Noted("a 1.0.0 runs")
	hangUp()
	h.Reached("gone") // the host has passed the cancellation on
	rig.Equal(t, "faults of a while the call runs on", supervision(h, "a").Counts.Faults, 0)
	h.Open("gone")
	h.Until("the abandoned call ends", func() bool { return supervision(h, "a").Counts.Running == 0 })

	rig.Equal(t, "faults of a", supervision(h, "a").Counts.Faults, 0)
	rig.Equal(t, "faults of b", supervision(h, "b").Counts.Faults, 3)
}

func TestOneCallTimesOutBesideAnother(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, unruly("a"))
	other := h.Hold("a", "both")
	h.Call("a/slow", rig.M{"gate": "both"}).Fails("timeout")
	h.Open("both")
	rig.Equal(t, "process of the next call", h.Info("a").PID, other.Wait().Info().PID)
}

func TestStuckPluginIsKilledAndRestarted(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]string{"it spins": "a/spin", "it stops reading": "a/freeze"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.Start(t, unruly("a"))
			first := h.Info("a")
			h.Call(tool, nil).Fails("timeout")
			more := h.Begin("a/hold", rig.M{"gate": "never", "fill": strings.Repeat("x", 1<<20)}) // more than a pipe holds

			h.Ended(first.PID)
			more.Wait().Fails("unavailable")
			if h.Info("a").PID == first.PID {
				t.Error("the stuck process still serves")
			}
			rig.Contains(t, supervision(h, "a").LastCrash, "after its deadline", "last words")
			rig.Contains(t, reasons(h, "a"), "after its deadline", "last words")
		})
	}
}

func TestCrashDuringAHandOverIsReported(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a, rig.Plugin{Name: "other", Manifest: rig.M{"lazy": true}})
	old := h.Info("a")
	h.Put(a.At("2.0.0").With(`
def on_load(ctx, state):
    wait("load")`))
	h.Reached("load")
	must(t, syscall.Kill(old.PID, syscall.SIGKILL))
	h.Ended(old.PID)
	h.Settle("other") // the host looks at every plugin, and a cannot settle yet
	rig.Equal(t, "state", h.Status("a").State, "reloading")
	h.Open("load")
	h.Serving("a", "2.0.0")
	rig.Contains(t, supervision(h, "a").LastCrash, "killed")
	rig.Equal(t, "loads of the new version", len(h.Notes("waits at load")), 1)
}

func TestLogFloodIsDroppedAndCounted(t *testing.T) {
	t.Parallel()
	const lines = 200_000
	h := rig.Start(t, unruly("a"))
	h.Call("a/shout", rig.M{"lines": lines}).OK()
	h.Until("the log tells of the loss", func() bool {
		h.Call("a/shout", rig.M{"lines": 1}).OK()
		return strings.Contains(h.Do("GET", "/v1/plugins/a/logs", nil).Body, "log lines were dropped")
	})
	if kept := strings.Count(h.Log(), "noise"); kept > lines/2 {
		t.Errorf("the host's log has %d of %d lines", kept, lines)
	}
}

func TestStartThatIsOvertakenIsNoFailure(t *testing.T) {
	t.Parallel()
	a := unruly("a")
	h := rig.Start(t, a.With(`if (STAGE / "slow.open").exists(): wait("import")`))
	h.Open("slow")
	h.Call("a/die", nil).Fails("plugin_fault")
	h.Reached("import")
	h.Upgrade(a, "2.0.0")
	rig.Equal(t, "crashes", supervision(h, "a").Counts.Crashes, 1)
}
