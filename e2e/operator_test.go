package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func saysNothingOf(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%s", part, text)
		}
	}
}

func TestTheOperatorIsToldWhatStopsAndWhatIsRefused(t *testing.T) {
	t.Parallel()
	mid := rig.Plugin{Name: "mid", Needs: rig.M{"base": "*"}, Code: "def pre_tool_call(ctx, event): pass\n",
		Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true, "tools": []string{"free/*"}}}}}
	h := rig.New(t, rig.Plugin{Name: "base"}, mid, rig.Plugin{Name: "top", Needs: rig.M{"mid": "*"}},
		rig.Plugin{Name: "free", Manifest: rig.M{"lazy": true, "optional_dependencies": rig.M{"base": "*"}}})
	h.Start()
	listed := func(parts ...string) {
		t.Helper()
		h.Until("the list says "+parts[0], func() bool { return strings.Contains(h.Do("GET", "/v1/plugins", nil).Body, parts[0]) })
		rig.Contains(t, h.CLI("list"), parts...)
	}
	calm := func() {
		t.Helper()
		h.Until("no alert is left", func() bool { return !strings.Contains(h.Do("GET", "/v1/plugins", nil).Body, "alerts") })
	}

	rig.Contains(t, h.CLI("disable", "mid", "--dry-run"), "stops too: top.", "mid is a guard: it checks no call", "free/*")
	h.Serving("top", "1.0.0")
	rig.Contains(t, h.CLI("disable", "base"), "stops too: mid, top.", "mid is a guard: the calls that it guards are refused", "free/*")
	h.Call("free/info", nil).Fails("unavailable", "mid")
	listed("mid is blocked", "Calls are refused:", "free/*")
	h.CLI("enable", "base")
	calm()

	h.Set("plugins.required", []string{"top", "absent"})
	listed("absent", "Calls are refused:")
	h.Set("plugins.required", []string{"top"})
	calm()
	h.Serving("top", "1.0.0")
	rig.Contains(t, h.CLI("disable", "base", "--dry-run"), "top is required: all calls are refused until base is enabled")
	rig.Contains(t, h.CLI("disable", "top"), "top is required")
	listed("top is disabled: all calls are refused", "Calls are refused:")
	h.CLI("enable", "top")
	calm()

	settings := h.Read("config.yaml")
	h.Write("config.yaml", settings+"tools: {confirm_from: LEAKME}\n")
	listed("tools.confirm_from", "The settings are refused:", "LEAKME")
	anonymous := h.DoAs("", "GET", "/v1/plugins?state=failed", nil).Body
	rig.Contains(t, anonymous, "settings_refused")
	saysNothingOf(t, anonymous, "LEAKME")
	h.Write("config.yaml", settings+"state_dir: elsewhere\n")
	h.Until("a restart is asked for", func() bool { return strings.Contains(h.Do("GET", "/v1/plugins", nil).Body, "restart_needed") })
	rig.Contains(t, h.CLI("list", "--state", ".plughost"), "need a restart", "state_dir")
	h.Write("config.yaml", settings)
	calm()
}

func TestTheOperatorIsToldWhatARollbackDiscards(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Config: `{"mode": "old", "same": 1}`}
	h := rig.Start(t, a)
	h.Upgrade(a.With("TABLE = '"+h.Path("plugins/a/table.csv")+"'"), "2.0.0")
	a.Config = `{"mode": "new", "same": 1}`
	h.Upgrade(a.With("def on_load(ctx, state): Path(__file__).with_name('notes.db').write_text('rows')"), "2.1.0")
	h.Upgrade(a, "2.2.0")
	h.Put(rig.Plugin{Name: "b", Needs: rig.M{"a": "^2"}})
	h.Serving("b", "1.0.0")

	rig.Contains(t, h.CLI("show", "a"), "1.0.0  cannot be restored", "2.0.0  takes back mode\n", "Written", "notes.db")
	saysNothingOf(t, h.DoAs("", "GET", "/v1/plugins/a", nil).Body, "notes.db")
	rig.Contains(t, h.CLIFails("rollback", "a", "--to", "1.0.0", "--dry-run"), "conflict", "^2")
	saysNothingOf(t, h.CLI("rollback", "a", "--dry-run"), "drops", "takes back")
	told := []string{"no rollback can then restore: 2.1.0 (", "takes back these settings: mode.", "not taken back", `Not restored: "plugin.py"`}
	between, target := h.Status("a").History[0], h.Status("a").History[1]
	rig.Contains(t, h.CLI("rollback", "a", "--to", target.Digest[:8], "--dry-run"), append(told, between.Digest[:8])...)
	h.Serving("a", "2.2.0")

	held := h.Hold("a", "slow")
	rig.Contains(t, h.CLI("rollback", "a", "--to", "v2.0.0", "--force"), append(told, "a 2.0.0 is active", "cancels the calls", "1 at this moment")...)
	if reply := held.Wait(); reply.Status == 200 {
		t.Errorf("the call was not cancelled: %v", reply)
	}
	rig.Contains(t, h.CLI("show", "a"), `Not restored  "plugin.py"`)
	rig.Equal(t, "the stack", h.Status("a").Stack(), []string{"1.0.0"})
	rig.Contains(t, h.CLI("reload", "a", "--dry-run"), "undoes the rollback to 2.0.0")

	h.CLI("disable", "b")
	rig.Contains(t, h.CLI("rollback", "a"), "no rollback can then restore: 2.0.0 (")
}

