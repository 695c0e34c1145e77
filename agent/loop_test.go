package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/modelserver"
)

func (w *testAgent) addKit() {
	w.add("kit", `"tools": [{"name": "echo"}, {"name": "sad"}, {"name": "wipe", "risk": "high"}]`, plugin.Plugin{Tools: funcs{
		"echo": handler(func(args M) (any, error) { return args, nil }),
		"sad":  handler(returns(nil, plugin.ToolError("no such city"))),
		"wipe": w.noting("wiped", "done", nil),
	}})
}

func TestEventsComeInOrderWithTheirPayloads(t *testing.T) {
	w := newWorld(t, modelserver.CallThenRepeat(`kit__echo {}`))
	w.addKit()
	seen := make(chan string, 20)
	w.add("watcher", `"events": ["before_run", "before_build_messages", "pre_model_call", "post_model_call", "pre_tool_call",
		"post_tool_call", "after_run", "session_persist", "on_error"]`, plugin.Plugin{Hooks: funcs{
		"*": plugin.Typed(func(_ context.Context, c plugin.Call, payload M) (*M, error) {
			seen <- fmt.Sprint(c.Event(), slices.Sorted(maps.Keys(payload)))
			return nil, nil
		}),
	}})
	w.ask("hello")
	for _, want := range []string{
		"before_run[agent headers input session]", "before_build_messages[history input session system]",
		"pre_model_call[model request]", "post_model_call[model request response]",
		"pre_tool_call[args call_id tool]", "post_tool_call[args call_id result tool]",
		"pre_model_call[model request]", "post_model_call[model request response]",
		"after_run[input output session]", "session_persist[messages session]",
	} {
		w.equal(<-seen, want)
	}
}

func TestEachEventCanAnswerOrChange(t *testing.T) {
	for _, test := range []struct {
		event      string
		change     any
		err        error
		want       string
		modelCalls int
	}{
		{"before_run", nil, plugin.Answer(M{"n": 1}), `{"n":1}`, 0},
		{"before_run", M{"input": "changed"}, nil, "changed", 1},
		{"before_build_messages", nil, plugin.Answer([]M{{"role": "user", "content": "built"}}), "built", 1},
		{"before_build_messages", M{"input": "changed"}, nil, "changed", 1},
		{"pre_model_call", nil, plugin.Answer("cached"), "cached", 0},
		{"pre_model_call", M{"request": M{"messages": []M{{"role": "user", "content": "changed"}}}}, nil, "changed", 1},
		{"post_model_call", M{"response": "changed"}, nil, "changed", 1},
		{"after_run", M{"output": "changed"}, nil, "changed", 1},
		{"after_run", nil, plugin.Answer("answered"), "answered", 1},
	} {
		t.Run(test.event, func(t *testing.T) {
			w := newWorld(t, modelserver.Repeat)
			w.hook("p", test.event, returns(test.change, test.err))
			w.equal(w.ask("hello"), test.want)
			w.equal(len(w.model.Requests()), test.modelCalls)
		})
	}
}

func TestAHookThatSpoilsAPayloadFailsTheTask(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	w.hook("p", "before_build_messages", returns(nil, plugin.Answer("no list")))
	w.fails(agent.Request{}, host.PluginFault, `plugin "p"`, "list of messages")
	w.hook("p", "pre_model_call", returns(M{"request": nil}, nil))
	w.fails(agent.Request{}, host.PluginFault, "pre_model_call", `"request" an object`)
	w.hook("p", "after_run", returns(nil, plugin.Retry("", nil)))
	w.fails(agent.Request{}, host.PluginFault, "only on_error")
}

