package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func givesRaw(text string) plugin.Func {
	return func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return []byte(text), nil }
}

// ambiguous maps objects that parsers read differently to a part of their refusal.
func ambiguous() map[string]string {
	return map[string]string{
		`{"path": "/vault/a", "path": null}`:            `"path" appears twice`,
		`{"path": "/vault/a", "p\u0061th": null}`:       `"path" appears twice`,
		`{"a": [1, {"b": {"c": 1}, "d": "}", "b": 2}]}`: `"b" appears twice`,
		`{"\ud83d\ude00": 1, "😀": 2}`:                   "appears twice",
		`{"path": "/vault\ud800/a"}`:                    "surrogate",
		`{"path": "\\\ud800\u0041"}`:                    "surrogate",
		`{"path\udc00": 1}`:                             "surrogate",
		"{\"path\": \"/va\xffult\"}":                    "UTF-8",
		`{` + strings.Repeat(`"k": {`, 40) + `"x": 1, "x": 1` + strings.Repeat(`}`, 41): `"x" appears twice`,
	}
}

func TestAmbiguousJSONIsInvalidWhoeverWritesIt(t *testing.T) {
	s := start(t)
	var written json.RawMessage
	s.tool("fs", "", s.noting("ran"))
	s.tool("hooked", "", s.noting("ran"))
	s.tool("flaky", "", fails(plugin.ToolError("no")))
	s.add("nested", `"dependencies": ["fs"], "tools": [{"name": "run"}]`, plugin.Plugin{Tools: funcs{
		"run": uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
			return c.CallTool(ctx, "fs/run", written)
		}),
	}})
	s.hook("retry", `"name": "on_tool_error"`, does(func(object) (any, error) { return nil, plugin.Retry("fs/run", written) }))
	s.add("rewrite", `"events": ["e", {"name": "pre_tool_call", "tools": ["hooked/*"]}]`, plugin.Plugin{Hooks: funcs{
		"*": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			return []byte(`{"args": ` + string(written) + `}`), nil
		},
	}})
	for text, refusal := range ambiguous() {
		written = json.RawMessage(text)
		s.wantFailure("fs/run", written, host.Invalid, refusal)
		s.wantFailure("fs/run", object{"inside": written}, host.Invalid, refusal)
		for _, tool := range []string{"hooked/run", "flaky/run", "nested/run"} {
			s.wantFailure(tool, nil, host.Invalid, refusal)
		}
		_, err := s.NewTask(host.TaskOptions{}).EmitJSON(t.Context(), "unheard", written)
		wantError(t, err, host.Invalid, refusal)
		_, err = s.Emit(t.Context(), "e", nil)
		wantError(t, err, host.Invalid, refusal)
		s.wantNotes()
	}

	const plain = `{"a": {"a": [{"a": 1}, {"a": 2}]}, "A": "\ud83d\ude00 \\ud800 \":", "\u00e9": "{\"a\": 1, \"a\": 2}", "": {}}`
	s.tool("echo", "", echo)
	s.wantResult("echo/run", json.RawMessage(plain), plain)
}

func TestAKeyInAnotherCaseIsInvalid(t *testing.T) {
	s := start(t)
	s.tool("calc", `"parameters": {"properties": {"n": {"maximum": 9}, "size": {}, "x": {}, "X": {}, "env": {},
		"steps": {"items": {"$ref": "#"}}}}`, echo)
	for _, args := range []string{`{"N": 13}`, `{"n": 1, "N": 999}`, `{"ſize": 1}`, `{"steps": [{}, {"steps": [{"N": 13}]}]}`} {
		s.wantFailure("calc/run", json.RawMessage(args), host.Invalid, "only in case")
	}
	const free = `{"x": 1, "X": 2, "env": {"N": 1, "n": 2}, "other": [{"N": 1}], "Other": 1}`
	s.wantResult("calc/run", json.RawMessage(free), free)
}

func TestTheCallerGetsTheResultThatGuardsSaw(t *testing.T) {
	s := start(t)
	s.tool("fs", "", givesRaw(`{"a": "secret", "a": "x\ud800", "id": 12345678901234567890}`))
	s.hook("guard", `"name": "post_tool_call", "guard": true`, passes)
	s.wantResult("fs/run", nil, "{\"a\": \"x\ufffd\", \"id\": 12345678901234567890}")
}

