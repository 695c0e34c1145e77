package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"
)

// maxAsks bounds the requests that one plugin may have open.
const maxAsks = 4096

// Read handles the plugin's output until it ends.
func (c *Conn) Read(output io.Reader) { newLineReader(output, c.lineLimit).each(c.receive) }

// lineLimit is higher while a state is awaited.
func (c *Conn) lineLimit() int {
	if c.unloading.Load() != 0 {
		return maxStateMessage
	}
	return MaxMessage
}

func (c *Conn) receive(line, tail []byte) {
	if tail == nil && len(line) > MaxMessage {
		if m := parse(line); m.method != nil || m.result == nil || m.number() != c.unloading.Load() {
			tail = lastBytes(line)
		}
	}
	if tail != nil {
		c.receiveFlawed(line, tail, tooLarge("what the plugin sent"))
		return
	}
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	switch m := parse(line); {
	case !m.valid:
		c.receiveFlawed(line, lastBytes(line), malformed("it is not valid JSON"))
	case !m.marked:
		c.peer.Stray(line)
		if m.result != nil || m.failure != nil {
			c.fail(m.number(), malformed(`it lacks "jsonrpc": "2.0"`))
		}
	case m.method == nil:
		if !c.receiveReply(&m) {
			c.peer.Stray(line)
		}
	case m.id != nil:
		c.receiveRequest(&m)
	default:
		if err := c.receiveNotice(&m); err != nil {
			c.peer.Log(LogLine{Level: "warn", Message: fmt.Sprintf("ignored the notice %s: %v", m.method, err)})
		}
	}
}

func malformed(why string) *Error {
	return Errorf(PluginFault, "the plugin sent a malformed message: %s", why)
}

// receiveFlawed logs a line that cannot be used, and fails the call or request
// that its intact members name. Those stand before or after the flawed one.
func (c *Conn) receiveFlawed(line, tail []byte, flaw *Error) {
	var m, rest message
	if at(line, skipSpace(line, 0)) == '{' {
		m, rest = parse(line), lastMembers(tail)
	}
	if flaw.Code == TooLarge && (m.marked || rest.marked) { // its text may be a secret, and shows no mistake
		c.peer.Log(LogLine{Level: "warn", Message: "dropped a message that is over the limit"})
	} else {
		c.peer.Stray(line[:min(len(line), MaxMessage)])
	}
	if m.id == nil {
		m.id = rest.id
	}
	switch {
	case !m.marked && !rest.marked:
	case m.method == nil && rest.method == nil:
		c.fail(m.number(), flaw)
	case m.id != nil:
		c.respond(m.id, nil, flaw, nil)
	}
}

// lastMembers parses the longest run of whole members that ends an object.
func lastMembers(tail []byte) message {
	for i, c := range tail {
		if c != ',' {
			continue
		}
		if m := parse(append([]byte("{"), tail[i+1:]...)); m.valid {
			return m
		}
	}
	return message{}
}

func (c *Conn) fail(id uint64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.calls[id]; p != nil {
		if p.method == OnUnload && errors.Is(err, TooLarge) {
			err = stateTooLarge()
		}
		c.finishLocked(p, reply{err: err})
	}
}

// receiveReply reports whether the reply belongs to a call.
func (c *Conn) receiveReply(m *message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.calls[m.number()]
	if p == nil {
		return false
	}
	var r reply
	switch {
	case m.failure != nil:
		r.err = p.judge(m.failure)
	case p.refusal != nil:
		r.err = Errorf(PluginFault, "%v", p.refusal)
	case m.result == nil:
		r.err = malformed(`a reply needs "result" or "error"`)
	case len(m.result) > MaxState:
		r.err = stateTooLarge()
	case !isNull(m.result):
		r.value = m.result
	}
	c.finishLocked(p, r)
	return true
}

// judge turns a reply's error into the host's. A plugin cannot shift blame: it
// may name another only in an error that this very call was given.
func (p *pending) judge(encoded []byte) error {
	var f failure
	if err := json.Unmarshal(encoded, &f); err != nil && f.Message == "" {
		return malformed(`"error" must be an object with a "message"`)
	}
	data := &f.Data
	switch {
	case data.Answer != nil:
		return &Verdict{Answer: data.Answer}
	case data.Retry != nil && data.Retry[0] == '{':
		return &Verdict{Retry: data.Retry}
	case data.Retry != nil:
		return malformed(`"retry" must be an object`)
	}
	err := &Error{Code: PluginFault, Message: f.Message}
	if err.Message == "" {
		err.Message = "the plugin gave no reason"
	}
	if retryAfter, seen := p.seen[origin{data.Code, data.Plugin}]; seen {
		err.Code, err.Plugin, err.RetryAfter = data.Code, data.Plugin, retryAfter
	} else if data.Code == TooLarge && p.method == OnUnload {
		return stateTooLarge()
	} else if data.Code == Denied || data.Code == ToolError || data.Code == Invalid {
		err.Code = data.Code
	}
	return err
}

