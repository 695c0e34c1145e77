package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
)

// progressBacklog is how many reports may wait for a slow client. More are dropped.
const progressBacklog = 64

// A call is one trip along the tool path. It runs on its own, because it can
// outlast the request that began it: a stateless client gets a question as the
// result of one request, and brings the answer with the next.
type call struct {
	name      string // as the client wrote it
	args      json.RawMessage
	cancel    context.CancelFunc
	questions chan *question
	chunks    chan json.RawMessage // nil if the client wants no progress
	reported  int

	done   chan struct{} // closed once the fields below are set
	result object
	err    error
}

func (s *Server) callTool(ctx context.Context, r *mcp.CallToolRequest) (object, error) {
	if r.Params.RequestState != "" {
		return s.resume(ctx, r)
	}
	c := &call{name: r.Params.Name, args: r.Params.Arguments, questions: make(chan *question), done: make(chan struct{})}
	t, err := resolve(s.current().targets, "tool", c.name)
	if err != nil {
		// The host says why a tool has gone, and waits for one that is on its way.
		plugin, tool, _ := strings.Cut(c.name, "__")
		if host.Alias(plugin, tool) != c.name {
			return nil, s.refuse(ctx, "tool", c.name, c.args, err)
		}
		t.name = plugin + "/" + tool
	}
	options := host.TaskOptions{Source: source, Confirm: func(ctx context.Context, about host.Confirmation) (bool, error) {
		return s.questions.Ask(ctx, about, c, c.questions)
	}}
	if r.Params.GetProgressToken() != nil {
		c.chunks = make(chan json.RawMessage, progressBacklog)
		options.Progress = c.queue
	}
	done, err := s.backlog.Add(len(c.args))
	if err != nil {
		return nil, s.host.NewTask(options).Refuse(ctx, "tool", t.name, nil, err)
	}
	callCtx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	go func() {
		defer close(c.done)
		defer c.cancel()
		defer done()
		c.result, c.err = s.perform(callCtx, s.host.NewTask(options), t, c)
	}()
	return s.relay(ctx, r, c)
}

func (s *Server) perform(ctx context.Context, task *host.Task, t target, c *call) (_ object, err error) {
	raw := c.args
	if len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	if t.skill {
		raw, err = s.agent.CallSkill(ctx, task, t.name, raw)
	} else {
		raw, err = task.CallTool(ctx, t.name, raw)
	}
	latest, unlisted := resolve(s.current().targets, "tool", c.name)
	if err == nil {
		return toolResult(raw, t.whole || latest.whole), nil
	}
	failure, ok := errors.AsType[*host.Error](host.WithoutOutput(err))
	switch {
	case !ok || s.turnedAway(failure):
		return nil, err
	case unlisted != nil && failure.Code == host.NotFound:
		failure = &host.Error{Code: host.NotFound, Message: failure.Message + " (the tools may have changed; list them again)"}
	}
	fields := textResult(describe(failure)) // for the model, which then can choose another way
	fields["isError"] = true
	return fields, nil
}

// refuse records a call that cannot be made, and returns its error.
func (s *Server) refuse(ctx context.Context, kind, name string, args any, refusal error) error {
	return s.host.NewTask(host.TaskOptions{Source: source}).Refuse(ctx, kind, name, args, refusal)
}

// relay serves a call for as long as one request lasts.
func (s *Server) relay(ctx context.Context, r *mcp.CallToolRequest, c *call) (object, error) {
	for {
		select {
		case chunk := <-c.chunks:
			c.report(ctx, r, chunk)
		case q := <-c.questions:
			switch {
			case !canElicit(r):
				q.Answer(false, errNoElicitation)
			case !isStateless(r):
				elicit(ctx, r.Session, q)
			case s.questions.Keep(q):
				return inputRequired(q), nil
			default:
				q.Answer(false, errTooManyAsked)
			}
		case <-c.done:
			for len(c.chunks) > 0 {
				c.report(ctx, r, <-c.chunks)
			}
			return c.result, c.err
		case <-ctx.Done():
			c.cancel()
			return nil, ctx.Err()
		}
	}
}

func (c *call) queue(chunk json.RawMessage) {
	select {
	case c.chunks <- chunk:
	default:
	}
}

// report sends a chunk as progress. One of any other shape is counted, and becomes the message.
func (c *call) report(ctx context.Context, r *mcp.CallToolRequest, chunk json.RawMessage) {
	var given struct {
		Progress *float64
		Total    float64
		Message  string
	}
	c.reported++
	params := &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken()}
	if json.Unmarshal(chunk, &given) == nil && given.Progress != nil {
		params.Progress, params.Total, params.Message = *given.Progress, given.Total, given.Message
	} else {
		params.Progress, params.Message = float64(c.reported), textOf(chunk)
	}
	if params.ProgressToken != nil {
		_ = r.Session.NotifyProgress(ctx, params) // a client that has left cannot be told
	}
}