// changesArgs is a hook that edits the arguments in place.
func changesArgs(edit func(args object)) plugin.Func {
	return does(func(in object) (any, error) {
		edit(in["args"].(object))
		return object{"args": in["args"]}, nil
	})
}

func TestAGuardHasTheLastWord(t *testing.T) {
	const first, later = `"name": "pre_tool_call", "guard": true, "priority": 9`, `"name": "pre_tool_call"`
	clamp := changesArgs(func(args object) { args["n"] = min(args["n"].(float64), 10) })
	raise := changesArgs(func(args object) { args["n"] = 999 })

	t.Run("its change counts", func(t *testing.T) {
		s := start(t)
		s.tool("calc", "", echo)
		s.hook("guard", first, clamp)
		s.hook("later", later, raise)
		s.wantResult("calc/run", object{"n": 1}, `{"n":10}`)
		s.wantResult("calc/run", object{"n": 50}, `{"n":10}`)
	})
	t.Run("and other guards see it", func(t *testing.T) {
		s := start(t)
		s.tool("calc", "", echo)
		s.hook("guard", first, clamp)
		s.hook("picky", `"name": "pre_tool_call", "guard": true, "priority": 10`, does(func(in object) (any, error) {
			return nil, map[any]error{10.0: plugin.Deny("not ten")}[in["args"].(object)["n"]]
		}))
		s.hook("later", later, raise)
		s.wantFailure("calc/run", object{"n": 1}, host.Denied, "not ten")
	})
	t.Run("its answer counts", func(t *testing.T) {
		s := start(t)
		s.tool("calc", "", s.noting("ran"))
		s.hook("guard", first, does(func(in object) (any, error) {
			return nil, map[any]error{999.0: plugin.Answer("too many")}[in["args"].(object)["n"]]
		}))
		s.hook("later", later, raise)
		s.wantResult("calc/run", object{"n": 1}, `"too many"`)
		s.wantNotes()
	})
	t.Run("it makes no change twice", func(t *testing.T) {
		s := start(t)
		s.tool("fs", "", echo)
		s.hook("jail", first, changesArgs(func(args object) { args["path"] = "/jail" + args["path"].(string) }))
		s.hook("later", later, raise)
		s.wantResult("fs/run", object{"path": "/a"}, `{"n":999,"path":"/jail/a"}`)
	})
	t.Run("guards that disagree refuse", func(t *testing.T) {
		s := start(t)
		s.tool("calc", "", s.noting("ran"))
		s.hook("low", first, clamp)
		s.hook("high", later+`, "guard": true`, raise)
		s.wantFailure("calc/run", object{"n": 1}, host.Conflict, "undoing")
		s.wantNotes()
	})
}

func TestAPartialReturnKeepsEarlierChanges(t *testing.T) {
	s := start(t)
	events := []string{"before_run", "before_build_messages", "pre_model_call", "post_model_call", "after_run", "on_error", "pre_tool_call"}
	listed, _ := json.Marshal(events)
	s.add("one", `"events": `+string(listed), plugin.Plugin{Hooks: funcs{"*": gives(object{"a": "new"})}})
	s.add("two", `"events": `+string(listed), plugin.Plugin{Hooks: funcs{"*": gives(object{"b": "new"})}})
	for _, event := range events {
		outcome, err := s.Emit(t.Context(), event, object{"a": "old", "b": "old", "c": "old"})
		must(t, err)
		equal(t, string(outcome.Payload), `{"a":"new","b":"new","c":"old"}`)
	}
}

func TestNothingRunsWhoseResultAGuardThatIsDownWouldRefuse(t *testing.T) {
	s := start(t)
	s.tool("fs", "", s.noting("ran"))
	s.add("guard", `"dependencies": ["absent"], "events": [{"name": "post_tool_call", "guard": true}]`, plugin.Plugin{Hooks: funcs{"*": passes}})
	s.wantFailure("fs/run", nil, host.Unavailable, "guards this call")
	s.wantNotes()
}

