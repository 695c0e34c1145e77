package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func rollingOut(t *testing.T, plan rig.M, plugins ...rig.Plugin) *rig.Host {
	t.Parallel()
	h := rig.New(t, plugins...)
	h.Set("rollouts", rig.M{"tax": plan})
	h.Start()
	return h
}

func sampleTotals(t *testing.T, h *rig.Host, calls int) {
	t.Helper()
	for n := range calls {
		must(t, h.CheckTotal(n))
	}
}

func TestRolloutsUnderLoad(t *testing.T) {
	h := rollingOut(t, rig.M{"compare": 200, "canary": []int{25, 50}}, rig.Tax("1.0.0"))
	sampleTotals(t, h, 200)
	old := h.Status("tax")
	var faults atomic.Int64
	traffic := h.TrafficOf(4, func(n int) error {
		if n%2 == 0 {
			return h.CheckTotal(n / 2)
		} else if reply := h.Call("tax/charge", nil); strings.Contains(reply.Body, "ZeroDivisionError") {
			faults.Add(1)
		} else if reply.Status != http.StatusOK {
			return fmt.Errorf("a charge failed: %v", reply)
		}
		return nil
	})

	h.Put(rig.Tax("1.1.0").With(rig.WrongOver1000))
	held := h.AtStage("tax", "1.1.0", "held", "`total` differs in", "of 200 calls")
	rig.Equal(t, "share and differences", []int{held.Share, len(held.Differences)}, []int{0, 1})
	rig.Contains(t, strings.Join(held.Noise, " "), "at", "id")
	rig.Contains(t, h.CLI("show", "tax"), "held", held.Differences[0].Summary, string(held.Differences[0].Examples[0].New))
	traffic.Flow()

	h.Put(rig.Tax("1.2.0").With(`def charge(ctx, args): return {"rate": 0.2 / bool(next(numbers) % 5)}`))
	dropped := h.Dropped("tax", "1.2.0", "at 25% of the tasks", "faults in")
	rig.Equal(t, "the process and the stack", []any{dropped.PID, dropped.Stack()}, []any{old.PID, []string(nil)})
	rig.Equal(t, "some caller met it", faults.Load() > 0, true)

	h.Put(rig.Tax("1.3.0"))
	status := h.Serving("tax", "1.3.0")
	traffic.Flow()
	traffic.Stop()
	rig.Equal(t, "pinned, candidate and stack", []any{status.Pinned, status.Candidate == nil, status.Stack()}, []any{false, true, []string{"1.0.0"}})
	rig.Equal(t, "loads of the promoted version", len(h.Notes("1.3.0 on_load")), 1)
	rig.Contains(t, reasons(h, "tax"), "takes 25% of the tasks", "takes 50% of the tasks", "it was promoted, since at 50%", "answered 200 calls as the old version does")
	h.Ended(old.PID)
}

