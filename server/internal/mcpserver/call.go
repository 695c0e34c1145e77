package mcpserver

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/tracing"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

// A call is one trip along the tool path. It runs on its own, because it can
// outlast the request that began it: a stateless client gets a question as the
// result of one request, and brings the answer with the next.
type call struct {
	subject   subject
	cancel    context.CancelFunc
	questions chan *question
	notices   notices
	reported  int // chunks so far

	done   chan struct{} // closed once the fields below are set
	result object
	err    error
}

// work is what a call does with its task.
type work func(context.Context, *host.Task) (object, error)

// begin starts a call, and serves it for as long as r lasts. name is what a refusal is recorded as.
func (s *Server) begin(ctx context.Context, r *request, kind, name string, do work) (object, error) {
	c := &call{subject: r.subject, questions: make(chan *question), done: make(chan struct{})}
	c.notices.ready = make(chan struct{}, 1)
	task := s.host.NewTask(s.taskOptions(r, c))
	done, err := s.backlog.Add(len(c.subject.args))
	if err != nil {
		return nil, task.Refuse(ctx, kind, name, nil, err)
	}
	callCtx, cancel := context.WithCancel(tracing.Carry(ctx, s.caller.Life()))
	c.cancel = cancel
	go func() {
		defer close(c.done)
		defer c.cancel()
		defer done()
		c.result, c.err = do(callCtx, task)
	}()
	return s.relay(ctx, r, c)
}

func (s *Server) taskOptions(r *request, c *call) host.TaskOptions {
	client, level := r.client(), s.logLevel(r)
	client.Ask, client.LogLevel = s.asker(r, c), level
	if level != "" || !r.stateless { // a session's server may send what it likes until it is told a level
		client.Log = func(plugin string, params json.RawMessage) {
			if reaches(params, level) {
				c.notices.add(wire.LogMessage, marked(params, plugin))
			}
		}
	}
	options := s.caller.TaskOptions(source)
	options.Session, options.Client, options.Confirm = s.taskSession(r), client, s.confirmer(r, c)
	if r.progressToken() != nil {
		options.Progress = func(chunk json.RawMessage) { c.notices.add(progressMethod, chunk) }
	}
	return options
}

// refuse records a call that cannot be made, and returns its error.
func (s *Server) refuse(ctx context.Context, kind, name string, args any, refusal error) error {
	return s.host.NewTask(s.caller.TaskOptions(source)).Refuse(ctx, kind, name, args, refusal)
}

// backgroundTask is for completions and subscriptions. No user or model asks for
// those one by one, so they do not count against the caller's rate.
func (s *Server) backgroundTask(r *request, client host.Client) *host.Task {
	options := s.caller.TaskOptions(source)
	options.Session, options.Client, options.Limit = s.taskSession(r), client, nil
	return s.host.NewTask(options)
}

// relay serves a call for as long as one request lasts.
func (s *Server) relay(ctx context.Context, r *request, c *call) (object, error) {
	for {
		select {
		case <-c.notices.ready:
			s.sendNotices(ctx, r, c)
		case q := <-c.questions:
			s.sendNotices(ctx, r, c)
			// Until this call ends, a server on a pipe can ask nobody else.
			stop := context.AfterFunc(s.presence(r), func() { q.Answer(nil, errClientGone) })
			context.AfterFunc(q.Open, func() { stop() })
			if !r.stateless {
				go s.askSession(ctx, r.session, q)
			} else if s.keep(q) {
				return inputRequired(q), nil
			}
		case <-c.done:
			s.sendNotices(ctx, r, c)
			return c.result, c.err
		case <-ctx.Done():
			c.cancel()
			return nil, ctx.Err()
		}
	}
}

const (
	progressMethod = "notifications/progress"
	// maxNoticeBytes is how much of a call's progress and log may wait for a slow client. More is dropped.
	maxNoticeBytes = 1 << 20
)

// notices are the chunks and log messages of a call that are yet to be sent, in order.
type notices struct {
	ready chan struct{} // signals that there are some

	mu      sync.Mutex
	waiting []notice
	size    int
}

type notice struct {
	method string
	params json.RawMessage
}

func (n *notices) add(method string, params json.RawMessage) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.size < maxNoticeBytes {
		n.waiting, n.size = append(n.waiting, notice{method, params}), n.size+len(method)+len(params)
		wakeup.Signal(n.ready)
	}
}

func (n *notices) take() (all []notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	all, n.waiting, n.size = n.waiting, nil, 0
	return all
}

func (s *Server) sendNotices(ctx context.Context, r *request, c *call) {
	for _, n := range c.notices.take() {
		if n.method == progressMethod {
			if c.reported++; r.progressToken() == nil {
				continue
			}
			n.params = progressOf(n.params, r.progressToken(), c.reported)
		}
		_, _ = s.send(ctx, r.session, n.method, n.params) // a client that has left cannot be told
	}
}

// progressOf returns a chunk as progress. One of any other shape is counted, and becomes the message.
func progressOf(chunk json.RawMessage, token any, count int) json.RawMessage {
	var given struct {
		Progress *float64
		Total    float64
		Message  string
	}
	params := mcp.ProgressNotificationParams{ProgressToken: token}
	if json.Unmarshal(chunk, &given) == nil && given.Progress != nil {
		params.Progress, params.Total, params.Message = *given.Progress, given.Total, given.Message
	} else {
		params.Progress, params.Message = float64(count), textOf(chunk)
	}
	return jsondoc.Encode(params)
}
