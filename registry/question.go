package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// This file has the rest of [wire.Caller]: how an MCP server's questions reach the client whose call it is.

// Client is the MCP client that a task works for.
type Client struct {
	wire.Client
	// Ask puts a plugin's questions to it, all at once, and returns a result for each. It may be nil.
	Ask func(ctx context.Context, plugin string, questions []wire.Question) ([]json.RawMessage, error)
	// Log takes a plugin's log message, if WantsLogs is set. It must not block.
	Log func(plugin string, params json.RawMessage)
}

var errCannotAnswer = errors.New("the caller cannot answer it")

// Client returns the task's client. Like progress, its metadata and log messages
// belong only to the calls that it makes itself.
func (r *relay) Client() wire.Client {
	task := r.call.from.task
	client := task.caller.Client.Client
	if client.ID == nil {
		client.ID = task
	}
	if name := task.caller.Name; name != wire.AdminCaller && name != wire.DefaultCaller {
		client.Owner = name
	}
	client.Meta, client.WantsLogs = r.call.meta, client.WantsLogs && r.call.from.isRoot()
	return client
}

func (r *relay) Peer() wire.Caller {
	return &relay{call: call{id: r.call.id, kind: r.call.kind, name: r.call.name}}
}

// Subscriber returns the call's. A server may name a part of the resource as changed. No guard
// has judged that name, so where there is one, the subscriber hears only of the whole.
func (r *relay) Subscriber() *wire.Subscriber {
	given, from, name := r.call.request.Subscriber, r.call.from, r.call.name
	if given == nil {
		return nil
	}
	var whole struct{ URI string }
	_ = json.Unmarshal(r.call.args, &whole) // the handler has read it too
	subscriber := *given
	subscriber.Updated = func(uri string) {
		for _, kind := range []string{kindResource, wire.Subscription} {
			if slices.ContainsFunc(from.hooks(&event{name: hostevent.PreToolCall, kind: kind, tool: name}), (*handler).isGuard) {
				uri = whole.URI
			}
		}
		given.Updated(uri)
	}
	return &subscriber
}

func (r *relay) Log(message wire.Question, peers []wire.Caller) {
	if !r.Client().WantsLogs {
		return
	}
	r.pass(hostevent.OnToolQuestion, message.Params, func(json.RawMessage) error {
		message, answer, err := r.review(r.ctx, message, peers)
		if err == nil && answer == nil {
			r.call.from.task.caller.Client.Log(r.call.handler.plugin(), message.Params)
		}
		return err
	})
}

func (r *relay) Review(ctx context.Context, q wire.Question) (wire.Question, error) {
	q, answer, err := r.review(ctx, q, nil)
	if answer != nil {
		return q, wire.Errorf(wire.Denied, "the server wants the user to visit an address, which a hook has kept from them")
	}
	return q, err
}

func (r *relay) Ask(ctx context.Context, questions []wire.Question, peers []wire.Caller) []wire.Answer {
	client, answers := r.call.from.task.caller.Client, make([]wire.Answer, len(questions))
	var asked []wire.Question
	var theirs []*wire.Answer
	for i, q := range questions {
		a := &answers[i]
		switch q, a.Result, a.Err = r.review(ctx, q, peers); {
		case a.Result != nil || a.Err != nil:
		case client.Ask == nil || !q.Suits(client.Capabilities):
			a.Err = errCannotAnswer
		default:
			asked, theirs = append(asked, q), append(theirs, a)
		}
	}
	if asked == nil {
		return answers
	}
	defer wire.PauseTimeouts(r.ctx)() // a person takes their time
	results, err := client.Ask(ctx, r.call.handler.plugin(), asked)
	for i, a := range theirs {
		if a.Err = err; err == nil && i < len(results) {
			a.Result = results[i]
		}
	}
	return answers
}

// review runs on_tool_question once for each tool that may be asking. A hook can
// change the question's parameters, deny it, or answer in the client's place.
func (r *relay) review(ctx context.Context, q wire.Question, peers []wire.Caller) (_ wire.Question, answer json.RawMessage, _ error) {
	calls := []*call{&r.call}
	for _, peer := range peers {
		if c := peer.(*relay).call; !slices.ContainsFunc(calls, func(seen *call) bool { return seen.name == c.name && seen.kind == c.kind }) {
			c.from = cmp.Or(c.from, r.call.from) // one that has ended has no task any more
			calls = append(calls, &c)
		}
	}
	q.Params = jsondoc.MapStrings(jsondoc.Disambiguate(q.Params), r.call.from.task.registry.observer.Redact)
	for _, c := range calls {
		if !c.isHeard(hostevent.OnToolQuestion) {
			continue
		}
		outcome, err := c.from.emit(ctx, c.event(hostevent.OnToolQuestion, callPayload{Method: q.Method, Params: q.Params}))
		switch q.Params = jsondoc.Members(outcome.Payload)["params"]; {
		case err != nil:
			return q, nil, err
		case outcome.Retry != nil:
			return q, nil, misuse(outcome.By, "it asked for a retry in "+hostevent.OnToolQuestion+", but only "+hostevent.OnToolError+" can")
		case outcome.Answer != nil && !jsondoc.IsObject(outcome.Answer):
			return q, nil, misuse(outcome.By, "its answer to a question must be an object")
		case outcome.Answer != nil:
			answer = outcome.Answer
		}
	}
	return q, answer, nil
}
