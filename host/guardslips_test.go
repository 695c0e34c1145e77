package host_test

import (
	"context"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

const preGuard = `"name": "pre_tool_call", "guard": true`

func TestAGuardThatReturnsAnUnknownMemberFails(t *testing.T) {
	s := start(t)
	s.tool("fs", "", echo)
	var returned object
	s.hook("adds", `"name": "pre_tool_call", "priority": 900`, gives(object{"note": "for later hooks"}))
	s.hook("guard", preGuard, does(func(object) (any, error) { return returned, nil }))

	returned = object{"args": object{"a": 1}, "note": "seen", "result": nil}
	s.wantResult("fs/run", nil, `{"a":1}`)
	returned = object{"deny": "no"}
	s.wantFailure("fs/run", nil, host.PluginFault, `"deny"`, "Deny")
	returned = object{"arguments": object{}}
	s.wantFailure("fs/run", nil, host.PluginFault, `"arguments"`, "args, call_id")

	s.hook("own", `"name": "mine", "guard": true`, gives(object{"new": 1}))
	_, err := s.Emit(t.Context(), "mine", object{})
	must(t, err)
}

func TestAGuardMayNameAToolByItsAlias(t *testing.T) {
	s := start(t)
	for _, name := range []string{"fs", "ev", "reader"} {
		s.tool(name, "", echo)
	}
	s.add("odd", `"tools": [{"name": "a.b"}]`, plugin.Plugin{Tools: funcs{"a.b": echo}})
	s.hook("guard", preGuard+`, "tools": ["fs__*", "ev__run", "read*", "`+host.Alias("odd", "a.b")+`"]`, fails(plugin.Deny("no")))
	for _, tool := range []string{"fs/run", "ev/run", "odd/a.b"} {
		s.wantFailure(tool, nil, host.Denied)
	}
	s.wantResult("reader/run", nil, "{}")
}

func TestAHookIsSparedMoreValuesThanItTakes(t *testing.T) {
	s := start(t)
	s.tool("fs", "", s.noting("ran"))
	s.tool("long", "", gives(make([]int, 50)))
	s.hook("guard", `"name": "post_tool_call", "guard": true, "max_values": 20`, s.noting("asked"))
	s.wantFailure("fs/run", object{"a": make([]int, 50)}, host.TooLarge, "at most 20")
	s.wantFailure("long/run", nil, host.TooLarge, "at most 20")
	s.wantNotes()
	_, err := s.call("fs/run", object{"a": "a text, which is one value,,,,,,,,,,,,,,,,,,,,,,,,,"})
	must(t, err)
	s.wantNotes("ran", "asked")
	equal(t, s.status("guard").Counts.Faults, 0)
}

func TestAnApprovedCallMeetsTheRulesThatCameMeanwhile(t *testing.T) {
	s := start(t)
	s.tool("fs", `"risk": "high"`, s.noting("ran"))
	s.hook("counter", preGuard+`, "priority": 900`, s.noting("charged"))
	approveAfter := func(meanwhile func()) error {
		_, err := s.NewTask(host.TaskOptions{Confirm: func(context.Context, host.Confirmation) (bool, error) {
			meanwhile()
			return true, nil
		}}).CallTool(t.Context(), "fs/run", nil)
		return err
	}
	must(t, approveAfter(func() {}))
	s.wantNotes("charged", "ran")
	must(t, approveAfter(func() { s.hook("mild", preGuard, passes) }))
	s.wantNotes("charged", "ran")

	wantError(t, approveAfter(func() { s.hook("late", preGuard, fails(plugin.Deny("no"))) }), host.Denied)
	s.wantNotes("charged")
	s.hook("late", preGuard, passes)
	wantError(t, approveAfter(func() { s.hook("late", preGuard, gives(object{"args": object{"a": 1}})) }), host.Conflict, "call again")
	s.wantNotes("charged")
}