func TestShowListsWhatWasSetAsideAndTheNextTry(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Code: "def on_load(ctx, state): Path(__file__).with_name('seed.db').open('a').write('rows')"})
	h.Write("plugins/a/seed.db", "the author's")
	h.Until("a file is set aside", func() bool { return strings.Contains(h.Do("GET", "/v1/plugins/a", nil).Body, "kept_at") })
	rig.Contains(t, h.CLI("show", "a"), "Set aside", "seed.db, kept at "+h.Path(".plughost"))
	saysNothingOf(t, h.DoAs("", "GET", "/v1/plugins/a", nil).Body, "seed.db")

	h.Put(rig.Plugin{Name: "b", Code: "def on_load(ctx, state): raise ConnectionError('the service is away')"})
	h.Until("show gives the next try", func() bool { return strings.Contains(h.Exec(rig.Program(t), "show", "b").Stdout, "Next try") })
}

func TestAMisspeltOptionIsInvalid(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Manifest: rig.M{"lazy": true}})
	for request, hint := range map[string]string{
		"GET /v1/plugins?state=actve":               "active",
		"GET /v1/plugins?stat=active":               "state, category",
		"GET /v1/plugins?state=idle&state=failed":   "once",
		"GET /v1/plugins?state=idle;category=x":     "joined by &",
		"GET /v1/journal?plugn=a":                   "plugin",
		"GET /v1/plugins/a/diff?too=1":              "to",
		"GET /v1/plugins/a/effects":                 "disable",
		"GET /v1/plugins/a/effects?action=stop":     "disable",
		"POST /v1/plugins/a/rollback?too=1.0.0":     "to, candidate, reason, force",
		"POST /v1/plugins/a/disable?force=true":     "reload and rollback",
		"POST /v1/plugins/a/disable?dry_run=true":   "unknown option",
		"POST /v1/plugins/a/reload?force=sometimes": "true or false",
		"POST /v1/tools/a/info?confirm=perhaps":     "ask",
	} {
		method, path, _ := strings.Cut(request, " ")
		h.Do(method, path, nil).Fails("invalid", hint)
	}
	rig.Contains(t, h.Do("GET", "/v1/plugins?state=idle", nil).Body, `"name":"a"`)
}

func TestWithoutTheAdminTokenNothingOfACallALogOrASecretIsGiven(t *testing.T) {
	t.Parallel()
	secret := rig.M{"type": "string", "writeOnly": true, "default": "LEAK-default", "examples": []string{"LEAK-example"}}
	schema := rig.M{"type": "object", "$defs": rig.M{"secret": secret}, "properties": rig.M{
		"default": rig.M{"$ref": "#/$defs/secret"},
		"db":      rig.M{"type": "object", "default": rig.M{"password": "LEAK-parent"}, "properties": rig.M{"password": secret}},
	}}
	h := rig.Start(t, rig.Plugin{
		Name: "pay", Tools: []rig.M{{"name": "charge", "parameters": schema}, {"name": "die"}},
		Manifest: rig.M{"config_schema": schema, "skills": []rig.M{{"name": "bill", "description": "Bills", "parameters": schema}}},
		Code: `
import os, sys
def charge(ctx, args): raise ValueError(args["card"])
def bill(ctx, args): pass
def die(ctx, args):
    print(args["card"], file=sys.stderr, flush=True)
    os._exit(1)`,
	})
	callToken := strings.TrimSpace(h.Read(".plughost/call-token"))
	check := func(forAdmin string) {
		t.Helper()
		h.Until("an admin sees "+forAdmin, func() bool { return strings.Contains(h.Do("GET", "/v1/plugins", nil).Body, forAdmin) })
		for _, path := range []string{"/v1/plugins", "/v1/plugins/pay", "/readyz", "/metrics", "/v1/events"} {
			saysNothingOf(t, h.DoAs("", "GET", path, nil).Body+h.DoAs(callToken, "GET", path, nil).Body, "LEAK")
		}
		saysNothingOf(t, h.DoAs("", "GET", "/v1/tools", nil).Body+h.DoAs("", "GET", "/v1/skills", nil).Body, "LEAK")
	}

	for range 3 {
		h.Call("pay/charge", rig.M{"card": "LEAK-thrown"}).Fails("plugin_fault")
	}
	check("LEAK-thrown")
	crashed := h.DoAs(callToken, "POST", "/v1/tools/pay/die", rig.M{"card": "LEAK-printed"})
	saysNothingOf(t, crashed.Fails("plugin_fault").Message, "LEAK") // the last output may be of anyone's call
	check("LEAK-printed")
	mcp := h.Exec("sh", "-c", `{ printf '%s\n' "$@"; until grep -q '"id":2' answers; do sleep 0.05; done; } | plughost mcp >answers`, "sh",
		`{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}}`,
		`{"jsonrpc": "2.0", "method": "notifications/initialized"}`,
		`{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "pay__die", "arguments": {"card": "LEAK-printed"}}}`)
	rig.Contains(t, h.Read("answers")+mcp.Stderr, "process ended")
	saysNothingOf(t, h.Read("answers"), "LEAK")
	h.Put(rig.Plugin{Name: "gate", Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true}}}, Code: "raise ValueError('LEAK-load')"})
	check("LEAK-load")
	saysNothingOf(t, h.DoAs(callToken, "POST", "/v1/tools/gate/info", nil).Body, "LEAK")

	rig.Contains(t, h.DoAs("", "GET", "/v1/plugins", nil).Body,
		`"error":"the details need the admin token"`, `"default":{"$ref":"#/$defs/secret"}`, `"writeOnly":true`, `"crashes":2`)
}
