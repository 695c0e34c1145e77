package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/history"
	"github.com/plughost/plughost/agent/internal/toolresult"
	"github.com/plughost/plughost/host"
)

const (
	maxSessionID   = 200
	maxInputValues = 10_000
)

// Request is a task for [Agent.Run].
type Request struct {
	// Input is text, or anything that encodes to a list of content parts.
	Input any
	// Session names the conversation that the task continues, if any. Each Caller has its own.
	// In a canary, a conversation stays on one version of a plugin.
	Session string
	// Agent names a profile. The default is "default".
	Agent string
	// Headers are for the hooks of before_run, which get the names in lower case.
	Headers map[string]string
	// Caller, Source and Trace are those of [host.TaskOptions].
	Caller string
	Source string
	Trace  bool
	// Allow and Limit are those of [host.TaskOptions]. The model is offered only what Allow allows.
	Allow func(name string) bool
	Limit func() error
	// AllowAgent, if set, says which agents the task may use. To it the others do not exist.
	AllowAgent func(name string, autoApprove bool) bool
	// Confirm is that of [host.TaskOptions], and is asked one question at a time.
	Confirm func(context.Context, host.Confirmation) (bool, error)
	// ConfirmsLater says that a call which fails with ConfirmationRequired can be made again
	// in a later task. The model is then told of that error, which otherwise ends the task.
	ConfirmsLater bool
	// Progress, if set, has the answer streamed. Its calls do not overlap, and the task waits for each.
	Progress func(Progress)
}

// Progress is a piece of text, or the name of a tool or skill that is about to run.
//
// Step goes up whenever a new text begins. If the output is text, the pieces
// of the last step add up to it.
type Progress struct {
	Step int    `json:"step"`
	Text string `json:"text,omitempty"`
	Tool string `json:"tool,omitempty"`
}

// Result is what came of a task.
type Result struct {
	// Output is a JSON string, unless a skill, parser or hook gave another value.
	Output json.RawMessage
	// Trace is also there after an error.
	Trace []host.TraceEntry
}

type run struct {
	*Agent
	request Request
	task    *host.Task
	stream  stream
	asking  sync.Mutex
	offered atomic.Pointer[[]function] // in this step

	// candidates are the skills that may do the task, the likeliest first.
	candidates []*candidate

	input   json.RawMessage
	history []json.RawMessage
	turn    []json.RawMessage // what this task adds to the history
}

// Run runs a task to its end, or until ctx ends. Its error is a [*host.Error], or that of ctx.
func (a *Agent) Run(ctx context.Context, request Request) (Result, error) {
	ctx, span := a.startRunSpan(ctx, request)
	result, err := a.perform(ctx, request)
	span.end(err)
	return result, err
}

func (a *Agent) perform(ctx context.Context, request Request) (Result, error) {
	r, err := a.begin(ctx, request)
	if err != nil {
		return Result{}, err
	}
	leave := a.leave
	defer func() { leave() }()
	output, err := r.finish(ctx)
	result := Result{Trace: r.task.Trace()}
	if err != nil {
		return result, err
	}
	result.Output = output
	r.stream.conclude(output)
	if a.host.Listens(sessionPersist) {
		leave = func() {} // the task lasts until its notice is sent
		go func() {
			defer a.leave()
			r.notifyPersist(context.WithoutCancel(ctx))
		}()
	}
	return result, nil
}

func (a *Agent) begin(ctx context.Context, request Request) (*run, error) {
	request.Agent = cmp.Or(request.Agent, defaultName)
	r := &run{Agent: a, request: request, stream: stream{send: request.Progress}}
	r.input, _ = json.Marshal(request.Input) // what does not encode is no input
	if err := host.CheckJSON(`"input"`, r.input, maxInputValues); err != nil {
		return nil, err
	}
	if !isInput(r.input) {
		return nil, errorf(host.Invalid, `"input" must be text, or a list of content parts, and not empty`)
	}
	if len(request.Session) > maxSessionID {
		return nil, errorf(host.Invalid, `"session" must not be over %d bytes`, maxSessionID)
	}
	r.request.Session = ownSession(ownerOf(request.Caller), request.Session)
	r.task = a.host.NewTask(host.TaskOptions{
		Caller: request.Caller, Source: request.Source, Session: r.request.Session, Trace: request.Trace,
		Confirm: r.confirm, Allow: r.allows, Limit: request.Limit,
	})
	if _, err := r.profile(); err != nil {
		return nil, r.task.Refuse(ctx, "run", request.Agent, nil, err)
	}
	return r, a.enter()
}