func TestAHeldCandidateWaitsForAPersonAndForNothingElse(t *testing.T) {
	tax := func(version, config string) rig.Plugin {
		p := rig.Tax(version)
		p.Live, p.Config = true, config
		p.Manifest = rig.M{"config_schema": rig.M{"type": "object", "additionalProperties": version != "1.0.0", "properties": rig.M{"note": rig.M{"type": "string"}}}}
		return p
	}
	h := rollingOut(t, rig.M{"compare": 50}, tax("1.0.0", `{"note": "a"}`))
	h.Put(tax("2.0.0", `{"note": "of the new one"}`).With(rig.WrongOver1000))
	h.AtStage("tax", "2.0.0", "comparing", "no sample yet")
	must(t, h.CheckTotal(1))
	h.AtStage("tax", "2.0.0", "comparing", "has had 1")
	must(t, h.CheckTotal(20))
	h.AtStage("tax", "2.0.0", "held", "`total` differs in 1 of 2 calls")
	rig.Equal(t, "the old version's config", h.Info("tax").Config, rig.M{"note": "a"})

	h.SetKey("tax", "note", "b").OK()
	rig.Equal(t, "the config after an edit", h.Info("tax").Config, rig.M{"note": "b"})
	h.Write("plugins/tax/config.json", `{"note": "c", "only_new": true}`)
	h.Configured("tax", "note", "c")

	h.Kill()
	h.Start()
	h.AtStage("tax", "2.0.0", "held", "`total` differs in 1 of 2 calls")
	sampleTotals(t, h, 25)
	h.Await("tax", "has examples again", func(s rig.Status) bool { return len(s.Candidate.Differences[0].Examples) > 0 })
	rig.Equal(t, "the config after a restart", h.Info("tax").Config, rig.M{"note": "c"})
	h.Call("tax/crash", nil).Fails("plugin_fault")
	h.CLI("reload", "tax", "--force")
	h.AtStage("tax", "2.0.0", "held")
	rig.Equal(t, "the version after a crash and a forced reload", h.Info("tax").Version, "1.0.0")

	h.CLI("rollback", "tax")
	rig.Equal(t, "who dropped it", h.Dropped("tax", "2.0.0").Pin.By, "admin")
	rig.Contains(t, h.CLIFails("promote", "tax"), "no candidate")
	h.CLI("reload", "tax")
	h.AtStage("tax", "2.0.0", "held")
	h.Do("POST", "/v1/plugins/tax/promote", rig.M{"candidate": "1.9.0"}).Fails("conflict")
	h.CLI("promote", "tax")
	rig.Equal(t, "the config of the promoted version", h.Info("tax").Config, rig.M{"note": "c", "only_new": true})

	h.Put(tax("3.0.0", ""))
	h.AtStage("tax", "3.0.0", "held")
	h.CLI("rollback", "tax", "--to", "1.0.0")
	rig.Equal(t, "version and candidate after a rollback", []any{h.Info("tax").Version, h.Status("tax").Candidate == nil}, []any{"1.0.0", true})
}

func TestAReplayChangesNothingAndIsSeenByNobody(t *testing.T) {
	const nested = `
def total(ctx, args):
    note("total")
    ctx.emit("totalled", {})
    ctx.call_tool("ledger/write", {"n": args["amount"]})
    return {"total": ctx.call_tool("tax/part", args) + ctx.call_tool("ledger/read", args), "by": ctx.caller, "from": __file__, "sent": args["card"]}
def part(ctx, args): return args["amount"]`
	tax := func(version string) rig.Plugin {
		p := rig.Tax(version).With(nested)
		card := rig.M{"type": "object", "properties": rig.M{"card": rig.M{"type": "string", "writeOnly": true}}}
		p.Needs, p.Tools = rig.M{"ledger": "*"}, []rig.M{{"name": "total", "read_only": true, "parameters": card}, {"name": "part", "read_only": true, "internal": true}, {"name": "charge"}}
		return p
	}
	ledger := rig.Plugin{Name: "ledger", Tools: []rig.M{{"name": "write"}, {"name": "read", "read_only": true}}, Code: `
def write(ctx, args): note("write")
def read(ctx, args): return note("read") or 1`}
	guard := rig.Plugin{Name: "guard", Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true}, {"name": "on_tool_done"}, {"name": "totalled"}}}, Code: `
def pre_tool_call(ctx, call): note("hook")
on_tool_done = totalled = pre_tool_call`}
	h := rollingOut(t, rig.M{"compare": 20}, tax("1.0.0"), ledger, guard)
	for amount := range 3 {
		h.Call("tax/total", rig.M{"amount": amount, "card": "4111-1111"}).OK()
	}
	h.Call("tax/charge", nil).OK()
	traces := func() []any {
		var status struct{ Counts struct{ Calls, Faults int } }
		h.Do("GET", "/v1/plugins/tax", nil).Decode(&status)
		return []any{len(h.Notes("hook")), len(h.Notes("write")), len(h.Notes("read")), status.Counts, h.CLI("calls")}
	}
	before := traces()

	h.Upgrade(tax("1.0.0").With(`def charge(ctx, args): note("write")`), "1.1.0")
	rig.Equal(t, "the new version was tried", len(h.Notes("1.1.0 total")), 3)
	h.Put(tax("1.2.0").With(`def part(ctx, args): return ctx.call_tool("ledger/write", {"other": 1})`))
	h.AtStage("tax", "1.2.0", "held")
	rig.Contains(t, h.CLI("show", "tax"), "ledger/write, which is not read_only")
	rig.Lacks(t, h.CLI("show", "tax"), "4111")
	h.Put(tax("1.3.0").With(`def part(ctx, args): return ctx.call_tool("ledger/read", {"other": 1})`))
	h.AtStage("tax", "1.3.0", "held")
	rig.Contains(t, h.CLI("show", "tax"), "a guard would have to judge")
	h.Put(tax("1.4.0").With("plain = total\n" + `def total(ctx, args): return {**plain(ctx, args), "sent": "card " + args["card"]}`))
	h.AtStage("tax", "1.4.0", "held", "`sent` differs in 3 of 3 calls")
	shown := h.CLI("show", "tax") + h.Do("GET", "/v1/plugins/tax", nil).Body + h.Log()
	rig.Contains(t, shown, "card [redacted]")
	rig.Lacks(t, shown, "4111")
	h.Put(tax("1.5.0").With(`def part(ctx, args): return {}[str(args)]`))
	h.Dropped("tax", "1.5.0", "faults in", "KeyError")
	rig.Contains(t, h.CLIFails("rollback", "tax"), "has just been dropped", "--to")
	h.Put(tax("1.6.0").With(`def part(ctx, args): print(args, flush=True); os._exit(3)`))
	h.Await("tax", "has dropped 1.6.0", func(s rig.Status) bool { return s.Pinned && strings.Contains(s.Pin.Reason, "1.6.0") })
	rig.Lacks(t, h.Log()+h.CLI("logs", "tax")+h.CLI("journal")+h.CLI("show", "tax"), "4111")
	rig.Equal(t, "hooks, writes, reads, counts and records", traces(), before)
}

