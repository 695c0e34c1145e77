package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/propagation"

	"github.com/plughost/plughost/host"
)

// The behaviours share a host, and only the last two change the subject.
var behaviours = []struct {
	name string
	test func(rig)
}{
	{"values", values}, {"facts", facts}, {"refusals", refusals}, {"faults", faults},
	{"traceback", traceback}, {"verdicts", verdicts}, {"context", taskContext},
	{"nested calls", nestedCalls}, {"requests", requests}, {"log", log}, {"output", output},
	{"slow call", slowCall}, {"cancellation", cancellation}, {"offers", offers},
	{"added tool", addedTool}, {"config", config}, {"hand-over", handOver},
}

func TestConformance(t *testing.T) {
	for _, run := range runtimes {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			r := startSubject(t, run)
			for _, behaviour := range behaviours {
				t.Run(behaviour.name, func(t *testing.T) { behaviour.test(r.in(t)) })
			}
		})
	}
}

func values(r rig) {
	for _, value := range []any{
		nil, false, 0, -1.5, 1<<53 - 1, "", "é 世界 😀 \u2028 \x00 <&> \"\\\n", []any{}, object{"a": []any{object{}, nil}},
		strings.Repeat("世", 100_000), // longer than a pipe, so that a read ends within a character
	} {
		r.equal(r.call("echo", object{"value": value}), value)
	}
	r.equal(r.call("dashed-name", object{"value": 1}), 1)
}

