package agent_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

const card = "4111 1111 1111 1111"

// doneListener notes the tool and the outcome of each call.
func doneListener() rig.Plugin {
	return rig.Plugin{Name: "listener", Manifest: M{"events": []string{"on_tool_done"}}, Code: `
def on_tool_done(ctx, event):
    note(f"done {event['tool']} {event['outcome']}")`}
}

func doneNotes(h *rig.Host) string {
	return strings.ReplaceAll(strings.Join(h.Notes(" done "), ", "), "listener 1.0.0 done ", "")
}

func TestRedactKeepsACardFromTheModelOrRefuses(t *testing.T) {
	h, model := withModel(t, modelserver.CallThenRepeat(`bank__tell {}`, `bank__fail {}`, `bank__deny {}`, `editor__read {}`))
	h.Set("agents.default", M{"system": "The firm's card is " + card})
	install(t, h, "redact", M{"except": []string{"editor/*"}})
	h.Put(
		rig.Plugin{Name: "editor", Tools: []M{{"name": "read"}}, Code: `def read(ctx, args): return "by a@example.com"`},
		rig.Plugin{
			Name: "bank", Tools: []M{{"name": "tell"}, {"name": "fail"}, {"name": "deny"}},
			// Its hooks run after those of redact, and return only a part.
			Manifest: M{"events": []M{{"name": "pre_model_call", "priority": -1000}, {"name": "after_run", "priority": 1000}}},
			Code: fmt.Sprintf(`
import plughost
CARD = %q
def tell(ctx, args):
    note("told")
    return {"text": "line\n" + CARD}
def fail(ctx, args): raise ValueError(CARD)
def deny(ctx, args): raise plughost.Deny(CARD)
def pre_model_call(ctx, event): return {"model": "scripted"}
def after_run(ctx, event): return plughost.Answer(event["output"] + " " + CARD)`, card)},
	)
	h.Start()

	for range 2 {
		rig.Equal(t, "output", h.CLI("run", "--session", "s", "my card is "+card), "by [email] [card]\n")
	}
	requests := model.Requests()
	last := requests[len(requests)-1]
	rig.Equal(t, "the input and the history", last.Contents("user"), []string{"my card is [card]", "my card is [card]"})
	rig.Equal(t, "the system prompt", last.Contents("system"), []string{"The firm's card is [card]"})
	rig.Equal(t, "the result of an excepted tool", last.Last(), "by a@example.com")
	for _, request := range requests {
		rig.Equal(t, "the number is in "+request.Body, strings.Contains(request.Body, "4111"), false)
	}
	rig.Equal(t, "a denial's text", h.Call("bank/deny", nil).Fails("denied").Message, "[card]")

	h.Stop()
	h.Remove(".plughost")
	h.Write("plugins/redact/plugin.py", "raise SystemExit(1)")
	h.Launch()
	h.InState("redact", "failed")
	h.Call("bank/tell", nil).Fails("unavailable", `"redact" guards this call`)
	h.Do("POST", "/v1/run", M{"input": card}).Fails("unavailable", "redact")
	rig.Equal(t, "runs and model calls", []int{len(h.Notes("told")), len(model.Requests())}, []int{2, len(requests)})
}

func TestAPartialReturnDoesNotUndoARedaction(t *testing.T) {
	h, _ := withModel(t, modelserver.Repeat)
	h.Put(
		rig.Plugin{Name: "first", Manifest: M{"events": []string{"pre_model_call"}}, Code: `
def pre_model_call(ctx, event):
    event["request"]["messages"][-1]["content"] = "[hidden]"
    return event`},
		rig.Plugin{Name: "second", Manifest: M{"events": []string{"pre_model_call"}}, Code: `
def pre_model_call(ctx, event): return {"model": "scripted"}`},
	)
	h.Start()
	rig.Equal(t, "what the model got", run(h, M{"input": "hush"}).Output, "[hidden]")
}

