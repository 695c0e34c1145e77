package wire

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
)

// guestCall is a call as a plugin's process sees it, and that call's Link.
type guestCall struct {
	served
	guest          *guest
	ctx            context.Context
	cancel         context.CancelFunc
	id             []byte
	number         uint64
	reloading      bool
	alone          bool   // no other call was running when it came
	taskID, source []byte // still quoted, since few handlers ask
	config, input  json.RawMessage
	result         reply

	mu       sync.Mutex
	snapshot values // replaced and never changed, because Context hands it out
}

func newGuestCall(g *guest, handler served, m *message) *guestCall {
	c := &guestCall{served: handler, guest: g, id: m.id, number: m.number()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	members(m.params, func(key, value []byte) {
		switch string(key) {
		case "task_id":
			c.taskID = value
		case "source":
			c.source = value
		case "input":
			c.input = value
		case "context":
			_ = json.Unmarshal(value, &c.snapshot)
		case "state_version":
			site := *c.site
			site.StateVersion = unquote(value)
			c.site = &site
		}
	})
	return c
}

// execute runs the handler, which may end the goroutine.
func (c *guestCall) execute() {
	if c.result.err = c.ctx.Err(); c.result.err != nil {
		return // it was cancelled before its turn
	}
	c.result.err = errGoexit
	c.result.value, c.result.err = recovering(c.ctx, c.run, NewCall(c.site, c, &c.config), c.input)
}

// eventOf strips the prefix from a handler's name.
func eventOf(handler string) string {
	return handler[strings.IndexByte(handler, '/')+1:]
}

func (c *guestCall) TaskID() string { return unquote(c.taskID) }
func (c *guestCall) Source() string { return unquote(c.source) }

func (c *guestCall) Context(*Site) values {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshot
}

func (c *guestCall) remember(news values) {
	c.mu.Lock()
	defer c.mu.Unlock()
	merged := make(values, len(c.snapshot)+len(news))
	maps.Copy(merged, c.snapshot)
	maps.Copy(merged, news)
	c.snapshot = merged
}

// Set checks the key as the host will, so that the handler learns of a refusal.
func (c *guestCall) Set(_ *Site, key string, value json.RawMessage) error {
	namespace, _, dotted := strings.Cut(key, ".")
	if !dotted {
		return Errorf(PluginFault, `cannot set %q: write the key as "namespace.key", with a namespace from %q`, key, c.guest.hello.Writes)
	}
	if !slices.Contains(c.guest.hello.Writes, namespace) {
		return Errorf(PluginFault, "cannot set %q: add %q to context.writes in manifest.json", key, namespace)
	}
	notice := encodeNotice(noticeSet, fromCall{Parent: c.number, Key: key, Value: value})
	if len(notice) > MaxMessage {
		return tooLarge("the value of " + key)
	}
	c.remember(values{key: value})
	c.guest.send(notice)
	return nil
}

func (c *guestCall) Chunk(value json.RawMessage) {
	c.guest.send(encodeNotice(noticeChunk, fromCall{Parent: c.number, Value: value}))
}

func (c *guestCall) Ask(ctx context.Context, _ *Site, method string, params json.RawMessage) (json.RawMessage, error) {
	m, err := c.guest.request(ctx, method, fromCall{Parent: c.number, Input: params})
	if err != nil {
		return nil, err
	}
	if m.failure != nil {
		var f failure
		if err := json.Unmarshal(m.failure, &f); err != nil {
			return nil, err
		}
		c.remember(f.Data.Context)
		return nil, &Error{Code: f.Data.Code, Message: f.Message, Plugin: f.Data.Plugin}
	}
	var result granted
	if err := json.Unmarshal(m.result, &result); err != nil {
		return nil, err
	}
	c.remember(result.Context)
	return result.Value, nil
}
