package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	carrier "github.com/plughost/plughost/sdk/conformance/testdata/carrier/go"
)

var carriers = []runtime{
	{name: "python", needs: "python3", entry: "plugin.py", source: "carrier/plugin.py"},
	{name: "node", needs: "node", entry: "plugin.mjs", source: "carrier/plugin.mjs"},
	{name: "go", needs: "go", entry: "plugin.go", source: "carrier/go/plugin.go", rewrite: toProgram},
	{name: "in-process", needs: "go", source: "carrier/go/plugin.go"},
	{name: "shell", needs: "jq", entry: "plugin.sh", command: []string{"sh", "plugin.sh"}, source: "carrier/plugin.sh"},
}

func TestWhatAPluginCarriesArrives(t *testing.T) {
	t.Parallel()
	for _, run := range carriers {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			r, files := rig{T: t, runtime: run}, map[string]string{}
			manifest := r.manifestFrom("carrier/manifest.json", "1.0.0")
			if !run.inProcess() {
				files["manifest.json"], files[run.entry] = manifest, r.code()
			}
			r = newRig(t, run, files)
			r.must(r.host.Register(r.ctx, peerManifest, "", peer()))
			if run.inProcess() {
				r.must(r.host.Register(r.ctx, manifest, "", carrier.New()))
			}
			r.must(r.host.Settle(r.ctx))
			if status := r.status(); status.State != "active" {
				t.Fatalf("the subject is %s: %s", status.State, status.Error)
			}

			t.Run("past a hook", func(t *testing.T) { throughAHook(r.in(t)) })
			if run.hasSDK() {
				t.Run("through a tool", func(t *testing.T) { throughATool(r.in(t)) })
			}
			if run.hasSDK() && !run.inProcess() {
				t.Run("a burst", func(t *testing.T) { burst(r.in(t), 500) })
			}
			t.Run("a large state", func(t *testing.T) { largeState(r.in(t)) })
		})
	}
}

// exactly compares JSON as text.
func (r rig) exactly(got json.RawMessage, want string) {
	r.Helper()
	if string(got) != want {
		r.Errorf("got  %s\nwant %s", got, want)
	}
}

// echoed returns the arguments that the peer got, as they came back past the hooks.
func (r rig) echoed(args string) json.RawMessage {
	r.Helper()
	var result struct{ Args json.RawMessage }
	r.must(json.Unmarshal(r.result(r.host.CallTool(r.ctx, "peer/echo", json.RawMessage(args))), &result))
	return result.Args
}

func throughAHook(r rig) {
	cases := []string{
		`"id":1234567890123456789`,
		`"ids":[1234567890123456789,1234567890123456790,1234567890123456800]`,
		`"price":0.12345678901234567890123,"almost":100.00000000000000000001,"huge":123456789012345678901234567890`,
		`"a":1.0,"b":-0,"c":-0.0,"d":1E2,"e":1.10,"f":1e-400,"g":[{"h":2.50}]`,
		`"z":1,"10":2,"2":3,"nested":{"b":1,"7":2,"a":3}`,
		`"__proto__":{"admin":true},"constructor":1.0`,
	}
	if r.name == "python" || r.name == "node" { // Go refuses to read it, and jq has its own idea
		cases = append(cases, `"vast":1e400,"list":[-2e999,null]`)
	}
	for _, members := range cases {
		r.exactly(r.echoed("{"+members+"}"), "{"+members+`,"~added":true}`)
	}
}

func throughATool(r rig) {
	for _, id := range []string{"1234567890123456789", "0.12345678901234567890123", `{"a":[1234567890123456789,1234567890123456790]}`} {
		args := json.RawMessage(`{"id":` + id + `}`)
		r.exactly(r.call("pick", args), `{"picked":`+id+`}`)
		r.exactly(r.call("forward", args), `{"moved":`+id+`}`)
	}
}

func largeState(r rig) {
	const size = 17 << 20
	r.call("grow", object{"size": size})
	if r.inProcess() {
		r.must(r.host.Register(r.ctx, r.manifestFrom("carrier/manifest.json", "1.1.0"), "", carrier.New()))
	} else {
		pid := r.status().PID
		r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
		r.equal(r.status().PID == pid, false)
	}
	r.equal(r.call("size", nil), size)
	r.call("grow", object{"size": 1024})
}