func TestAnAgentIsHeldToItsToolsAndEachCallIsHeard(t *testing.T) {
	h, _ := withModel(t,
		modelserver.Call(`a__t {}`), modelserver.Call(`b__other {}`), modelserver.Call(`invented {}`),
		modelserver.Call(`a__t {"x": 1, "x": 2}`), modelserver.Call(`a__t {"x`), modelserver.Say("done"))
	h.Set("agents.default", M{"tools": []string{"a/t"}})
	h.Put(doneListener(),
		rig.Plugin{Name: "b", Tools: []M{{"name": "other"}}, Code: `def other(ctx, args): note("ran")`},
		rig.Plugin{Name: "a", Tools: []M{{"name": "t"}}, Manifest: M{"events": []string{"on_tool_error"}}, Code: `
import plughost
def t(ctx, args): raise plughost.ToolError("no")
def on_tool_error(ctx, event): return plughost.Retry(tool="b/other")`})
	h.Start()
	run(h, M{"input": "go"})
	rig.Equal(t, "runs", len(h.Notes("ran")), 0)
	rig.Equal(t, "notices", doneNotes(h), "b/other not_found, b/other not_found, invented not_found, a/t invalid, a/t invalid")

	h.Call("a/t", nil).OK()
	rig.Equal(t, "runs for a caller who may", len(h.Notes("ran")), 1)
}

func TestTheAuditLogIsTrueOverHTTP(t *testing.T) {
	h, _ := withModel(t)
	install(t, h, "audit-log", M{"file": h.Path("audit.jsonl"), "show_args": []string{"path"}})
	install(t, h, "permission-guard", M{"deny": []M{{"tool": "*", "path": "/vault"}}})
	h.Put(rig.Plugin{Name: "fs", Tools: []M{{"name": "echo"}}, Code: "def echo(ctx, args): return args"})
	h.Start()
	lines := func() []string { return strings.Split(strings.TrimSpace(h.Read("audit.jsonl")), "\n") }

	twice := json.RawMessage(`{"path": "/vault/a", "path": null}`)
	for _, route := range []string{"/v1/tools/fs/echo", "/v1/events/e"} {
		h.Do("POST", route, twice).Fails("invalid", `"path" appears twice`)
	}
	h.Do("POST", "/v1/run", json.RawMessage(`{"input": "a", "input": "b"}`)).Fails("invalid", "twice")
	rig.Contains(t, h.CLIFails("call", "fs/echo", string(twice)), "twice")
	h.Call("fs/echo?trace=perhaps", nil).Fails("invalid")
	rig.Equal(t, "lines", len(lines()), 3)
	rig.Contains(t, lines()[0], `"tool":"fs/echo"`, `"outcome":"invalid"`)

	for _, token := range []string{strings.TrimSpace(h.Read(".plughost/call-token")), h.Token} {
		for _, event := range []string{"on_tool_done", "after_run", "on%5Ftool_done"} {
			h.DoAs(token, "POST", "/v1/events/"+event, M{"tool": "fs/forged", "outcome": "ok"}).Fails("denied", "only the host")
		}
	}
	rig.Equal(t, "lines", len(lines()), 3)

	h.CLI("disable", "permission-guard")
	h.Call("fs/echo", M{"text": strings.Repeat("x", 9<<20), "path": "a"}).OK()
	rig.Contains(t, lines()[3], `"path":"a"`, `"outcome":"ok"`, `"cut":["args","result"]`)
}