func TestATaskSeesOneVersionWithItsHooks(t *testing.T) {
	tax := func(version string) rig.Plugin {
		p := rig.Tax(version).With(`
def charge(ctx, args): return [args["hook"], VERSION, ctx.call_tool("tax/info", {})["version"]]
def pre_tool_call(ctx, call): return {**call, "args": {"hook": VERSION}}`)
		p.Manifest = rig.M{"events": []rig.M{{"name": "pre_tool_call", "tools": []string{"tax/charge"}}}}
		return p
	}
	h := rollingOut(t, rig.M{"canary": []int{50}}, tax("1.0.0"))
	h.Put(tax("2.0.0"))
	h.AtStage("tax", "2.0.0", "canary", "waits for calls")
	bothServe := func() {
		seen := map[string]bool{}
		for range 30 {
			var versions []string
			h.Call("tax/charge", nil).Result(&versions)
			seen[strings.Join(versions, " ")] = true
		}
		rig.Equal(t, "the versions of hook, tool and nested tool", seen, map[string]bool{"1.0.0 1.0.0 1.0.0": true, "2.0.0 2.0.0 2.0.0": true})
	}
	bothServe()
	rig.Contains(t, h.CLI("calls"), "1.0.0", "2.0.0")
	h.Restart()
	rig.Equal(t, "the share after a restart", h.Status("tax").Candidate.Share, 50)
	bothServe()

	h.Put(tax("1.0.0").With("# the same number"))
	alias := "1.0.0+" + h.AtStage("tax", "1.0.0", "canary").Digest[:8]
	h.Until("a record names the candidate", func() bool { h.Call("tax/charge", nil).OK(); return strings.Contains(h.CLI("calls"), alias) })
	renamed := tax("1.1.0").With("buy = charge")
	renamed.Tools, renamed.Manifest = []rig.M{{"name": "total"}, {"name": "buy"}}, nil
	h.Put(renamed)
	h.AtStage("tax", "1.1.0", "held", "lacks the tool `charge`")
	h.Put(tax("1.0.0"))
	h.Await("tax", "has no candidate", func(s rig.Status) bool { return s.Candidate == nil && !s.Pinned })
	h.Put(tax("2.1.0").With("def on_load(ctx, state): raise ValueError('no licence')"))
	rig.Equal(t, "a candidate that does not load", h.Refused("tax", "no licence").Candidate == nil, true)
}

