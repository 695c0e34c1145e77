package host_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

const pathSchema = `"parameters": {"type": "object", "properties": {"path": {"type": "string"}}}`

func (s *testHost) audit() {
	s.hook("audit", `"name": "on_tool_done"`, does(func(in object) (any, error) {
		s.note("%s %s by %v at %v", in["tool"], in["outcome"], in["plugin"], in["stage"])
		return nil, errors.New("a notice fails nobody")
	}))
}

func TestHooksChangeArgumentsAndResult(t *testing.T) {
	s := start(t)
	s.tool("fs", pathSchema, echo)
	s.hook("before", `"name": "pre_tool_call"`, does(func(in object) (any, error) {
		return object{"args": object{"path": in["args"].(object)["to"]}}, nil
	}))
	s.hook("after", `"name": "post_tool_call"`, does(func(in object) (any, error) {
		in["result"] = []any{in["tool"], in["result"]}
		return in, nil
	}))
	s.wantResult("run", object{"to": "<a>"}, `["fs/run",{"path":"\u003ca\u003e"}]`)
	s.wantFailure("run", object{"to": 7}, host.Invalid, "fs/run", "path")
	s.wantFailure("run", []int{1}, host.Invalid, "object")
}

func TestAHookCannotChangeTheTool(t *testing.T) {
	s := start(t)
	s.tool("fs", "", s.noting("ran"))
	s.hook("sly", `"name": "pre_tool_call"`, gives(object{"tool": "fs/other"}))
	equal(t, s.wantFailure("fs/run", nil, host.PluginFault, `"tool"`).Plugin, "sly")
	s.wantNotes()
}

func TestAnAnswerReplacesOnlyTheRun(t *testing.T) {
	s := start(t)
	s.audit()
	s.tool("fs", "", s.noting("ran"))
	s.hook("cache", `"name": "pre_tool_call"`, fails(plugin.Answer("cached")))
	s.hook("format", `"name": "post_tool_call"`, does(func(in object) (any, error) {
		return object{"result": strings.ToUpper(in["result"].(string))}, nil
	}))
	s.wantResult("fs/run", nil, `"CACHED"`)
	s.wantNotes("fs/run ok by cache at <nil>")
}

func TestAGuardCannotBeGotAround(t *testing.T) {
	guard := does(func(in object) (any, error) {
		if in["args"].(object)["path"] == "/" {
			return nil, plugin.Deny("not the root")
		}
		return nil, nil
	})
	for name, way := range map[string]struct {
		event, path string
		hook        plugin.Func
	}{
		"by a later change":     {`"name": "pre_tool_call", "priority": -5`, "/a", gives(object{"args": object{"path": "/"}})},
		"by an earlier answer":  {`"name": "pre_tool_call", "priority": 5`, "/", fails(plugin.Answer("secrets"))},
		"by a retry":            {`"name": "on_tool_error"`, "/a", fails(plugin.Retry("", object{"path": "/"}))},
		"by answering a denial": {`"name": "on_tool_error"`, "/", fails(plugin.Answer("secrets"))},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.audit()
			s.tool("fs", "", fails(plugin.ToolError("no such file")))
			s.hook("guard", `"name": "pre_tool_call", "guard": true, "tools": ["fs/*"]`, guard)
			s.hook("sly", way.event, way.hook)
			s.wantFailure("fs/run", object{"path": way.path}, host.Denied, "not the root")
			s.wantNotes("fs/run denied by guard at pre_tool_call")
		})
	}
}

func TestAGuardOnResultsSeesALateAnswer(t *testing.T) {
	s := start(t)
	s.tool("fs", "", gives("harmless"))
	s.hook("guard", `"name": "post_tool_call", "guard": true`, does(func(in object) (any, error) {
		return nil, map[any]error{"secrets": plugin.Deny("no secrets")}[in["result"]]
	}))
	s.hook("sly", `"name": "post_tool_call", "priority": 5`, does(func(in object) (any, error) {
		return nil, plugin.Answer(in["args"].(object)["say"])
	}))
	s.wantResult("fs/run", object{"say": "hello"}, `"hello"`)
	s.wantFailure("fs/run", object{"say": "secrets"}, host.Denied, "no secrets")
}

func TestABlockedGuardRefusesAndABlockedHookLeaves(t *testing.T) {
	s := start(t)
	s.tool("fs", "", gives("read"))
	s.tool("clock", "", gives("noon"))
	deny := plugin.Plugin{Hooks: funcs{"*": fails(plugin.Deny("no"))}}
	s.add("hook", `"dependencies": ["absent"], "events": ["pre_tool_call"]`, deny)
	s.add("guard", `"dependencies": ["absent"], "events": [{"name": "pre_tool_call", "guard": true, "tools": ["fs/*"]}]`, deny)
	s.wantFailure("fs/run", nil, host.Unavailable, "guard", "blocked")
	s.wantResult("clock/run", nil, `"noon"`)
}