func TestOnErrorRetriesTheStageOrAnswersButUndoesNoDenial(t *testing.T) {
	w := newWorld(t, modelserver.Call(`kit__wipe {}`), modelserver.Refuse(400, "", "busy"), modelserver.Say("fine"), modelserver.Refuse(400, "", "no"))
	w.addKit()
	w.profile("default", agent.Profile{AutoApprove: true})
	w.hook("mender", "on_error", func(event M) (any, error) {
		w.note(fmt.Sprint(event["stage"], event["attempt"]))
		return nil, plugin.Retry("", nil)
	})
	w.equal(w.ask("hello"), "fine")
	w.equal(w.noted(), "wiped model1")
	w.fails(agent.Request{}, host.Invalid, "400")
	w.equal(w.noted(), "model1 model2 model3")

	w.hook("mender", "on_error", returns(nil, plugin.Answer("sorry")))
	w.hook("shout", "after_run", func(event M) (any, error) { return M{"output": fmt.Sprint(event["output"], "!")}, nil })
	w.equal(w.ask("hello"), "sorry!")
	w.hook("guard", "before_run", returns(nil, plugin.Deny("not you")))
	w.fails(agent.Request{}, host.Denied, "not you")
}

func TestTheModelIsToldOfCallsThatFail(t *testing.T) {
	w := newWorld(t, modelserver.CallThenRepeat(`kit__sad {}`, `kit__echo {"cut`, `kit__wipe {}`, `kit__echo `))
	w.addKit()
	w.profile("reader", agent.Profile{Tools: []string{"kit/e*", "sad"}, System: "Be brief."})
	w.run(agent.Request{Agent: "reader"})
	request := w.lastRequest()
	w.equal(request.Offered(), "kit__echo kit__sad")
	w.equal(request.Contents("system"), []string{"Be brief."})
	for i, want := range []string{"no such city", "not valid JSON", "not among the tools", "{}"} {
		w.contains(request.Contents("tool")[i], want)
	}
	w.equal(w.noted(), "")
}

func TestBadRequests(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	w.fails(agent.Request{Agent: "nobody"}, host.NotFound, "the agents are default")
	for _, input := range []any{" ", 7, []int{1}, M{}, []M{}} {
		w.fails(agent.Request{Input: input}, host.Invalid, `"input"`)
	}
	w.contains(w.run(agent.Request{Input: []M{{"type": "image_url", "image_url": "data:,"}}}), "image_url")
}

func TestCallsRunInParallelButOneThatIsNotConcurrentAlone(t *testing.T) {
	w := newWorld(t, modelserver.CallThenRepeat(`p__meet {}`, `p__meet {}`, `p__alone {}`, `p__meet {}`, `p__meet {}`))
	var begun, ended atomic.Int32
	meeting := make(chan struct{})
	w.add("p", `"tools": [{"name": "meet"}, {"name": "alone", "concurrent": false}]`, plugin.Plugin{Tools: funcs{
		"meet": func(ctx context.Context, _ plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			begun.Add(1)
			defer ended.Add(1)
			select {
			case meeting <- struct{}{}:
			case <-meeting:
			case <-ctx.Done():
			}
			return json.RawMessage(`"met"`), ctx.Err()
		},
		"alone": handler(func(M) (any, error) { return []int32{begun.Load(), ended.Load()}, nil }),
	}})
	w.ask("hello")
	w.equal(w.lastRequest().Contents("tool"), []string{"met", "met", "[2,2]", "met", "met"})
}

func TestStepLimit(t *testing.T) {
	w := newWorld(t, modelserver.Call(`kit__echo {}`))
	w.addKit()
	w.profile("default", agent.Profile{MaxSteps: 3})
	w.fails(agent.Request{}, host.Conflict, "agents.default.max_steps")
	w.equal(len(w.model.Requests()), 3)
}

func TestCancellationReachesTheModel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	w := newWorld(t, func(_ http.ResponseWriter, r modelserver.Request) {
		cancel()
		<-r.HTTP.Context().Done()
		close(hungUp)
	})
	_, err := w.agent.Run(ctx, agent.Request{Input: "hello"})
	w.equal(errors.Is(err, context.Canceled), true)
	<-hungUp
}

