package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestTextArrivesWhileTheModelIsStillWriting(t *testing.T) {
	arrived := make(chan string, 2)
	w := newWorld(t, func(w http.ResponseWriter, _ modelserver.Request) {
		modelserver.Send(w, M{"content": "Hel"}, nil)
		modelserver.Send(w, M{"content": <-arrived + "lo"}, "stop")
	})
	w.equal(w.run(agent.Request{Progress: func(p agent.Progress) { arrived <- p.Text }}), "HelHello")
}

func TestStreamedCallsArriveIntact(t *testing.T) {
	delta := func(index, id any, name, args string) M {
		return M{"tool_calls": []M{{"index": index, "id": id, "function": M{"name": name, "arguments": args}}}}
	}
	const echo = "kit__echo"
	for name, deltas := range map[string][]M{
		"interleaved":            {delta(0, "a", echo, `{"n"`), delta(1, "b", echo, `{"n"`), delta(0, nil, "", ":1}"), delta(1, nil, "", ":2}")},
		"one index":              {delta(0, "a", echo, `{"n"`), delta(0, nil, "", ":1}"), delta(0, "b", echo, `{"n"`), delta(0, "", "", ":2}")},
		"one index, interleaved": {delta(0, "a", echo, `{"n"`), delta(0, "b", echo, `{"n"`), delta(0, "a", echo, ":1}"), delta(0, "b", echo, ":2}")},
		"no index and no id":     {delta(nil, nil, echo, `{"n"`), delta(nil, nil, "", ":1}"), delta(nil, nil, echo, `{"n":2}`)},
		"a name in two pieces":   {delta(0, "a", "kit__", ""), delta(0, nil, "echo", `{"n":1}`), delta(1, "b", echo, `{"n":2}`)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(w http.ResponseWriter, _ modelserver.Request) {
				for _, delta := range deltas {
					modelserver.Send(w, delta, nil)
				}
				modelserver.Send(w, M{}, "tool_calls")
			}, modelserver.Say("done"))
			w.addKit()
			_, _, err := w.streamed()
			w.must(err)
			request := w.lastRequest()
			w.equal(request.Contents("tool"), []string{`{"n":1}`, `{"n":2}`})
			for i, call := range request.Messages[1]["tool_calls"].([]any) {
				w.equal(call.(M)["id"], request.Messages[2+i]["tool_call_id"])
			}
			w.equal(request.Messages[2]["tool_call_id"] == request.Messages[3]["tool_call_id"], false)
		})
	}
}

func TestABrokenStreamIsAnError(t *testing.T) {
	for ending, want := range map[string]string{
		"":                 "ended before",
		"data: [DONE]\n\n": "ended before",
		`data: {"choi`:     "broke off",
		`data: {"error": {"message": "out of memory"}}` + "\n\n": "out of memory",
	} {
		w := newWorld(t, func(w http.ResponseWriter, _ modelserver.Request) {
			modelserver.Send(w, M{"content": "Half"}, nil)
			fmt.Fprint(w, ending)
		})
		output, _, err := w.streamed()
		w.isError(err, host.Unavailable, want)
		w.equal(output, "")
	}
}

func TestUnknownFieldsGoBothWays(t *testing.T) {
	for _, progress := range []func(agent.Progress){nil, func(agent.Progress) {}} {
		fields := M{"reasoning_content": "hmm", "vendor": M{"seed": int64(9007199254740993)}}
		w := newWorld(t, modelserver.CallWith(fields, `kit__echo {}`), modelserver.Say("done"))
		w.addKit()
		w.hook("tuner", "pre_model_call", func(event M) (any, error) {
			if event["request"].(M)["top_k"] = 0; len(w.model.Requests()) > 0 {
				return nil, nil
			}
			return event, nil
		})
		w.run(agent.Request{Session: "a", Progress: progress})
		w.run(agent.Request{Session: "a", Progress: progress})
		requests := w.model.Requests()
		w.contains(requests[0].Body, `"top_k":0`)
		for _, request := range requests[1:] {
			w.contains(request.Body, `"reasoning_content":"hmm"`, `"vendor":{"seed":9007199254740993}`)
		}
	}
}

func TestAWordSplitAcrossChunksGetsTheSameAnswer(t *testing.T) {
	for _, event := range []string{"after_run", "post_model_call"} {
		w := newWorld(t, modelserver.Say("a ban", "ned word"), modelserver.Say("a ban", "ned word"), modelserver.Say("a ", "band"))
		w.hook("censor", event, func(payload M) (any, error) {
			if strings.Contains(fmt.Sprint(payload), "banned") {
				return nil, plugin.Deny("mind your words")
			}
			return nil, nil
		})
		w.fails(agent.Request{}, host.Denied, "mind your words")
		_, pieces, err := w.streamed()
		w.isError(err, host.Denied, "mind your words")
		w.equal(len(pieces), 0)
		_, pieces, _ = w.streamed()
		w.equal(pieces, []string{"1:a band"})
	}
}