func TestAFixIsNotHeldUp(t *testing.T) {
	h := rollingOut(t, rig.M{"compare": 200, "canary": []int{25, 50}}, rig.Tax("1.0.0").With("def rate(amount): return 1 / 0"))
	h.Call("tax/total", rig.M{"amount": 5}).Fails("plugin_fault")
	h.Put(rig.Tax("1.0.1"))
	h.AtStage("tax", "1.0.1", "canary", "that the old version fails")
	h.Until("the fix serves", func() bool { h.Call("tax/charge", nil); return h.Status("tax").Version == "1.0.1" })
	rig.Contains(t, reasons(h, "tax"), "the old version is the one that fails")

	h.Stop()
	h.Put(rig.Tax("1.0.1").With("def on_load(ctx, state): assert not os.path.exists(f'{STAGE}/broken')"))
	h.Start()
	h.CLI("promote", "tax")
	h.Stop()
	h.Write("stage/broken", "")
	h.Put(rig.Tax("1.0.2"))
	h.Start()
	h.Serving("tax", "1.0.2")
	rig.Contains(t, reasons(h, "tax"), "it runs, and the old version does not")
}

func TestWhatCannotRunTwiceGetsNoRollout(t *testing.T) {
	billing := rig.Plugin{Name: "billing", Needs: rig.M{"tax": "^1"}}
	h := rollingOut(t, rig.M{"compare": 10}, rig.Tax("1.0.0"), billing)
	h.Put(rig.Tax("2.0.0"))
	h.Refused("tax", `"billing" needs "tax" ^1`)
	billing.Version, billing.Needs = "2.0.0", rig.M{"tax": "^2"}
	h.Put(billing)
	h.Serving("tax", "2.0.0")

	stateful := rig.Tax("2.1.0")
	stateful.Stateful = true
	h.Put(stateful)
	h.AtStage("tax", "2.1.0", "comparing") // the old version has no state to hand over
	h.CLI("promote", "tax")
	h.Upgrade(stateful, "2.2.0")
	rig.Contains(t, strings.Join(h.Status("tax").Warnings, "\n"), "gets no rollout", `"reload": "overlap"`)
	stateful.Manifest = rig.M{"reload": "overlap"}
	h.Put(stateful.At("2.3.0"))
	h.AtStage("tax", "2.3.0", "comparing", "no sample yet")

	guard := rig.Tax("2.4.0").With("def pre_tool_call(ctx, call): pass")
	guard.Manifest = rig.M{"reload": "overlap", "events": []rig.M{{"name": "pre_tool_call", "guard": true}}}
	h.Upgrade(guard, "2.4.0")
	rig.Contains(t, reasons(h, "tax"), `switch at one instant with "billing"`, "hands its state over", "with no rollout: it is a guard")
}

func TestTheExampleOfARollout(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h, page := rig.New(t), readPage(t, "docs/rollouts.md")
	for _, block := range regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n").FindAllStringSubmatch(page, -1) {
		switch file, language, text := block[1], block[2], block[3]; language {
		case "yaml":
			h.Write("config.yaml", h.Read("config.yaml")+"\n"+text)
		case "sh":
			h.Start()
			rig.Equal(t, "exit status", h.Exec("sh", "-ec", text).Exit, 0)
		default:
			h.Write(file, text)
		}
	}
	const summary = "`total` differs in 1 of 2 calls"
	rig.Equal(t, "noise", h.AtStage("tax", "1.0.0", "held", summary).Noise, []string{"at"})
	rig.Contains(t, page, summary)
	rig.Contains(t, h.CLI("show", "tax"), summary, "6000", "6250")
}