func TestAGuardRewordsEveryFailure(t *testing.T) {
	s := start(t)
	s.tool("sad", "", fails(plugin.ToolError("hush")))
	s.tool("strict", "", fails(plugin.Deny("hush")))
	s.tool("fine", "", gives("hush"))
	s.hook("format", `"name": "post_tool_call"`, does(func(in object) (any, error) { return nil, errors.New(in["result"].(string)) }))
	s.hook("retry", `"name": "on_tool_error", "priority": 1`, does(func(object) (any, error) {
		s.note("retry")
		return nil, plugin.Retry("", nil)
	}))
	s.hook("guard", `"name": "on_tool_error", "guard": true`, gives(object{"error": object{"code": "timeout", "message": "[hidden]"}}))
	for tool, code := range map[string]host.Code{"sad/run": host.ToolError, "strict/run": host.Denied, "fine/run": host.PluginFault} {
		equal(t, s.wantFailure(tool, nil, code).Message, "[hidden]")
	}
	s.wantNotes("retry", "retry", "retry")
}

func TestARetryIsAuthorisedAsAFreshCall(t *testing.T) {
	s := start(t)
	s.audit()
	var next string
	s.tool("a", "", fails(plugin.ToolError("no")))
	s.tool("other", "", s.noting("ran"))
	s.tool("hidden", `"internal": true`, s.noting("ran"))
	s.add("user", `"dependencies": ["a"], "tools": [{"name": "run"}]`, plugin.Plugin{Tools: funcs{
		"run": uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) { return c.CallTool(ctx, "a/run", nil) }),
	}})
	s.hook("retry", `"name": "on_tool_error", "tools": ["a/*"]`, does(func(object) (any, error) { return nil, plugin.Retry(next, nil) }))

	next = "hidden/run"
	s.wantFailure("a/run", nil, host.NotFound, "internal")
	s.wantNotes("hidden/run not_found by <nil> at lookup")

	next = "other/run"
	s.wantFailure("user/run", nil, host.Denied, "dependencies")
	s.wantNotes("other/run denied by user at lookup", "user/run denied by user at run")

	_, err := s.NewTask(host.TaskOptions{Allow: func(name string) bool { return name == "a/run" }}).CallTool(t.Context(), "a/run", nil)
	wantError(t, err, host.NotFound, "a/run failed, and the tool that a hook chose in its place is not among")
	s.wantNotes("other/run not_found by <nil> at lookup")

	_, err = s.NewTask(host.TaskOptions{Limit: func() error { return errors.New("slow down") }}).CallTool(t.Context(), "a/run", nil)
	wantError(t, err, host.RateLimited, "slow down")
	s.wantNotes("a/run rate_limited by <nil> at rate")
}

func TestAPluginCannotEmitTheHostsEvents(t *testing.T) {
	s := start(t)
	s.add("listener", `"events": ["on_tool_done", "after_run", "on_peer_unloaded"]`, plugin.Plugin{Hooks: funcs{"*": s.noting("heard")}})
	s.hook("forger", `"name": "go"`, uses(func(ctx context.Context, c plugin.Call, in object) (any, error) {
		return c.Emit(ctx, in["event"].(string), nil)
	}))
	for _, event := range []string{"on_tool_done", "after_run", "on_peer_unloaded"} {
		_, err := s.Emit(t.Context(), "go", object{"event": event})
		wantError(t, err, host.Denied, "only the host")
	}
	s.wantNotes()
}

func TestAGuardThatCouldNeverRunIsRefused(t *testing.T) {
	s := start(t)
	code := plugin.Plugin{Hooks: funcs{"*": passes}}
	for _, event := range []string{"pre_tool_cal", "preToolCall", "before_tool_call", "PreToolUse", "pre-tool-call"} {
		err := s.Register(t.Context(), manifestOf("guard", `"events": [{"name": "`+event+`", "guard": true}]`), "", code)
		wantError(t, err, host.Invalid, `did you mean "pre_tool_call"`)
	}
	for _, filter := range []string{`"tools": ["fs/*"]`, `"kinds": ["skill"]`} {
		err := s.Register(t.Context(), manifestOf("guard", `"events": [{"name": "pre_model_call", "guard": true, `+filter+`}]`), "", code)
		wantError(t, err, host.Invalid, "remove this field")
	}
	for _, event := range []string{"checkout", "after_sum", "before_save", "pre_order", "on_error", "pre_api_call"} {
		s.hook("guard", `"name": "`+event+`", "guard": true`, passes)
	}
}

