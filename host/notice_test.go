package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestEveryAttemptedCallYieldsOneNotice(t *testing.T) {
	s := start(t)
	s.audit()
	s.tool("fs", pathSchema, echo)
	s.tool("wipe", `"risk": "high"`, echo)
	s.tool("vault", "", echo)
	s.tool("flaky", "", fails(plugin.ToolError("no")))
	s.tool("slow", `"timeout": "1ms"`, uses(func(ctx context.Context, _ plugin.Call, _ object) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}))
	s.tool("stranger", "", uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) { return c.CallTool(ctx, "fs/run", nil) }))
	s.hook("retry", `"name": "on_tool_error", "tools": ["flaky/*"]`, fails(plugin.Retry("", nil)))
	s.add("down", `"dependencies": ["absent"], "events": [{"name": "pre_tool_call", "guard": true, "tools": ["vault/*"]}]`,
		plugin.Plugin{Hooks: funcs{"*": passes}})

	for _, test := range []struct {
		tool, args string
		notices    []string
	}{
		{"fs/run", `{}`, []string{"fs/run ok by fs at <nil>"}},
		{"fs/nope", `{}`, []string{"fs/nope not_found by <nil> at lookup"}},
		{"run", `{}`, []string{"run conflict by <nil> at lookup"}},
		{"fs/run", `{"path": 1}`, []string{"fs/run invalid by fs at arguments"}},
		{"fs/run", `{"a": 1, "a": 2}`, []string{"fs/run invalid by <nil> at arguments"}},
		{"fs/run", `[`, []string{"fs/run invalid by <nil> at arguments"}},
		{"fs/run", `[]`, []string{"fs/run invalid by <nil> at arguments"}},
		{"fs/run", strings.Repeat(" ", 17<<20), []string{"fs/run too_large by <nil> at arguments"}},
		{"wipe/run", `{}`, []string{"wipe/run confirmation_required by <nil> at confirmation"}},
		{"vault/run", `{}`, []string{"vault/run unavailable by down at pre_tool_call"}},
		{"flaky/run", `{}`, []string{"flaky/run tool_error by flaky at run"}},
		{"slow/run", `{}`, []string{"slow/run timeout by slow at run"}},
		{"stranger/run", `{}`, []string{"fs/run denied by stranger at lookup", "stranger/run denied by stranger at run"}},
	} {
		s.call(test.tool, json.RawMessage(test.args))
		s.wantNotes(test.notices...)
	}

	must(t, s.Configure(host.Settings{Required: []string{"absent"}}))
	s.wantFailure("fs/run", nil, host.Unavailable, "required")
	s.wantNotes("fs/run unavailable by absent at lookup")
}

func TestListenersOfEitherToolHearOfARetry(t *testing.T) {
	s := start(t)
	s.tool("a", "", fails(plugin.ToolError("no")))
	s.tool("b", "", echo)
	s.hook("retry", `"name": "on_tool_error"`, fails(plugin.Retry("b/run", nil)))
	s.hook("audit", `"name": "on_tool_done", "tools": ["a/*"]`, does(func(in object) (any, error) {
		s.note("%s for %s in attempt %v", in["tool"], in["called"], in["attempt"])
		return nil, nil
	}))
	s.wantResult("a/run", nil, `{}`)
	s.wantNotes("b/run for a/run in attempt 2")
}

// slowListener registers a lazy listener of on_tool_done, whose start ends when ready is called.
func (s *testHost) slowListener(listen func(in object)) (ready func()) {
	loaded, ready := context.WithCancel(context.Background())
	s.t.Cleanup(ready)
	s.add("listener", `"lazy": true, "events": ["on_tool_done"]`, plugin.Plugin{
		OnLoad: func(context.Context, plugin.Call, json.RawMessage) error { <-loaded.Done(); return nil },
		Hooks:  funcs{"*": does(func(in object) (any, error) { listen(in); return nil, nil })},
	})
	return ready
}

func TestNoCallWaitsForAListenerThatIsStarting(t *testing.T) {
	s := start(t)
	s.tool("fs", "", echo)
	ready := s.slowListener(func(in object) { s.note("%v", in["args"].(object)["n"]) })
	var want []string
	call := func() {
		want = append(want, fmt.Sprint(len(want)))
		_, err := s.call("fs/run", object{"n": len(want) - 1})
		must(t, err)
	}
	for range 100 {
		call()
	}
	s.wantNotes()
	ready()
	s.awaitState("listener", "active")
	call() // which waits for its own notice, and so for all before it
	s.wantNotes(want...)
}

func TestNoticesThatWaitAreDeliveredBeforeShutdown(t *testing.T) {
	s := start(t)
	s.tool("fs", "", echo)
	ready := s.slowListener(func(in object) { s.note("%s", in["tool"]) })
	s.wantResult("fs/run", nil, `{}`)
	go func() {
		<-s.Closing()
		ready()
	}()
	must(t, s.Close(t.Context()))
	s.wantNotes("fs/run")
}

func TestALongBacklogOfNoticesIsCutShort(t *testing.T) {
	s := start(t)
	s.tool("fs", "", gives("ok"))
	ready := s.slowListener(func(in object) { s.note("%v %v", in["args"].(object)["path"], in["cut"]) })
	large := json.RawMessage(`{"text": "` + strings.Repeat("x", 12<<20) + `", "path": "a"}`)
	for range 6 {
		s.wantResult("fs/run", large, `"ok"`)
	}
	ready()
	s.awaitState("listener", "active")
	s.wantResult("fs/run", object{"path": "b"}, `"ok"`)
	s.wantNotes("a <nil>", "a <nil>", "a <nil>", "a [args]", "a [args]", "a [args]", "b <nil>")
}

func TestADeadlineEndsTheWaitForASlowListener(t *testing.T) {
	s := start(t)
	s.tool("fs", "", echo)
	release := make(chan struct{})
	s.hook("listener", `"name": "on_tool_done"`, does(func(in object) (any, error) {
		<-release
		s.note("%v", in["args"])
		return nil, nil
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	s.CallTool(ctx, "fs/run", object{"n": 1})
	close(release)
	s.wantResult("fs/run", nil, `{}`)
	s.wantNotes("map[n:1]", "map[]")
}

func TestADoorsOwnErrorIsRecordedAsInvalid(t *testing.T) {
	s := start(t)
	var outcome any
	s.hook("audit", `"name": "on_tool_done"`, does(func(in object) (any, error) {
		outcome = in["outcome"]
		return nil, nil
	}))
	refusal := errors.New("the line cannot be read")
	if err := s.NewTask(host.TaskOptions{}).Refuse(t.Context(), "tool", "a/t", nil, refusal); err != refusal || outcome != "invalid" {
		t.Errorf("got the error %v and the outcome %v", err, outcome)
	}
}
