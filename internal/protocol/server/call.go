package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// call is a call as the plugin's process sees it, and that call's Link.
type call struct {
	handler
	server        *server
	ctx           context.Context
	cancel        context.CancelFunc
	id            []byte
	number        uint64
	isReload      bool
	config, input json.RawMessage

	taskID, source, caller, traceparent, tracestate []byte // still quoted, since few handlers ask

	mu       sync.Mutex
	snapshot protocol.Values // replaced and never changed, because Context hands it out
}

// newCall reads a valid message.
func newCall(s *server, h handler, m *protocol.Message) *call {
	c := &call{handler: h, server: s, id: m.ID, number: m.Number()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	jsonscan.Each(m.Params, func(key, value []byte) {
		switch string(key) {
		case `"task_id"`:
			c.taskID = value
		case `"source"`:
			c.source = value
		case `"caller"`:
			c.caller = value
		case `"traceparent"`:
			c.traceparent = value
		case `"tracestate"`:
			c.tracestate = value
		case `"input"`:
			c.input = value
		case `"context"`:
			_ = json.Unmarshal(value, &c.snapshot)
		case `"state_version"`:
			info := *c.info
			info.StateVersion = jsonscan.Unquote(value)
			c.info = &info
		}
	})
	return c
}

func (c *call) TaskID() string     { return jsonscan.Unquote(c.taskID) }
func (c *call) Source() string     { return jsonscan.Unquote(c.source) }
func (c *call) CallerName() string { return jsonscan.Unquote(c.caller) }

func (c *call) TraceHeaders(context.Context) map[string]string {
	if c.traceparent == nil {
		return nil
	}
	headers := map[string]string{"traceparent": jsonscan.Unquote(c.traceparent)}
	if c.tracestate != nil {
		headers["tracestate"] = jsonscan.Unquote(c.tracestate)
	}
	return headers
}

func (c *call) Context() protocol.Values {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshot
}

func (c *call) merge(changes protocol.Values) {
	c.mu.Lock()
	defer c.mu.Unlock()
	merged := make(protocol.Values, len(c.snapshot)+len(changes))
	maps.Copy(merged, c.snapshot)
	maps.Copy(merged, changes)
	c.snapshot = merged
}

// Set checks the key as the host will, so that the handler learns of a refusal.
func (c *call) Set(key string, value json.RawMessage) error {
	namespace, _, dotted := strings.Cut(key, ".")
	if !dotted {
		return fmt.Errorf(`cannot set %q: write the key as "namespace.key", with a namespace from %q`, key, c.server.hello.Writes)
	}
	if !slices.Contains(c.server.hello.Writes, namespace) {
		return fmt.Errorf("cannot set %q: add %q to context.writes in manifest.json", key, namespace)
	}
	notice := protocol.EncodeNotice(protocol.NoticeSet, protocol.PluginParams{Parent: c.number, Key: key, Value: value})
	if len(notice) > protocol.MaxMessage {
		return errors.New(protocol.OverLimit("the value of " + key))
	}
	c.merge(protocol.Values{key: value})
	c.server.out.write(notice)
	return nil
}

func (c *call) Chunk(value json.RawMessage) {
	c.server.out.write(protocol.EncodeNotice(protocol.NoticeChunk, protocol.PluginParams{Parent: c.number, Value: value}))
}

func (c *call) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	m, err := c.server.request(ctx, method, protocol.PluginParams{Parent: c.number, Input: params})
	if err != nil {
		return nil, err
	}
	if m.Failure != nil {
		var f protocol.Failure
		if err := json.Unmarshal(m.Failure, &f); err != nil {
			return nil, err
		}
		c.merge(f.Data.Context)
		return nil, &f
	}
	var result protocol.RequestResult
	if err := json.Unmarshal(m.Result, &result); err != nil {
		return nil, err
	}
	c.merge(result.Context)
	return result.Value, nil
}