func facts(r rig) {
	task := r.host.NewTask(host.TaskOptions{Caller: "ada@example.org", Source: "test"})
	var facts object
	headers := propagation.MapCarrier{"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "tracestate": `a=b\"c`}
	r.must(json.Unmarshal(r.result(task.CallTool(propagation.TraceContext{}.Extract(r.ctx, headers), "subject/describe", nil)), &facts))
	r.must(os.WriteFile(filepath.Join(facts["data_dir"].(string), "file"), nil, 0o600))
	r.contains(facts["data_dir"].(string), r.host.StateDir())
	delete(facts, "data_dir")
	r.equal(facts, object{
		"config": object{"greeting": "hello"}, "event": "describe", "source": "test", "caller": "ada@example.org",
		"task_id": task.ID(), "state": nil, "state_version": "", "trace_headers": headers,
	})
	r.equal(r.describe()["caller"], "")
}

func refusals(r rig) {
	before := r.status().Counts.Faults
	_, err := r.try("refuse", object{"deny": true})
	r.failed(err, host.Denied, "subject", "not you")
	_, err = r.try("refuse", nil)
	r.failed(err, host.ToolError, "subject", "no such city")
	r.equal(r.status().Counts.Faults, before)
}

func faults(r rig) {
	before := r.status()
	_, err := r.try("crash", nil)
	r.failed(err, host.PluginFault, "subject", "boom")
	_, err = r.host.Emit(r.ctx, "decide", object{"verdict": "crash"})
	r.failed(err, host.PluginFault, "subject", "boom")
	r.call("echo", nil)
	r.equal(r.status().Counts.Faults, before.Counts.Faults+2)
	r.equal(r.status().PID, before.PID)
}

func traceback(r rig) {
	if !r.hasSDK() {
		r.Skip("a traceback is an SDK's work")
	}
	file := filepath.Join(r.dir, r.entry)
	if r.inProcess() {
		file = "testdata/" + r.source
	}
	before, _, _ := strings.Cut(r.code(), `"boom"`)
	line := strings.Count(before, "\n") + 1
	_, err := r.try("crash", nil)
	r.failed(err, host.PluginFault, "subject", fmt.Sprintf("%s:%d)", file, line))

	report := r.logged(file).Message // the first mention, which comes before the host's own
	r.contains(report, "crash")
	if !strings.Contains(report, "\n") || strings.Contains(report, r.host.StateDir()) {
		r.Errorf("this is no traceback of the author's own files:\n%s", report)
	}
}

func verdicts(r rig) {
	for _, test := range []struct{ payload, want object }{
		{object{"verdict": "pass"}, object{}},
		{object{"verdict": "change"}, object{"payload": object{"verdict": "change", "changed": true}}},
		{object{"verdict": "answer", "value": 42}, object{"answer": 42, "by": "subject"}},
		{object{"verdict": "answer"}, object{"answer": nil, "by": "subject"}},
		{object{"verdict": "retry"}, object{"retry": object{"tool": "peer/echo", "args": object{"again": true}}, "by": "subject"}},
	} {
		outcome, err := r.host.Emit(r.ctx, "decide", test.payload)
		r.must(err)
		if test.want["payload"] == nil {
			test.want["payload"] = test.payload
		}
		r.equal(outcome, test.want)
	}
	_, err := r.host.Emit(r.ctx, "decide", object{"verdict": "deny"})
	r.failed(err, host.Denied, "subject", "not this")

	outcome, err := r.host.Emit(r.ctx, "unnamed", nil)
	r.must(err)
	r.equal(outcome.Payload, object{"handled": "unnamed"})
}

func taskContext(r rig) {
	task := r.host.NewTask(host.TaskOptions{})
	r.must(errors.Join(task.Set("subject.given", "a"), task.Set("hidden.key", "b")))
	note := object{"n": 1}
	for key, want := range map[string]any{"subject.given": "a", "subject.note": note, "peer.copy": note, "hidden.key": nil} {
		r.equal(r.result(task.CallTool(r.ctx, "subject/swap", object{"set": "subject.note", "value": note, "get": key})), want)
	}
	_, err := task.CallTool(r.ctx, "subject/swap", object{"set": "hidden.key", "value": "c", "get": "hidden.key"})
	r.failed(err, host.PluginFault, "subject", "context.writes")
	r.equal(task.Context(), object{"subject.given": "a", "subject.note": note, "peer.copy": note, "hidden.key": "b"})

	// A new task starts empty, and sees what a nested call sets.
	r.equal(r.call("swap", object{"set": "subject.note", "value": 2, "get": "subject.given"}), nil)
	r.equal(r.call("swap", object{"set": "subject.note", "value": 2, "get": "peer.copy"}), 2)
}

func nestedCalls(r rig) {
	to := func(tool string, args object) object { return object{"tool": tool, "args": args} }
	task := r.host.NewTask(host.TaskOptions{Caller: "ada"})
	r.equal(r.result(task.CallTool(r.ctx, "subject/relay", to("subject/relay", to("peer/echo", object{"n": 1})))),
		object{"args": object{"n": 1}, "source": "plugin:subject", "caller": "ada", "task_id": task.ID()})

	before := r.status().Counts.Faults
	_, err := r.try("relay", to("peer/fail", object{}))
	r.failed(err, host.PluginFault, "peer", "the peer broke")
	r.equal(r.call("rescue", to("subject/refuse", object{})), object{"code": "tool_error", "plugin": "subject", "message": "no such city"})
	_, err = r.try("relay", to("peer/absent", object{}))
	if !errors.Is(err, host.NotFound) {
		r.Errorf("got %v, want not_found", err)
	}
	r.equal(r.status().Counts.Faults, before)
	r.call("relay", to("peer/echo", object{}))
}

func requests(r rig) {
	r.equal(r.call("announce", object{"verdict": "change"}), object{"payload": object{"verdict": "change", "changed": true}, "answer": nil})
	answer := object{"verdict": "answer", "value": 42}
	r.equal(r.call("announce", answer), object{"payload": answer, "answer": 42})
	r.equal(r.call("peers", nil), []string{"peer 2.0.0 active", "subject 1.0.0 active"})
	r.equal(r.call("shared", nil), object{"unit": "km"})

	r.host.Provide("call_skill", func(_ context.Context, _ *host.Task, params json.RawMessage) (json.RawMessage, error) {
		return params, nil
	})
	r.equal(r.call("use_skill", object{"text": "a"}), object{"skill": "summarize", "args": object{"text": "a"}})
}

func log(r rig) {
	r.call("talk", nil)
	entry := r.logged("careful")
	r.equal([]any{entry.Level, entry.Message, entry.Fields}, []any{"warn", "careful", object{"n": 1}})
}

func output(r rig) {
	if r.inProcess() || !r.hasSDK() {
		r.Skip("only an SDK in a process of its own diverts output")
	}
	r.call("talk", object{"print": true})
	r.equal(r.logged("printed").Message, `{"jsonrpc":"2.0","method":"printed"}`)
	r.logged("from a child")
}

// wait starts a call that runs until it is released or cancelled, and returns
// the function that waits for its end.
func (r rig) wait(ctx context.Context) func() (json.RawMessage, error) {
	var result json.RawMessage
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = r.host.CallTool(ctx, "subject/wait", object{"tag": r.Name()})
		done <- err
	}()
	r.logged("waiting " + r.Name())
	return func() (json.RawMessage, error) {
		err := <-done
		return result, err
	}
}