func TestAJavaScriptHookThatRearranges(t *testing.T) {
	r := start(t, `"events": [{"name": "pre_tool_call", "tools": ["peer/*"]}]`, "plugin.mjs", `
		import { Answer } from "plughost";
		const changes = {
			filter: ({ list }) => ({ list: list.filter((item) => item.keep) }),
			sort: ({ list }) => ({ list: list.sort((a, b) => a.n - b.n) }),
			mark: ({ list }) => ({ list: list.map((item) => ({ ...item, seen: true })) }),
			both: (args) => changes.mark(changes.sort(args)),
			push: ({ list }) => ({ list: [...list, 5] }),
			unshift: ({ list }) => ({ list: [5, ...list] }),
			drop: ({ list }) => ({ list: list.slice(1) }),
			rename: ({ id }) => ({ user: id }),
			change: () => ({ id: 7, vast: null, limit: 100 }),
			swap: ({ a, b }) => ({ b, a }),
		};
		export function preToolCall(ctx, { args }) {
			if (args.do === "answer") return new Answer({ args: { id: args.id } });
			return { args: changes[args.do](args) };
		}`)
	r.must(r.host.Register(r.ctx, peerManifest, "", peer()))
	ids := strings.NewReplacer("A", "1234567890123456789", "B", "1234567890123456790") // one number to JavaScript
	for _, test := range [][3]string{
		{"filter", `"list":[{"id":A},{"id":B,"keep":1.0}]`, `"list":[{"id":B,"keep":1.0}]`},
		{"sort", `"list":[{"id":A,"n":2},{"id":B,"n":1}]`, `"list":[{"id":B,"n":1},{"id":A,"n":2}]`},
		{"mark", `"list":[{"id":A,"n":2},{"id":B,"n":1}]`, `"list":[{"id":A,"n":2,"seen":true},{"id":B,"n":1,"seen":true}]`},
		{"push", `"list":[A,B,1.0]`, `"list":[A,B,1.0,5]`},
		{"unshift", `"list":[A,B]`, `"list":[5,A,B]`},
		{"drop", `"list":[1,A,1.50]`, `"list":[A,1.50]`},
		{"rename", `"id":A`, `"user":A`},
		{"answer", `"id":A`, `"id":A`},
		{"change", `"id":A,"vast":1e400,"other":100.00000000000000000001`, `"id":7,"vast":null,"limit":100`},
		{"swap", `"a":1.0,"b":2`, `"b":2,"a":1.0`},
	} {
		r.exactly(r.echoed(ids.Replace(fmt.Sprintf(`{"do":%q,%s}`, test[0], test[1]))), ids.Replace("{"+test[2]+"}"))
	}

	// Where there is no telling which id was meant, the call does not go on with a guess.
	for _, args := range []string{`{"do":"drop","list":[A,B]}`, `{"do":"both","list":[{"id":A,"n":2},{"id":B,"n":1}]}`} {
		_, err := r.host.CallTool(r.ctx, "peer/echo", json.RawMessage(ids.Replace(args)))
		r.failed(err, host.Invalid, "subject", "write them as strings")
	}
}

func TestWhatPythonComputesIsItsOwn(t *testing.T) {
	r := start(t, `"tools": [{"name": "after"}, {"name": "raw"}], "events": ["tidy"]`, "plugin.py", `
def after(ctx, args):
    return {"id": args["id"] + 1, "x": args["x"]}
def raw(ctx, args):
    return [ctx.raw("list", 1), ctx.raw().text]
def tidy(ctx, event):
    return {"a": int(event["a"]), "b": event["b"]}`)
	r.exactly(r.call("after", json.RawMessage(`{"id":1234567890123456799,"x":0.10000000000000000001}`)), `{"id":1234567890123456800,"x":0.10000000000000000001}`)
	r.exactly(r.call("raw", json.RawMessage(`{"list":[-0,1.10]}`)), `[1.10,"{\"list\":[-0,1.10]}"]`)
	outcome, err := r.host.Emit(r.ctx, "tidy", json.RawMessage(`{"b":2.50,"a":1.0}`))
	r.must(err)
	r.exactly(outcome.Payload, `{"a":1,"b":2.50}`)
}

func TestJavaScriptHandsOnAStateThatItCannotRead(t *testing.T) {
	const state = `{"id":1234567890123456789,"vast":1e400}`
	const python = "import plughost\ndef on_load(ctx, state):\n  global got; got = ctx.raw()\ndef t(ctx, args): return got\n" +
		"def on_unload(ctx): return plughost.RawJSON('" + state + "')"
	r := start(t, oneTool, "plugin.py", python,
		"plugin.mjs", `let kept; export const t = () => 0, onLoad = (ctx, state) => { kept = state }, onUnload = () => ({ ...kept, by: "node" })`)
	for _, entry := range []string{"plugin.mjs", "plugin.py"} {
		r.write("manifest.json", fmt.Sprintf(`{"name": "subject", "version": "1.0.0", "timeout": "2m", "entry": %q, %s}`, entry, oneTool))
		r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
	}
	r.exactly(r.call("t", nil), strings.TrimSuffix(state, "}")+`,"by":"node"}`)
}
