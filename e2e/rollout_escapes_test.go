package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// These are the ways in which a version might get round its rollout, or a replay out of its bounds.

func TestNoReloadLetsAHeldVersionServe(t *testing.T) {
	h := rollingOut(t, rig.M{"compare": 200}, rig.Tax("1.0.0"))
	sampleTotals(t, h, 3)
	h.Put(rig.Tax("2.0.0").With(rig.WrongOver1000))
	h.AtStage("tax", "2.0.0", "held")
	h.CLI("rollback", "tax")

	h.Restart()
	must(t, h.CheckTotal(1))
	h.CLI("reload", "tax")
	h.AtStage("tax", "2.0.0", "comparing", "has had 1")

	h.Stop()
	h.Set("rollouts", rig.M{})
	h.Start()
	must(t, h.CheckTotal(20))
	h.AtStage("tax", "2.0.0", "held")
	h.CLI("reload", "tax")
	h.AtStage("tax", "2.0.0", "held")

	h.Put(rig.Tax("2.1.0"))
	h.Serving("tax", "2.1.0")
}

func TestAFileThatACandidateWritesSkipsNoRollout(t *testing.T) {
	const writes = `def charge(ctx, args): open("ledger.txt", "a").write(VERSION)`
	h := rollingOut(t, rig.M{"canary": []int{99}}, rig.Tax("1.0.0"))
	h.Put(rig.Tax("2.0.0").With(writes))
	h.AtStage("tax", "2.0.0", "canary")
	h.Until("the candidate writes", func() bool { return !strings.Contains(h.Call("tax/charge", nil).Body, "1.0.0") })
	h.AtStage("tax", "2.0.0", "held", "has written beside its code")
	h.CLI("reload", "tax")
	h.AtStage("tax", "2.0.0", "held", "has written beside its code")
	h.CLI("rollback", "tax")
	h.Put(rig.Tax("2.1.0"))
	h.AtStage("tax", "2.1.0", "held", "has written beside its code")
	h.CLI("promote", "tax")
	rig.Equal(t, "the version", h.Info("tax").Version, "2.1.0")
	rig.Contains(t, h.CLI("show", "tax"), "ledger.txt", "gets no rollout")
}

func TestCallsThatTheSampleLeavesOutPassNothing(t *testing.T) {
	h := rollingOut(t, rig.M{"compare": 20}, rig.Tax("1.0.0"))
	sampleTotals(t, h, 2)
	h.Call("tax/total", rig.M{"amount": 5, "scan": strings.Repeat("x", 300<<10)}).OK()
	risky := rig.Tax("2.0.0")
	h.Put(risky)
	h.AtStage("tax", "2.0.0", "held", "1 of 3 calls were not compared", "too large")

	risky.Tools[0]["confirm"] = true
	h.Put(risky.At("3.0.0"))
	h.AtStage("tax", "3.0.0", "held")
	h.CLI("promote", "tax")
	h.Put(risky.At("4.0.0"))
	h.AtStage("tax", "4.0.0", "held", "without a confirmation")
}

func TestAnOutageAtTheStartPromotesNothing(t *testing.T) {
	const failsOnce = `
def on_load(ctx, state):
    if os.path.exists(f"{STAGE}/outage"):
        os.remove(f"{STAGE}/outage")
        raise ValueError("the database is not up yet")`
	h := rollingOut(t, rig.M{"compare": 20}, rig.Tax("1.0.0").With(failsOnce))
	h.Stop()
	h.Put(rig.Tax("2.0.0"))
	h.Write("stage/outage", "")
	h.Start()
	h.AtStage("tax", "2.0.0", "comparing", "no sample yet")
	rig.Equal(t, "the version", h.Info("tax").Version, "1.0.0")
}

func TestNoCallerGetsTheConfigBeforeAnEdit(t *testing.T) {
	tax := func(version string, key rig.M) rig.Plugin {
		p := rig.Tax(version)
		p.Config, p.Manifest = `{"key": "old"}`, rig.M{"config_schema": rig.M{"type": "object", "properties": rig.M{"key": key}}}
		return p
	}
	h := rollingOut(t, rig.M{"canary": []int{90}}, tax("1.0.0", rig.M{}))
	h.Put(tax("2.0.0", rig.M{"maxLength": 3}))
	h.AtStage("tax", "2.0.0", "canary")
	for _, key := range []string{"new", "too long for the candidate"} {
		h.SetKey("tax", "key", key).OK()
		for range 10 {
			rig.Equal(t, "the config", h.Info("tax").Config, rig.M{"key": key})
		}
	}
	h.AtStage("tax", "2.0.0", "canary", "does not run", "key")
}

