package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/modelserver"
)

type (
	M     = map[string]any
	funcs = map[string]plugin.Func
)

// testAgent is a host with its agent, and a scripted model if it was given steps.
type testAgent struct {
	*testing.T
	host     *host.Host
	agent    *agent.Agent
	model    *modelserver.Server
	settings agent.Settings

	mu    sync.Mutex
	notes []string
}

func newWorld(t *testing.T, steps ...modelserver.Step) *testAgent {
	t.Helper()
	return newWorldIn(t, nil, steps...)
}

// newWorldIn joins a fleet, unless that is nil.
func newWorldIn(t *testing.T, values fleet.Values, steps ...modelserver.Step) *testAgent {
	t.Helper()
	w := &testAgent{T: t, settings: agent.Settings{Models: map[string]agent.Model{}, Agents: map[string]agent.Profile{}, Slots: map[string]string{}}}
	if steps != nil {
		w.model = modelserver.Start(t, steps...)
		w.settings.Models["scripted"] = agent.Model{BaseURL: w.model.URL}
	}
	var err error
	w.host, err = host.New(host.Options{Values: values})
	w.must(err)
	w.agent, err = agent.New(w.host, w.settings)
	w.must(err)
	t.Cleanup(func() { w.must(errors.Join(w.agent.Close(context.Background()), w.host.Close(context.Background()))) })
	return w
}

func (w *testAgent) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// add registers a plugin, given the fields of its manifest besides name and version.
func (w *testAgent) add(name, fields string, code plugin.Plugin) {
	w.Helper()
	w.must(w.host.Register(w.Context(), fmt.Sprintf(`{"name": %q, "version": "1.0.0", %s}`, name, fields), "", code))
}

func (w *testAgent) hook(name, event string, f func(M) (any, error)) {
	w.Helper()
	w.add(name, `"events": ["`+event+`"]`, plugin.Plugin{Hooks: funcs{event: handler(f)}})
}

func (w *testAgent) profile(name string, profile agent.Profile) {
	w.Helper()
	w.settings.Agents[name] = profile
	w.must(w.agent.Configure(w.settings))
}

// fill registers a plugin named like the slot, and chooses it.
func (w *testAgent) fill(slot string, f func(M) (any, error)) {
	w.Helper()
	w.add(slot, `"slots": ["`+slot+`"]`, plugin.Plugin{Slots: funcs{slot: handler(f)}})
	w.settings.Slots[slot] = slot
	w.must(w.agent.Configure(w.settings))
}

func handler(f func(M) (any, error)) plugin.Func {
	return func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
		var input M
		if err := json.Unmarshal(in, &input); err != nil {
			return nil, err
		}
		result, err := f(input)
		if result == nil || err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
}

func returns(result any, err error) func(M) (any, error) {
	return func(M) (any, error) { return result, err }
}

// noting returns a handler that takes a note, and then has this outcome.
func (w *testAgent) noting(note string, result any, err error) plugin.Func {
	return handler(func(M) (any, error) { w.note(note); return result, err })
}

func (w *testAgent) note(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notes = append(w.notes, text)
}

// noted returns the notes since it was last called.
func (w *testAgent) noted() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { w.notes = nil }()
	return strings.Join(w.notes, " ")
}

// try returns the output: a text as it is, and any other value as JSON.
func (w *testAgent) try(request agent.Request) (string, error) {
	if request.Input == nil {
		request.Input = "hello"
	}
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	result, err := w.agent.Run(ctx, request)
	text := string(result.Output)
	_ = json.Unmarshal(result.Output, &text)
	return text, err
}

func (w *testAgent) run(request agent.Request) string {
	w.Helper()
	output, err := w.try(request)
	w.must(err)
	return output
}

func (w *testAgent) ask(input string) string {
	w.Helper()
	return w.run(agent.Request{Input: input})
}

// streamed also returns the pieces of text, each as "step:text".
func (w *testAgent) streamed() (output string, pieces []string, err error) {
	output, err = w.try(agent.Request{Progress: func(p agent.Progress) {
		if p.Text != "" {
			pieces = append(pieces, fmt.Sprint(p.Step, ":", p.Text))
		}
	}})
	return output, pieces, err
}

func (w *testAgent) fails(request agent.Request, code host.Code, parts ...string) {
	w.Helper()
	_, err := w.try(request)
	w.isError(err, code, parts...)
}

func (w *testAgent) isError(err error, code host.Code, parts ...string) {
	w.Helper()
	if !errors.Is(err, code) {
		w.Fatalf("got %v, want the error %s", err, code)
	}
	w.contains(err.Error(), parts...)
}

func (w *testAgent) equal(got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Fatalf("got %#v, want %#v", got, want)
	}
}

func (w *testAgent) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("want %q in %s", part, text)
		}
	}
}

// lastRequest returns what the model was last asked.
func (w *testAgent) lastRequest() modelserver.Request {
	requests := w.model.Requests()
	return requests[len(requests)-1]
}