func (c *Conn) receiveNotice(m *message) error {
	method := unquote(m.method)
	if method == noticeLog {
		var line LogLine
		if err := json.Unmarshal(m.params, &line); err != nil {
			return err
		}
		c.peer.Log(line)
		return nil
	}
	if method != noticeSet && method != noticeChunk {
		return errors.New("the notices are log, set and chunk, and a request needs an id")
	}
	params := fromCall{Value: json.RawMessage("null")}
	if err := json.Unmarshal(m.params, &params); err != nil {
		return err
	}
	c.mu.Lock()
	p := c.calls[params.Parent]
	over := p == nil || p.link == nil || p.ended != nil
	c.mu.Unlock()
	if over {
		return errors.New("the call that it belongs to is over")
	}
	if method == noticeChunk {
		p.link.Chunk(params.Value)
	} else if err := p.link.Set(p.site, params.Key, params.Value); err != nil {
		c.mu.Lock()
		p.refusal = err
		c.mu.Unlock()
	}
	return nil
}

func (c *Conn) receiveRequest(m *message) {
	var params fromCall
	if m.params != nil && json.Unmarshal(m.params, &params) != nil {
		c.respond(m.id, nil, Errorf(Invalid, `params must be an object of "parent" and "input"`), nil)
		return
	}
	if params.Input == nil {
		params.Input = json.RawMessage("{}")
	}
	id, method := m.id, unquote(m.method)
	ctx, p, closeAsk, err := c.openAsk(params.Parent)
	if err != nil {
		c.respond(id, nil, err, nil)
		return
	}
	go func() {
		var r reply
		var snapshot values
		if p == nil {
			r.value, r.err = c.peer.Ask(ctx, method, params.Input)
		} else {
			r.value, r.err = p.link.Ask(ctx, p.site, method, params.Input)
			snapshot = p.link.Context(p.site)
		}
		if len(r.value) > MaxMessage {
			r = reply{err: tooLarge("the result of " + method)}
		}
		closeAsk(r.err)
		c.respond(id, r.value, r.err, snapshot)
	}()
}

// openAsk admits a request, and finds the running call that it belongs to, if
// any. The request is cancelled when that call is, but may outlast its reply.
func (c *Conn) openAsk(parent uint64) (ctx context.Context, p *pending, closeAsk func(error), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asks >= maxAsks {
		return nil, nil, nil, Errorf(Unavailable, "a plugin may have %d requests open at once", maxAsks)
	}
	ctx = context.Background()
	if p = c.calls[parent]; p == nil || p.link == nil {
		p = nil
	} else if p.ended != nil {
		return nil, nil, nil, Errorf(Unavailable, "the call that made this request was cancelled")
	} else {
		if p.asks == nil {
			p.asks, p.seen = map[*context.CancelFunc]struct{}{}, map[origin]time.Duration{}
			p.pauses = &pauses{caller: pausesOf(p.ctx)}
		}
		ctx = p.pauses.within(context.WithoutCancel(p.ctx))
	}
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(c.life, cancel)
	c.asks++
	if p != nil {
		p.asks[&cancel] = struct{}{}
	}
	return ctx, p, func(result error) {
		unhook()
		cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.asks--; p == nil {
			return
		}
		if delete(p.asks, &cancel); result != nil {
			failure := &Error{Code: Unavailable}
			errors.As(result, &failure)
			p.seen[origin{failure.Code, failure.Plugin}] = failure.RetryAfter
		}
	}, nil
}

// respond answers a request of the plugin's.
func (c *Conn) respond(id []byte, value json.RawMessage, err error, snapshot values) {
	var line []byte
	if err != nil {
		f := newFailure(err, Unavailable)
		f.Data.Context = snapshot
		line = encodeReply(id, "error", encode(f))
	} else {
		line = encodeReply(id, "result", encode(granted{Value: value, Context: snapshot}))
	}
	if len(line) > MaxMessage+len("\n") {
		line = encodeReply(id, "error", encode(newFailure(tooLarge("the host's reply"), TooLarge)))
	}
	_ = c.out.send(line) // if it fails, the plugin's call times out or its process is ended
}