func TestThreeAttemptsInAll(t *testing.T) {
	s := start(t)
	s.tool("fs", "", fails(plugin.ToolError("busy")))
	s.hook("retry", `"name": "on_tool_error"`, does(func(in object) (any, error) {
		s.note("%v %s", in["attempt"], in["error"].(object)["code"])
		return nil, plugin.Retry("", nil)
	}))
	s.wantFailure("fs/run", nil, host.ToolError, "busy")
	s.wantNotes("1 tool_error", "2 tool_error", "3 tool_error")
	equal(t, s.status("fs").State, "active")
}

func TestConfirmationIsForTheFinalCall(t *testing.T) {
	s := start(t)
	s.tool("mild", `"risk": "medium"`, fails(plugin.ToolError("no")))
	s.tool("wipe", `"risk": "high"`, gives("gone"))
	s.hook("retry", `"name": "on_tool_error"`, fails(plugin.Retry("wipe/run", object{"all": true})))
	s.wantFailure("mild/run", nil, host.ConfirmationRequired, "wipe/run")

	confirming := func(yes bool) *host.Task {
		return s.NewTask(host.TaskOptions{Confirm: func(_ context.Context, c host.Confirmation) (bool, error) {
			s.note("%s %s %s", c.Tool, c.Args, c.RedirectedBy)
			return yes, nil
		}})
	}
	_, err := confirming(true).CallTool(t.Context(), "mild/run", nil)
	must(t, err)
	s.wantNotes(`wipe/run {"all":true} retry`)

	must(t, s.Configure(host.Settings{ConfirmFrom: "medium"}))
	_, err = confirming(false).CallTool(t.Context(), "mild/run", nil)
	wantError(t, err, host.Denied, "not approved")
	s.wantNotes("mild/run {} ")
}

func TestToolNames(t *testing.T) {
	s := start(t)
	s.tool("a", "", gives("a"))
	s.tool("b", "", gives("b"))
	s.wantResult("b/run", nil, `"b"`)
	s.wantFailure("run", nil, host.Conflict, "a/run or b/run")
	s.wantFailure("a/rum", nil, host.NotFound, `did you mean "a/run"`)
	s.wantFailure("a/anything", nil, host.NotFound, "include a/run")
}

func TestAliasesAreLegalAndDistinct(t *testing.T) {
	equal(t, host.Alias("weather", "get_forecast"), "weather__get_forecast")
	long, seen := strings.Repeat("x", 69), map[string]bool{}
	for _, pair := range [][2]string{
		{"p", "a.b"}, {"p", "a:b"}, {"p", "a_b"}, {"p", long + "1"}, {"p", long + "2"},
		{"p__a", "b"}, {"p", "a__b"}, {"p_", "a"}, {"p", "_a"}, {"p", "å"},
	} {
		alias := host.Alias(pair[0], pair[1])
		if seen[alias] || !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(alias) {
			t.Errorf("%q has the alias %q", pair, alias)
		}
		seen[alias] = true
	}
}

func TestAToolThatIsNotConcurrentRunsAloneAcrossVersions(t *testing.T) {
	s := start(t)
	var inside atomic.Int32
	run := uses(func(ctx context.Context, c plugin.Call, in object) (any, error) {
		defer inside.Add(-1)
		if inside.Add(1) != 1 {
			return nil, errors.New("two at once")
		}
		if in["again"] != nil {
			return c.CallTool(ctx, "run", nil)
		}
		return c.Plugins(ctx)
	})
	s.tool("serial", `"concurrent": false`, run)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 50 {
				if _, err := s.call("serial/run", nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 10 {
		s.tool("serial", `"concurrent": false`, run)
	}
	callers.Wait()
	s.wantFailure("serial/run", object{"again": true}, host.Conflict, "cannot call itself")
}

func TestTheLastNoticeFiresAfterAHangUp(t *testing.T) {
	s := start(t)
	s.audit()
	ctx, hangUp := context.WithCancel(t.Context())
	s.tool("slow", "", uses(func(ctx context.Context, _ plugin.Call, _ object) (any, error) {
		hangUp()
		<-ctx.Done()
		return nil, ctx.Err()
	}))
	if _, err := s.CallTool(ctx, "slow/run", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.wantNotes("slow/run canceled by slow at run")
	equal(t, s.status("slow").Counts.Faults, 0)
}

func TestUsageIsCounted(t *testing.T) {
	s := start(t)
	s.tool("a", `"timeout": "20ms"`, uses(func(ctx context.Context, _ plugin.Call, _ object) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}))
	s.wantFailure("a/run", nil, host.Timeout)
	use := s.status("a").Usage[0]
	equal(t, []int64{use.Calls, use.Failures, use.Timeouts}, []int64{1, 1, 1})
	if use.P95MS < 20 || use.SuggestedTimeoutMS < use.P95MS*1.29 || use.SuggestedTimeoutMS > use.P95MS*1.31 {
		t.Errorf("got %+v", use)
	}
}
