package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
)

// JavaScript reads 1234567890123456789 as 1234567890123456800, and so does Go
// into an any. Python rounds long decimals. Handlers go on seeing their
// language's numbers, and what they hand back unchanged is restored here.

// ExactHook has what a hook did not change go on as it came, in any language.
func ExactHook(f Func) Func {
	unknown, _ := dialectNamed("")
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := f(ctx, c, in)
		if out == nil && err == nil {
			return nil, nil
		}
		return (&exactCall{dialect: unknown}).hookResult(in, out, err)
	}
}

// exactProcess restores what the handlers of a process hand on.
type exactProcess struct {
	dialect     string                          // from its handshake
	plainConfig atomic.Pointer[json.RawMessage] // the last config that had nothing to restore

	mu    sync.Mutex
	state json.RawMessage // that of on_load, if the language rounds any of it
}

// wrap leaves all but hooks alone in an unknown language. There a number that
// looks rounded may be the handler's own result.
func (p *exactProcess) wrap(name string, f Func) Func {
	d, known := dialectNamed(p.dialect)
	isHook := strings.HasPrefix(name, HookPrefix)
	if !known && isHook {
		return ExactHook(f)
	} else if !known {
		return f
	}
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		call := &exactCall{Link: c.link, dialect: d}
		if c.config != nil && c.config != p.plainConfig.Load() && !call.note(*c.config) {
			p.plainConfig.Store(c.config)
		}
		given := in
		if name == OnLoad || name == OnUnload {
			given = p.swapState(name, d, in)
		}
		call.note(given)
		c.link = call
		out, err := f(ctx, c, in)
		if isHook {
			return call.hookResult(in, out, err)
		}
		return call.restore(out, given), err
	}
}

// swapState keeps the state of on_load for on_unload to be compared with.
func (p *exactProcess) swapState(name string, d dialect, in json.RawMessage) json.RawMessage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name == OnLoad {
		if p.state = nil; d.rounds(in) {
			p.state = in
		}
	}
	return p.state
}

// exactCall is the Link of a call whose language rounds numbers. It notes those
// that the call is given, and restores them in all that it sends.
type exactCall struct {
	Link
	dialect dialect

	mu   sync.Mutex
	sent *originals // nil while nothing was rounded
}

// note reports whether the language may round something in given.
func (c *exactCall) note(given json.RawMessage) bool {
	if !c.dialect.rounds(given) || !Valid(given) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sent == nil {
		c.sent = newOriginals(c.dialect)
	}
	c.sent.add(given)
	return true
}

func (c *exactCall) restore(returned, was json.RawMessage) json.RawMessage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sent == nil || !Valid(returned) {
		return returned
	}
	if !Valid(was) {
		was = nil
	}
	restored, _ := c.sent.restore(returned, was)
	return restored
}

// hookResult restores a hook's payload, answer or retry. The hook fails if a
// number cannot be restored, since the call would go on with another.
func (c *exactCall) hookResult(payload, out json.RawMessage, err error) (json.RawMessage, error) {
	var verdict *Verdict
	was := payload
	if errors.As(err, &verdict) {
		if out = verdict.Retry; out == nil {
			out, was = verdict.Answer, memberOf(payload, "result")
		}
	} else if err != nil {
		return nil, err
	}
	if bytes.Equal(out, was) || c.isIntact(payload, out) || !Valid(out) || !Valid(payload) {
		return withVerdict(verdict, out)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sent == nil {
		c.sent = newOriginals(c.dialect)
	}
	c.sent.add(payload)
	restored, lost := c.sent.restore(out, was)
	if lost != nil {
		return nil, Errorf(Invalid, "a hook moved the number %s, which in its language stands for several different ones in this call: write them as strings", lost)
	}
	return withVerdict(verdict, restored)
}

// isIntact is a quick test for the usual result of a hook, which has nothing to restore.
func (c *exactCall) isIntact(payload, out json.RawMessage) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sent == nil && !anyNumber(payload, mayBeRespelled) && !bytes.Contains(payload, []byte(`\u`)) && keysInOrder(payload, out)
}

// withVerdict returns value as a hook's payload, or as the kind of verdict that like is.
func withVerdict(like *Verdict, value json.RawMessage) (json.RawMessage, error) {
	switch {
	case like == nil:
		return value, nil
	case like.Retry != nil:
		return nil, &Verdict{Retry: value}
	}
	return nil, &Verdict{Answer: value}
}

func (c *exactCall) Context(from *Site) values {
	snapshot := c.Link.Context(from)
	for _, value := range snapshot {
		c.note(value)
	}
	return snapshot
}

func (c *exactCall) Set(from *Site, key string, value json.RawMessage) error {
	return c.Link.Set(from, key, c.restore(value, nil))
}

func (c *exactCall) Chunk(value json.RawMessage) { c.Link.Chunk(c.restore(value, nil)) }

func (c *exactCall) Ask(ctx context.Context, from *Site, method string, params json.RawMessage) (json.RawMessage, error) {
	result, err := c.Link.Ask(ctx, from, method, c.restore(params, nil))
	c.note(result)
	return result, err
}

// exactTyped returns the Link for a Typed function that was given input and
// read it as decoded, or nil if it has no long numbers.
func exactTyped(link Link, input json.RawMessage, decoded any) *exactCall {
	d, _ := dialectNamed("")
	if !d.rounds(input) {
		return nil
	}
	held := map[string]bool{}
	anyNumber(encode(decoded), func(number []byte) bool {
		if !survives(number) {
			held[string(number)] = true
		}
		return false
	})
	d.holds = func(number []byte) bool { return held[string(number)] }
	call := &exactCall{Link: link, dialect: d}
	call.note(input)
	return call
}