func isInput(input json.RawMessage) bool {
	if text, ok := chat.String(input); ok {
		return strings.TrimSpace(text) != ""
	}
	var parts []chat.Object
	return host.CheckJSON("the input", input, maxInputValues) == nil && json.Unmarshal(input, &parts) == nil && len(parts) > 0
}

func (r *run) profile() (Profile, error) {
	return r.settings.Load().profile(r.request.Agent, r.request.AllowAgent)
}

// mayUse reports whether both the profile and the caller may use "plugin/name".
func (r *run) mayUse(profile Profile, name, category string) bool {
	return profile.allows(name, category) && r.callerAllows(name)
}

func (r *run) callerAllows(name string) bool { return r.request.Allow == nil || r.request.Allow(name) }

// finish takes the output, wherever it came from, past after_run and into the session.
func (r *run) finish(ctx context.Context) (json.RawMessage, error) {
	output, err := orAnswer(r.answer(ctx))
	if err != nil {
		return nil, err
	}
	if output, err = orAnswer(r.afterRun(ctx, output)); err != nil {
		return nil, err
	}
	return orAnswer(output, r.saveTurn(ctx, output))
}

// answer finds the output: from a hook, from a skill alone, or from the model.
func (r *run) answer(ctx context.Context) (json.RawMessage, error) {
	if output, err := r.beforeRun(ctx); output != nil || err != nil {
		return output, err
	}
	r.turn = append(r.turn, chat.Message("user", r.input))
	profile, err := r.profile()
	if err != nil {
		return nil, err
	}
	if err := r.route(ctx, profile); err != nil {
		return nil, err
	}
	if profile.Model == "" && r.settings.Load().Slots[modelRequester] == "" {
		if output, err := r.trySkills(ctx); output != nil || err != nil {
			return output, err
		}
	}
	return r.loop(ctx)
}

func (r *run) loop(ctx context.Context) (json.RawMessage, error) {
	messages, err := r.buildMessages(ctx)
	if err != nil {
		return nil, err
	}
	if r.request.ConfirmsLater {
		r.keepCalledSkills()
	}
	var gallery toolresult.Gallery
	for step := 1; ; step++ {
		profile, err := r.profile()
		if err != nil {
			return nil, err
		}
		offered, err := r.functions(ctx, profile, step)
		if err != nil {
			return nil, err
		}
		response, reply, err := r.askModel(ctx, profile.Model, messages, offered)
		if err != nil {
			return nil, err
		}
		if len(reply.Calls) == 0 {
			r.turn = append(r.turn, reply.Message)
			return r.parse(ctx, response, reply)
		}
		if step >= profile.MaxSteps {
			return nil, r.fail(ctx, "max_steps", errorf(host.Conflict,
				"the model still asked for tools after %d steps, which is the limit; raise agents.%s.max_steps", step, r.request.Agent))
		}
		results, err := r.runCalls(ctx, reply.Calls, offered)
		if err != nil {
			return nil, r.fail(ctx, "tools", err)
		}
		added := []json.RawMessage{reply.Message}
		for i, result := range results {
			added = append(added, chat.ToolMessage(reply.Calls[i], history.Cut(result.Text, profile.MaxResult)))
		}
		messages, r.turn = append(messages, added...), append(r.turn, added...)
		if profile.Images {
			messages = gallery.Show(messages, results)
		}
	}
}

func (r *run) confirm(ctx context.Context, question host.Confirmation) (bool, error) {
	if profile, err := r.profile(); err == nil && profile.AutoApprove {
		question.SetApprover("agent:" + r.request.Agent)
		return true, nil
	}
	if r.request.Confirm == nil {
		return false, errorf(host.ConfirmationRequired, "tool %q (%s risk) needs confirmation, and this caller cannot give it; "+
			"agents.%s.auto_approve would skip it", question.Tool, question.Risk, r.request.Agent)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.closing, cancel)()
	r.asking.Lock()
	defer r.asking.Unlock()
	if err := ctx.Err(); err != nil {
		return false, err
	}
	return r.request.Confirm(ctx, question)
}