func TestAnAutomaticRollbackDecidesNoRollout(t *testing.T) {
	tax := func(version string) rig.Plugin {
		p := rig.Tax(version)
		p.Manifest = rig.M{"config_schema": rig.M{"type": "object"}}
		return p
	}
	h := rollingOut(t, rig.M{"compare": 20}, tax("1.0.0"))
	h.Set("reload.probation", "1h")
	h.Restart()
	for _, dropped := range []bool{true, false} {
		h.Put(tax("2.0.0"))
		h.AtStage("tax", "2.0.0", "comparing")
		h.CLI("promote", "tax")
		h.Put(tax("3.0.0"))
		h.AtStage("tax", "3.0.0", "comparing", "no sample yet")
		h.SetKey("tax", "note", "edited").OK()
		if dropped {
			h.CLI("rollback", "tax")
		}
		h.Call("tax/crash", nil).Fails("plugin_fault")
		rig.Equal(t, "the version", h.Info("tax").Version, "1.0.0")
		status := h.Settle("tax")
		rig.Equal(t, "pinned, and with no candidate", []bool{status.Pinned, status.Candidate == nil}, []bool{dropped, dropped})
	}
}

func TestAKeptContextTakesNoReplayToAToolThatWrites(t *testing.T) {
	const keeps = `
def on_load(ctx, state):
    global kept
    kept = ctx
def total(ctx, args):
    return kept.call_tool("ledger/write" if WRITES(args) else "ledger/read", {})
`
	tax := func(version, writes string) rig.Plugin {
		p := rig.Tax(version).With(keeps + "WRITES = lambda args: " + writes)
		p.Needs, p.Tools[0]["timeout"] = rig.M{"ledger": "*"}, "2s"
		return p
	}
	ledger := rig.Plugin{Name: "ledger", Tools: []rig.M{{"name": "write"}, {"name": "read", "read_only": true}}, Code: `
def write(ctx, args): return note("write") or 1
def read(ctx, args): return 1`}
	h := rollingOut(t, rig.M{"compare": 20}, tax("1.0.0", `args["amount"] == 1`), ledger)
	for amount := range 2 {
		h.Call("tax/total", rig.M{"amount": amount}).OK()
	}
	h.Put(tax("1.1.0", `args["amount"] == 1`))
	h.AtStage("tax", "1.1.0", "held", "1 of 2 calls were not compared")
	h.Put(tax("2.0.0", "True"))
	h.Dropped("tax", "2.0.0", "did not make with its own ctx")
	rig.Equal(t, "writes", len(h.Notes("write")), 1)
}

func TestAThreadThatWritesIsNoDifference(t *testing.T) {
	tax := func(version string) rig.Plugin {
		p := rig.Tax(version).With(`
def on_load(ctx, state):
    global kept
    kept = ctx
def write():
    try: note(f"thread got {kept.call_tool('tax/charge', {})['version']}")
    except Exception as error: note(f"thread failed: {error}")
def total(ctx, args):
    if VERSION == "2.0.0":
        threading.Thread(target=write).start()
        time.sleep(0.1)
    return 1`)
		return p
	}
	h := rollingOut(t, rig.M{"compare": 20}, tax("1.0.0"))
	h.Call("tax/total", nil).OK()
	h.Upgrade(tax("2.0.0"), "2.0.0")
	h.Noted("thread")
	rig.Equal(t, "what the thread got", h.Notes("thread"), []string{"tax 2.0.0 thread got 2.0.0"})
}

func TestACandidateThatHangsOrDeniesTakesNoTasks(t *testing.T) {
	tax := func(version string) rig.Plugin {
		p := rig.Tax(version)
		p.Manifest = rig.M{"config_schema": rig.M{"type": "object"}}
		return p
	}
	h := rollingOut(t, rig.M{"canary": []int{50}}, tax("1.0.0"))
	h.Put(tax("2.0.0").With(`def on_load(ctx, state): ctx.config and wait("load")`))
	h.AtStage("tax", "2.0.0", "canary")
	h.SetKey("tax", "key", "new").OK()
	h.Reached("load")
	for range 10 {
		rig.Equal(t, "the version", h.Info("tax").Version, "1.0.0")
	}
	rig.Equal(t, "it has yet to time out", h.Status("tax").Error, "")
	h.Open("load")

	h.Put(tax("3.0.0").With("import plughost\ndef charge(ctx, args): raise plughost.Deny('no')"))
	h.AtStage("tax", "3.0.0", "canary")
	h.Until("it is dropped", func() bool { h.Call("tax/charge", nil); return h.Status("tax").Pinned })
	h.Dropped("tax", "3.0.0", "fails in")
}
