package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestAnotherFaultOfTheRestoredVersionIsNoExcuse(t *testing.T) {
	h := upgraded(t, reliant("a"), reliant("a").With(askIsBroken))
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	h.Open("down")
	failThrice(h, "a/ask")
	h.Stays("a", "1.0.0")
	var record struct{ Suspicion, Pin json.RawMessage }
	if err := json.Unmarshal([]byte(h.Read(".plughost/records/a.json")), &record); err != nil {
		t.Fatal(err)
	}
	rig.Contains(t, string(record.Pin), "typo") // as its reason
	rig.Contains(t, string(record.Suspicion), "faults")
	rig.Lacks(t, string(record.Suspicion), "typo")
}

func TestExcuseCoversOnlyItsOwnFault(t *testing.T) {
	a := reliant("a").With(`
def connect():
    if down(): raise ConnectionError(f"no answer to request {time.time_ns()}")`)
	h := upgraded(t, a, a.With(`
def connect(): # on another line
    if down(): raise ConnectionError(f"no answer to request {time.time_ns()}")
    return misspelt`))
	h.Open("down")
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	failThrice(h, "a/ask")
	returned(t, h)
	failThrice(h, "a/ask")
	h.Stays("a", "2.0.0")

	h.Remove("stage/down.open")
	h.Restart() // which ends the probation of all else
	failThrice(h, "a/ask")
	rig.Contains(t, rolledBackTo(h, "1.0.0").Error, "NameError")
}

func TestCrashWithAnotherErrorIsNoExcuse(t *testing.T) {
	dying := func(words string) rig.Plugin {
		return reliant("a").With("def insist(ctx, args):\n    os.write(2, b'" + words + "\\n')\n    os._exit(1)")
	}
	h := upgraded(t, dying("OSError: the service is away"), dying("NameError: misspelt"))
	h.Call("a/insist", nil).Fails("plugin_fault")
	rolledBackTo(h, "1.0.0")
	h.Call("a/insist", nil).Fails("plugin_fault")
	h.Info("a")
	h.Stays("a", "1.0.0")
}

func TestCallThatLacksAUsualArgumentIsNoEvidence(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Code: `def relay(ctx, args): return args["name"]`}
	h := rig.New(t, a)
	h.Set("reload.probation", "1h")
	h.Start()
	h.Call("a/relay", rig.M{"name": "x"}).OK()
	mistype := func() {
		for range 3 {
			h.Call("a/relay", rig.M{"nmae": "x"}).Fails("plugin_fault")
		}
	}
	h.Upgrade(a, "2.0.0")
	mistype()
	h.Stays("a", "2.0.0")

	h.Upgrade(a.With("def relay(ctx, args): return misspelt"), "3.0.0")
	mistype() // it is broken for any input
	rolledBackTo(h, "2.0.0")
}

func TestNewerVersionIsTriedOnceThoughNoCallComes(t *testing.T) {
	h := upgraded(t, reliant("a"), reliant("a"))
	h.Open("down")
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	h.Until("the status tells of the try", func() bool { return !retryAt(h, "a").IsZero() })
	h.Set("reload.probation", "20ms")
	returned(t, h)

	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	rig.Equal(t, "another try is planned", !retryAt(h, "a").IsZero(), false)
	h.Stays("a", "1.0.0")

	h.Remove("stage/down.open") // that try was no verdict
	h.Call("a/ask", nil).OK()
	returned(t, h)
}

func TestErrorOfAFailedRollbackEndsWithTheOutage(t *testing.T) {
	a := reliant("a").With(connectsOnLoad)
	h := upgraded(t, a, a)
	h.Open("down")
	failThrice(h, "a/ask")
	status := h.Await("a", "cannot be rolled back", func(s rig.Status) bool { return strings.Contains(s.Error, "cannot be rolled back") })
	rig.Equal(t, "it suggests a reload mode", strings.Contains(status.Error, `"restart"`), false)

	h.Remove("stage/down.open")
	h.Call("a/ask", nil).OK()
	h.Serving("a", "2.0.0")
}
