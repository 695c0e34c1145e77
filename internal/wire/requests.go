package wire

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// maxAsks bounds the requests that one plugin may have open.
const maxAsks = 4096

// receiveRequest serves a request of the plugin's, on a goroutine of its own.
func (c *Conn) receiveRequest(m *protocol.Message) {
	var params protocol.PluginParams
	if m.Params != nil && json.Unmarshal(m.Params, &params) != nil {
		c.respond(m.ID, nil, Errorf(Invalid, `params must be an object of "parent" and "input"`), nil)
		return
	}
	if params.Input == nil {
		params.Input = json.RawMessage("{}")
	}
	id, method := m.ID, jsonscan.Unquote(m.Method)
	ctx, p, closeAsk, err := c.openAsk(params.Parent)
	if err != nil {
		c.respond(id, nil, err, nil)
		return
	}
	go func() {
		var r reply
		var snapshot protocol.Values
		if p == nil {
			r.value, r.err = c.peer.Ask(ctx, method, params.Input)
		} else {
			r.value, r.err = p.link.Ask(ctx, method, params.Input)
			snapshot = p.link.Context()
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
func (c *Conn) openAsk(parent uint64) (ctx context.Context, p *pendingCall, closeAsk func(error), err error) {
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
			p.asks, p.received = map[*context.CancelFunc]struct{}{}, map[errorKind]time.Duration{}
			p.pauses = &protocol.Pauses{Caller: protocol.PausesOf(p.ctx)}
		}
		ctx = p.pauses.Attach(context.WithoutCancel(p.ctx))
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.lifetime, cancel)
	c.asks++
	if p != nil {
		p.asks[&cancel] = struct{}{}
	}
	return ctx, p, func(result error) {
		stop()
		cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.asks--; p == nil {
			return
		}
		if delete(p.asks, &cancel); result != nil {
			coded := asError(result)
			p.received[errorKind{coded.Code, coded.Plugin}] = coded.RetryAfter
		}
	}, nil
}

func (c *Conn) respond(id []byte, value json.RawMessage, err error, snapshot protocol.Values) {
	var line []byte
	if err != nil {
		coded := asError(err)
		f := protocol.NewFailure(err, string(coded.Code), coded.Plugin)
		f.Data.Context = snapshot
		line = protocol.EncodeFailure(id, f)
	} else {
		line = protocol.EncodeResult(id, protocol.Encode(protocol.RequestResult{Value: value, Context: snapshot}))
	}
	if len(line) > MaxMessage+len("\n") {
		line = protocol.EncodeFailure(id, protocol.NewFailure(tooLarge("the host's reply"), protocol.TooLarge, ""))
	}
	_ = c.out.send(line) // if it fails, the plugin's call times out or its process is ended
}

// asError returns the Error in err. To a plugin, any other error is "unavailable".
func asError(err error) *Error {
	coded := &Error{Code: Unavailable}
	errors.As(err, &coded)
	return coded
}