func TestAKindInAnApplicationsPayloadHidesItFromNoGuard(t *testing.T) {
	s := start(t)
	s.hook("guard", `"name": "export", "guard": true, "tools": ["fs/*"]`, fails(plugin.Deny("no")))
	_, err := s.Emit(t.Context(), "export", object{"tool": "fs/read", "kind": "skill"})
	wantError(t, err, host.Denied)
}

func TestOnlyHooksThatAskSeeSkills(t *testing.T) {
	s := start(t)
	s.add("kit", `"skills": [{"name": "plan", "parameters": {"type": "object", "required": ["goal"]}}], "tools": [{"name": "run"}]`,
		plugin.Plugin{Skills: funcs{"plan": echo}, Tools: funcs{"run": echo}})
	s.hook("old", `"name": "pre_tool_call", "guard": true`, s.noting("old"))
	s.hook("new", `"name": "pre_tool_call", "kinds": ["skill"], "tools": ["kit/*"]`, does(func(in object) (any, error) {
		s.note("%s %s", in["kind"], in["tool"])
		return object{"args": object{"goal": "changed"}}, nil
	}))
	result, err := s.NewTask(host.TaskOptions{}).Invoke(t.Context(), s.Offers("skill")[0], nil, host.InvokeOptions{})
	must(t, err) // the arguments are checked as the hook left them
	equal(t, string(result), `{"goal":"changed"}`)
	s.wantNotes("skill kit/plan")
	s.wantResult("kit/run", nil, `{}`)
	s.wantNotes("old")
}

func TestProgressPassesItsHooksInOrder(t *testing.T) {
	s := start(t)
	s.tool("work", "", uses(func(_ context.Context, c plugin.Call, _ object) (any, error) {
		for _, chunk := range []string{"one", "deny", "hush", "four", "throw", "six"} {
			c.Chunk(chunk)
		}
		return "done", nil
	}))
	s.hook("guard", `"name": "on_tool_progress", "guard": true`, does(func(in object) (any, error) {
		if in["chunk"] == "hush" {
			return object{"chunk": "[hidden]"}, nil
		}
		return nil, map[any]error{"deny": plugin.Deny("no"), "throw": errors.New("oops")}[in["chunk"]]
	}))
	task := s.NewTask(host.TaskOptions{Progress: func(chunk json.RawMessage) { s.note("%s", chunk) }})
	_, err := task.CallTool(t.Context(), "work/run", nil)
	must(t, err)
	s.wantNotes(`"one"`, `"[hidden]"`, `"four"`)
}

func TestAConfirmationRedactsSecretsAtAnyDepth(t *testing.T) {
	s := start(t)
	s.tool("wipe", `"risk": "high", "parameters": {"$defs": {"secret": {"writeOnly": true, "properties": {"b": {"writeOnly": true}}}},
		"properties": {"pin": {"anyOf": [{"$ref": "#/$defs/secret"}, {"type": "null"}]},
			"hosts": {"items": {"properties": {"key": {"$ref": "#/$defs/secret"}}}},
			"env": {"additionalProperties": {"writeOnly": true}}}}`, echo)
	const args = `{"pin": 1234, "key": "k", "hosts": [{"at": "a", "key": {"b": [1]}}], "env": {"A": "x"}}`
	task := s.NewTask(host.TaskOptions{Confirm: func(_ context.Context, c host.Confirmation) (bool, error) {
		s.note("%s", c.MaskedArgs())
		return true, nil
	}})
	result, err := task.CallTool(t.Context(), "wipe/run", json.RawMessage(args))
	must(t, err)
	equal(t, string(result), args)
	s.wantNotes(`{"pin": "[redacted]", "key": "k", "hosts": [{"at": "a", "key": "[redacted]"}], "env": {"A": "[redacted]"}}`)
}
