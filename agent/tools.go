package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/toolresult"
	"github.com/plughost/plughost/host"
)

// maxParallel bounds how many of one response's calls run at a time.
const maxParallel = 32

// A function is a tool or skill that the model may call in one step.
type function struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"` // "tool" or "skill"
	Description string `json:"description"`

	alias      string
	parameters json.RawMessage
	alone      bool
	mcp        bool // its result is an MCP result
}

func describe(functions []function) (described []json.RawMessage) {
	for _, f := range functions {
		described = append(described, chat.Function(f.alias, f.Description, host.PortableSchema(f.parameters)))
	}
	return described
}

// functions returns what the profile allows at this moment, or the tool_manager's choice from that.
func (r *run) functions(ctx context.Context, profile Profile, step int) ([]function, error) {
	var allowed []function
	serving := r.skills()
	for _, c := range r.candidates {
		for _, s := range serving {
			if s.Name == c.Name && !c.dropped.Load() && r.mayUse(profile, s.Name, s.Category) {
				allowed = append(allowed, function{s.Name, "skill", s.Description, s.Alias, s.Parameters, false, false})
			}
		}
	}
	skills := allowed
	for _, tool := range r.host.Tools() {
		if r.mayUse(profile, tool.Name, "") && !slices.ContainsFunc(skills, func(s function) bool { return s.alias == tool.Alias }) {
			allowed = append(allowed, function{tool.Name, "tool", tool.Description, tool.Alias, tool.Parameters, !tool.Concurrent, tool.Extra != nil})
		}
	}
	input := object{"input": r.input, "agent": r.request.Agent, "step": step, "tools": list(allowed)}
	_, err := r.slot(ctx, toolManager, input, func(decision json.RawMessage) error {
		var names []string
		if json.Unmarshal(decision, &names) != nil || names == nil {
			return errors.New("must be a list of names")
		}
		allowed = slices.DeleteFunc(allowed, func(f function) bool { return !slices.Contains(names, f.Name) })
		return nil
	})
	r.offered.Store(&allowed)
	return allowed, err
}

// runCalls runs a response's calls in parallel, but one that is not concurrent
// alone, and returns what the model is to get of each. It is told of a call
// that fails or is denied, and may try another way.
func (r *run) runCalls(ctx context.Context, calls []chat.Call, offered []function) ([]toolresult.Result, error) {
	targets := make([]function, len(calls))
	for i, call := range calls {
		if at := slices.IndexFunc(offered, func(f function) bool { return f.alias == call.Name }); at >= 0 {
			targets[i] = offered[at]
		}
	}
	results := make([]toolresult.Result, len(calls))
	for start, end := 0, 0; start < len(calls); start = end {
		for end = start + 1; end < len(calls) && !targets[start].alone && !targets[end].alone; {
			end++
		}
		var batch errgroup.Group
		batch.SetLimit(maxParallel)
		for _, target := range targets[start:end] {
			if target.Name != "" {
				r.stream.tool(target.Name)
			}
		}
		for i := start; i < end; i++ {
			batch.Go(func() (err error) {
				result, err := r.runCall(ctx, calls[i], targets[i])
				results[i], err = r.answerOf(targets[i], result, host.WithoutOutput(err))
				return err
			})
		}
		if err := batch.Wait(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (r *run) runCall(ctx context.Context, call chat.Call, target function) (json.RawMessage, error) {
	switch {
	case target.Name == "":
		kind, name := r.unalias(call.Name)
		return nil, r.task.Refuse(ctx, kind, name, call.Args, errorf(host.NotFound, "%.100q is not among the tools that were offered", call.Name))
	case !json.Valid(call.Args):
		return nil, r.task.Refuse(ctx, target.Kind, target.Name, call.Args, errorf(host.Invalid, "the arguments were not valid JSON, so the call did not run; make it again"))
	case target.Kind == "tool":
		return r.task.CallTool(ctx, target.Name, call.Args)
	}
	result, err := r.CallSkill(ctx, r.task, target.Name, call.Args)
	if incomplete, ok := errors.AsType[incompleteResult](err); ok {
		if others := r.dropCandidate(target.Name); others != nil {
			incomplete.cause.Message += "; pass the task to the next skill that fits: " + strings.Join(others, ", ")
		}
	}
	return result, err
}

// unalias returns what a model meant by a name, offered or not.
func (r *run) unalias(alias string) (kind, name string) {
	for _, tool := range r.host.Tools() {
		if tool.Alias == alias {
			return "tool", tool.Name
		}
	}
	for _, s := range r.skills() {
		if s.Alias == alias {
			return "skill", s.Name
		}
	}
	return "tool", alias
}

// allows reports whether the task may call a tool or skill. A hook's retry is
// held to what the model was offered. Before there is an offer, the task calls
// only skills that it has routed to.
func (r *run) allows(name string) bool {
	offered := r.offered.Load()
	return r.callerAllows(name) && (offered == nil || slices.ContainsFunc(*offered, func(f function) bool { return f.Name == name }))
}

// answerOf returns what the model is to get of a call, or the error that ends the task.
func (r *run) answerOf(target function, result json.RawMessage, err error) (toolresult.Result, error) {
	if err != nil {
		failure, ok := errors.AsType[*host.Error](err)
		if !ok || failure.Code == host.ConfirmationRequired && !r.request.ConfirmsLater {
			return toolresult.Result{}, err
		}
		result = object{"error": failure}.encode()
	} else if target.mcp {
		if read, ok := toolresult.Read(result); ok { // a hook may have answered in another form
			return read, nil
		}
	}
	return toolresult.Result{Text: asText(result)}, nil
}