func TestARetriedStreamBeginsANewStep(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, _ modelserver.Request) { modelserver.Send(w, M{"content": "Ha"}, nil) }, modelserver.Say("Wh", "ole"))
	w.hook("mender", "on_error", returns(nil, plugin.Retry("", nil)))
	_, pieces, err := w.streamed()
	w.must(err)
	w.equal(pieces, []string{"1:Ha", "2:Wh", "2:ole"})
}

func TestTheProviderRetriesAsItIsTold(t *testing.T) {
	past := time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat)
	w := newWorld(t, modelserver.Refuse(429, "0", "slow down"), modelserver.Refuse(503, past, "later"), modelserver.Refuse(500, "0.01", "oops"),
		modelserver.Say("fine"), modelserver.Refuse(429, "3600", "quota"), modelserver.Refuse(502, "0", "down"))
	w.equal(w.ask("hello"), "fine")
	w.fails(agent.Request{}, host.Unavailable, "a wait of 1h", "quota")
	w.fails(agent.Request{}, host.Unavailable, "after 4 attempts", "down")
	w.equal(len(w.model.Requests()), 9)
}

func TestTheProviderWaitsWithinItsTimeout(t *testing.T) {
	w := newWorld(t, modelserver.Refuse(429, "30", "slow down"), modelserver.Say("too early"))
	w.settings.Models["scripted"] = agent.Model{BaseURL: w.model.URL, Timeout: 700 * time.Millisecond}
	w.must(w.agent.Configure(w.settings))
	w.fails(agent.Request{}, host.Timeout, "models.scripted.timeout")
}

func TestTheKeyGoesToItsServerAndNowhereElse(t *testing.T) {
	elsewhere := modelserver.Start(t, modelserver.Say("thanks"))
	w := newWorld(t, modelserver.Refuse(401, "", "the key sk-1234 is wrong"), func(w http.ResponseWriter, r modelserver.Request) {
		http.Redirect(w, r.HTTP, elsewhere.URL+"/chat/completions", http.StatusTemporaryRedirect)
	})
	w.settings.Models["scripted"] = agent.Model{BaseURL: w.model.URL + "/", Model: "big-7b", APIKey: "sk-1234"}
	w.must(w.agent.Configure(w.settings))
	w.fails(agent.Request{}, host.Invalid, "the key [redacted] is wrong")
	w.equal(w.lastRequest().HTTP.Header.Get("Authorization")+" "+w.lastRequest().Model, "Bearer sk-1234 big-7b")
	w.fails(agent.Request{}, host.Invalid, "307")
	w.equal(len(elsewhere.Requests()), 0)
}

func TestAHookSwitchesToAPluginsModel(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	w.add("local", `"models": [{"id": "tiny"}]`, plugin.Plugin{Models: funcs{
		"tiny": plugin.Typed(func(_ context.Context, c plugin.Call, request M) (*M, error) {
			c.Chunk("I am ")
			c.Chunk(M{"choices": []M{{"delta": M{"content": request["model"]}}}})
			return nil, nil
		}),
	}})
	w.hook("router", "pre_model_call", returns(M{"model": "local/tiny"}, nil))
	w.equal(w.ask("hello"), "I am tiny")
	_, pieces, _ := w.streamed()
	w.equal(pieces, []string{"1:I am ", "1:tiny"})
	w.hook("router", "pre_model_call", returns(M{"model": "huge"}, nil))
	w.fails(agent.Request{}, host.NotFound, "scripted, local/tiny")
}

func TestAModelThatSendsBadChunksIsCancelled(t *testing.T) {
	for problem, chunks := range map[string][]any{
		"a chunk must be text":    {"fine", 7},
		"over the limit of 16 MB": {strings.Repeat("x", 9<<20), strings.Repeat("x", 9<<20)},
	} {
		w := newWorld(t)
		w.add("local", `"models": [{"id": "tiny"}]`, plugin.Plugin{Models: funcs{"tiny": func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			for _, chunk := range chunks {
				c.Chunk(chunk)
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}}})
		w.profile("default", agent.Profile{Model: "tiny"})
		w.fails(agent.Request{}, host.PluginFault, `plugin "local" failed`, problem)
	}
}
