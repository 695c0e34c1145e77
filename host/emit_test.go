package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestHooksRunByPriorityThenLoadOrder(t *testing.T) {
	s := start(t)
	for name, fields := range map[string]string{
		"a": `"dependencies": ["z"]`, "z": `"priority": 0`, "urgent": `"priority": 9`, "late": `"priority": -1`,
	} {
		s.add(name, `"events": ["e", "after_e", "post_e"], `+fields, plugin.Plugin{Hooks: funcs{"*": s.noting(name)}})
	}
	emit := func(event string, want ...string) {
		t.Helper()
		_, err := s.Emit(t.Context(), event, nil)
		must(t, err)
		s.wantNotes(want...)
	}
	emit("e", "urgent", "z", "a", "late")
	emit("after_e", "late", "a", "z", "urgent")
	emit("post_e", "late", "a", "z", "urgent")

	must(t, s.Configure(host.Settings{Priorities: map[string]int{"late": 10}}))
	emit("e", "late", "urgent", "z", "a")
}

func TestVerdictsEndTheChain(t *testing.T) {
	s := start(t)
	s.hook("first", `"name": "e", "priority": 2`, does(func(in object) (any, error) {
		return object{"do": in["do"], "seen": true}, nil
	}))
	s.hook("judge", `"name": "e", "priority": 1`, does(func(in object) (any, error) {
		return nil, map[any]error{"deny": plugin.Deny("no"), "answer": plugin.Answer(42), "throw": errors.New("oops")}[in["do"]]
	}))
	s.hook("last", `"name": "e"`, s.noting("last"))

	task := s.NewTask(host.TaskOptions{Trace: true})
	outcome, err := task.Emit(t.Context(), "e", object{"do": "answer"})
	must(t, err)
	equal(t, fmt.Sprintf("%s %s %s", outcome.Payload, outcome.Answer, outcome.By), `{"do":"answer","seen":true} 42 judge`)
	_, err = task.Emit(t.Context(), "e", object{"do": "deny"})
	equal(t, wantError(t, err, host.Denied, "no").Plugin, "judge")
	_, err = task.Emit(t.Context(), "e", object{"do": "throw"})
	equal(t, wantError(t, err, host.PluginFault, "oops").Plugin, "judge")
	s.wantNotes()

	var outcomes []string
	for _, entry := range task.Trace() {
		outcomes = append(outcomes, entry.Outcome)
	}
	equal(t, outcomes, []string{"changed", "answered", "changed", "denied", "changed", "plugin_fault"})
}

func TestSkippedHookFailsNobody(t *testing.T) {
	s := start(t)
	s.hook("shaky", `"name": "e", "priority": 1, "on_failure": "skip"`,
		func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { panic("oops") })
	s.hook("next", `"name": "e"`, s.noting("next"))
	_, err := s.Emit(t.Context(), "e", nil)
	must(t, err)
	s.wantNotes("next")
	equal(t, s.status("shaky").Counts.Faults, 1)
}

func TestContextIsSharedByATaskAndBoundByTheManifest(t *testing.T) {
	s := start(t)
	s.hook("writer", `"name": "first"`, uses(func(_ context.Context, c plugin.Call, _ object) (any, error) {
		s.note("foreign write refused: %t", c.Set("app.user", "mallory") != nil)
		return nil, c.Set("writer.count", 1)
	}))
	reader := uses(func(_ context.Context, c plugin.Call, _ object) (any, error) {
		var value any
		count, _ := c.Get("writer.count", &value)
		user, _ := c.Get("app.user", &value)
		s.note("count %t, user %t", count, user)
		return nil, nil
	})
	s.add("reader", `"events": ["second"], "context": {"reads": ["writer"]}`, plugin.Plugin{Hooks: funcs{"*": reader}})

	task := s.NewTask(host.TaskOptions{})
	must(t, task.Set("app.user", "ada"))
	for _, event := range []string{"first", "second"} {
		_, err := task.Emit(t.Context(), event, nil)
		must(t, err)
	}
	_, err := s.Emit(t.Context(), "second", nil)
	must(t, err)
	s.wantNotes("foreign write refused: true", "count true, user false", "count false, user false")
	equal(t, string(task.Context()["app.user"]), `"ada"`)
}

func TestAHookDoesNotHearItself(t *testing.T) {
	s := start(t)
	s.hook("loud", `"name": "e"`, uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
		_, err := c.Emit(ctx, "e", nil)
		return nil, err
	}))
	s.hook("quiet", `"name": "e"`, uses(func(_ context.Context, c plugin.Call, _ object) (any, error) {
		s.note("%s", c.Source())
		return nil, nil
	}))
	_, err := s.Emit(t.Context(), "e", nil)
	must(t, err)
	s.wantNotes("plugin:loud", "app")
}

func TestAStormEndsAtTheDepthLimit(t *testing.T) {
	s := start(t)
	for _, name := range []string{"ping", "pong", "pung"} {
		s.hook(name, `"name": "e"`, uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
			_, err := c.Emit(ctx, "e", nil)
			return nil, err
		}))
	}
	_, err := s.Emit(t.Context(), "e", nil)
	wantError(t, err, host.Conflict, "16 deep", "ping:e -> pong:e -> ping:e")
}

func TestBadPayloadsAreRefused(t *testing.T) {
	s := start(t)
	_, err := s.Emit(t.Context(), "e", json.RawMessage(`{"a":`))
	wantError(t, err, host.Invalid, "JSON")
	_, err = s.Emit(t.Context(), "e", make(json.RawMessage, 17<<20))
	wantError(t, err, host.TooLarge, "16 MB")
}

func TestEmitJSONChecksItsPayloadAndAllocatesNothing(t *testing.T) {
	s := start(t)
	s.hook("quiet", `"name": "e"`, passes)
	task, ctx, payload := s.NewTask(host.TaskOptions{}), t.Context(), json.RawMessage(`{"a": 1}`)
	_, err := task.EmitJSON(ctx, "e", payload[:4])
	wantError(t, err, host.Invalid, "must be JSON")
	equal(t, testing.AllocsPerRun(1000, func() { _, err = task.EmitJSON(ctx, "e", payload) }), 0)
	must(t, err)
}

func TestEveryCallOfAHookIsCountedAcrossVersions(t *testing.T) {
	s := start(t)
	s.hook("quiet", `"name": "e"`, passes)
	var emitted atomic.Int64
	var stop atomic.Bool
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for ; !stop.Load(); runtime.Gosched() {
				if _, err := s.Emit(t.Context(), "e", nil); err != nil {
					t.Error(err)
				}
				emitted.Add(1)
			}
		})
	}
	for range 10 {
		if err := s.Reload(t.Context(), "quiet", host.ReloadOptions{}); err != nil {
			t.Error(err)
		}
	}
	stop.Store(true)
	callers.Wait()
	equal(t, s.status("quiet").Counts.Calls, emitted.Load())
}

func passes(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return nil, nil }

func TestAHookInCodeMustReturnJSON(t *testing.T) {
	s := start(t)
	s.hook("a", `"name": "work"`, func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
		return json.RawMessage(`{"cut": `), nil
	})
	_, err := s.Emit(t.Context(), "work", nil)
	wantError(t, err, host.PluginFault, "not valid JSON")
}