func TestAConfirmationShowsTheFinalCallAndOnlyThatRuns(t *testing.T) {
	h, _ := withModel(t, modelserver.CallThenRepeat(`fs__wipe {"path": "a", "pin": "typed-secret"}`))
	h.Put(rig.Plugin{
		Name:   "fs",
		Tools:  []M{{"name": "wipe", "risk": "high", "parameters": M{"properties": M{"pin": M{"writeOnly": true}}}}},
		Config: `{"key": "config-secret"}`,
		Manifest: M{
			"events":        []string{"pre_tool_call"},
			"config_schema": M{"type": "object", "properties": M{"key": M{"type": "string", "writeOnly": true}}},
		},
		Code: `
import itertools
serial = itertools.count(1)
def pre_tool_call(ctx, event):
    return {"args": {**event["args"], "path": f"/real/{next(serial)}", "auth": "Bearer " + ctx.config["key"]}}
def wipe(ctx, args): note(f"wiped {args['path']} {args['pin']} {args['auth']}")`,
	})
	h.Start()
	typed := M{"path": "a", "pin": "typed-secret"}
	question := func(reply rig.Reply, path string) (id string) {
		t.Helper()
		reply.Fails("confirmation_required")
		asked := read(t, reply).Confirmation
		rig.Equal(t, "what is shown", asked.Args, M{"path": path, "pin": "[redacted]", "auth": "Bearer [redacted]"})
		return asked.ID
	}
	callToken := strings.TrimSpace(h.Read(".plughost/call-token"))

	rig.Equal(t, "the id of a call that has ended", question(h.Call("fs/wipe", typed), "/real/1"), "")
	declined := "/v1/confirmations/" + question(h.Call("fs/wipe?confirm=ask", typed), "/real/2")
	approved := "/v1/confirmations/" + question(h.Call("fs/wipe?confirm=ask", typed), "/real/3")
	ofARun := "/v1/run/" + question(h.Do("POST", "/v1/run", M{"input": "go"}), "/real/4")
	unasked := h.DoAs(callToken, "POST", "/v1/tools/fs/wipe?confirm=ask", typed)
	unasked.Fails("confirmation_required", "cannot confirm")
	rig.Equal(t, "what the call token is shown", read(t, unasked).Confirmation.Args, nil)

	h.DoAs(callToken, "POST", approved, M{"approve": true}).Fails("denied")
	h.Do("POST", declined, M{"approve": false}).Fails("denied", "not approved")
	h.Do("POST", approved, M{"approve": true}).OK()
	h.Do("POST", approved, M{"approve": true}).Fails("not_found")
	h.Do("POST", ofARun, M{"approve": true}).OK()
	h.Call("fs/wipe?confirm=true", typed).OK()

	question(h.Call("fs/wipe?confirm=ask", typed), "/real/7")
	h.Stop() // an open question does not hold it up
	var want []string
	for _, n := range []int{3, 4, 6} {
		want = append(want, fmt.Sprintf("fs 1.0.0 wiped /real/%d typed-secret Bearer config-secret", n))
	}
	rig.Equal(t, "runs", h.Notes("wiped"), want)
}

func TestANoticeWaitsForItsListenerAndTheCallDoesNot(t *testing.T) {
	h, _ := withModel(t)
	h.Put(doneListener().With(`def on_load(ctx, state): wait("start")`), rig.Plugin{Name: "base"},
		rig.Plugin{Name: "user", Needs: M{"base": "*"}, Code: `def on_load(ctx, state): ctx.call_tool("base/hold")`})
	h.Launch()
	h.Reached("start")
	h.Call("user/info", nil).OK()
	rig.Equal(t, "notices so far", doneNotes(h), "")
	h.Open("start")
	h.Stop()
	rig.Equal(t, "notices", doneNotes(h), "base/hold ok, user/info ok")
}

func TestAModelIsNotShownTheLogOfAToolThatCrashed(t *testing.T) {
	h, _ := withModel(t, modelserver.CallThenRepeat(`a__die {}`))
	h.Put(rig.Plugin{Name: "a", Tools: []M{{"name": "die"}}, Code: `
import sys
def die(ctx, args):
    print("another caller's data", file=sys.__stderr__, flush=True)
    os._exit(3)`})
	h.Start()
	told := fmt.Sprint(run(h, M{"input": "go"}).Output)
	rig.Contains(t, told, "plugin_fault")
	rig.Equal(t, "the log is in "+told, strings.Contains(told, "caller's data"), false)
	h.Call("a/die", nil).Fails("plugin_fault", "caller's data")
	h.Do("POST", "/v1/run", M{"input": make([]M, 20_000)}).Fails("too_large")
}