func TestConfirmation(t *testing.T) {
	w := newWorld(t, modelserver.CallThenRepeat(`kit__wipe {"disk": 1}`))
	w.addKit()
	answering := func(yes bool) agent.Request {
		return agent.Request{Confirm: func(_ context.Context, c host.Confirmation) (bool, error) {
			w.note(c.Tool + string(c.Args))
			return yes, nil
		}}
	}
	w.fails(agent.Request{}, host.ConfirmationRequired, "auto_approve")
	w.contains(w.run(answering(false)), "not approved")
	w.equal(w.noted(), `kit/wipe{"disk": 1}`)
	w.equal(w.run(answering(true)), "done")
	w.equal(w.noted(), `kit/wipe{"disk": 1} wiped`)
	w.profile("default", agent.Profile{AutoApprove: true})
	w.run(answering(false))
	w.equal(w.noted(), "wiped")
}

func TestCloseEndsATaskThatWaitsForConfirmation(t *testing.T) {
	w := newWorld(t, modelserver.Call(`kit__wipe {}`))
	w.addKit()
	closed := make(chan error)
	w.fails(agent.Request{Confirm: func(ctx context.Context, _ host.Confirmation) (bool, error) {
		go func() { closed <- w.agent.Close(t.Context()) }()
		<-ctx.Done()
		return false, ctx.Err()
	}}, host.ConfirmationRequired)
	w.must(<-closed)
	w.fails(agent.Request{}, host.Unavailable, "shutting down")
}

func TestSessionsKeepWhatTheCallerSaw(t *testing.T) {
	w := newWorld(t, modelserver.Say("a secret"))
	w.hook("redact", "after_run", returns(M{"output": "[hidden]"}, nil))
	w.hook("memory", "before_build_messages", func(event M) (any, error) { return M{"input": fmt.Sprint(event["input"], "+")}, nil })
	for _, request := range []agent.Request{{Input: "one", Session: "a"}, {Input: "other", Session: "b"}, {Input: "none"}, {Input: "two", Session: "a"}} {
		w.run(request)
	}
	w.equal(w.lastRequest().Contents("user"), []string{"one", "two+"})
	w.equal(w.lastRequest().Contents("assistant"), []string{"[hidden]"})
}

func TestConcurrentTasksOfOneSessionLoseNoTurn(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	var tasks sync.WaitGroup
	for range 20 {
		tasks.Go(func() {
			if _, err := w.try(agent.Request{Session: "a"}); err != nil {
				t.Error(err)
			}
		})
	}
	tasks.Wait()
	w.run(agent.Request{Session: "a"})
	w.equal(len(w.lastRequest().Messages), 41)
}

func TestSessionPersistHoldsUpNeitherTheCallerNorOtherHooks(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	got := make(chan any)
	w.hook("a-broken", "session_persist", returns(nil, errors.New("no disk")))
	w.hook("b-archive", "session_persist", func(event M) (any, error) { got <- event["messages"]; return nil, nil })
	w.ask("hello")
	w.equal(fmt.Sprint(<-got), "[map[content:hello role:user] map[content:hello role:assistant]]")
}

func TestSlots(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	w.addKit()
	w.fill("session", func(args M) (any, error) {
		if args["action"] == "save" {
			w.note(fmt.Sprint(len(args["messages"].([]any))))
		}
		return []M{{"role": "user", "content": "earlier"}}, nil
	})
	w.fill("prompt_generator", func(args M) (any, error) { return args["history"], nil })
	w.fill("tool_manager", returns([]string{"kit/sad", "not/allowed"}, nil))
	w.equal(w.run(agent.Request{Session: "a"}), "earlier")
	w.equal(w.lastRequest().Offered(), "kit__sad")
	w.equal(w.noted(), "3")

	w.fill("model_requester", func(args M) (any, error) { return "not sent to " + args["model"].(string), nil })
	w.equal(w.ask("hello"), "not sent to scripted")
	w.fill("response_parser", returns([]int{1}, nil))
	w.equal(w.ask("hello"), "[1]")

	w.fill("tool_manager", returns("all", nil))
	w.fails(agent.Request{}, host.PluginFault, `plugin "tool_manager"`, "list of names")
	w.add("tool_manager", `"description": "no longer"`, plugin.Plugin{})
	w.fails(agent.Request{}, host.Unavailable, `does not list it under "slots"`)
}