func slowCall(r rig) {
	end := r.wait(r.ctx)
	r.equal(r.call("echo", object{"value": "quick"}), "quick")
	r.call("release", nil)
	r.equal(r.result(end()), "hello")
}

func cancellation(r rig) {
	before := r.status().Counts.Faults
	ctx, cancel := context.WithCancel(r.ctx)
	end := r.wait(ctx)
	cancel()
	if _, err := end(); !errors.Is(err, context.Canceled) {
		r.Errorf("got %v, want the caller's own error", err)
	}
	r.logged("cancelled " + r.Name())
	r.call("echo", nil)
	r.equal(r.status().Counts.Faults, before)
}

func offers(r rig) {
	var chunks []json.RawMessage
	invoke := func(kind, name string, input object) json.RawMessage {
		r.Helper()
		options := host.InvokeOptions{Chunk: func(chunk json.RawMessage) { chunks = append(chunks, chunk) }}
		return r.result(r.host.NewTask(host.TaskOptions{}).Invoke(r.ctx, host.Offer{Plugin: "subject", Kind: kind, Name: name}, input, options))
	}
	words := []any{"one", object{"two": 2}, nil}
	r.equal(invoke("model", "acme/tiny-1.5", object{"words": words}), object{"model": "acme/tiny-1.5"})
	r.equal(chunks, words)
	r.equal(invoke("skill", "summarize", object{"text": "short and sweet"}), object{"summary": "short"})
	r.equal(invoke("can_handle", "summarize", object{"input": "summarize this"}), true)
	r.equal(invoke("can_handle", "summarize", object{"input": "sing"}), false)
	r.equal(invoke("slot", "session", object{}), object{"slot": "session"})
}

func addedTool(r rig) {
	r.equal(r.call("added", object{"n": 1}), object{"event": "added", "n": 1})
	if _, err := r.try("added", nil); !errors.Is(err, host.Invalid) {
		r.Errorf("got %v, want its parameters to be checked", err)
	}
	if !slices.ContainsFunc(r.host.Tools(), func(tool host.Tool) bool { return tool.Description == "Known only at run time" }) {
		r.Errorf("it is not among %v", r.host.Tools())
	}
}

func config(r rig) {
	end := r.wait(r.ctx)
	r.must(r.host.SetConfig(r.ctx, "subject", []byte(`{"greeting": "hi"}`)))
	r.call("release", nil)
	r.equal(r.result(end()), "hello") // a call keeps the config that it began with
	r.equal(r.describe()["config"], object{"greeting": "hi"})

	r.contains(fmt.Sprint(r.host.SetConfig(r.ctx, "subject", []byte(`{"greeting": "rude"}`))), "mind your manners")
	facts := r.describe()
	r.equal(facts["config"], object{"greeting": "hi"})
	r.equal(facts["state"], nil) // so it was not restarted
}

func handOver(r rig) {
	r.upgrade("1.1.0")
	facts := r.describe()
	r.equal([]any{facts["state"], facts["state_version"]}, []any{object{"before": nil}, "1.0.0"})
	r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
	facts = r.describe()
	r.equal([]any{facts["state"], facts["state_version"]}, []any{object{"before": object{"before": nil}}, "1.1.0"})
	addedTool(r)
}
