package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/tracing"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

//lint:file-ignore SA1019 Clients and servers still use logging, sampling and roots.

// A Request asks something of a server for a caller, and returns the whole result.
type Request func(ctx context.Context, call *Call, in json.RawMessage) (json.RawMessage, error)

// A Call is what one caller waits for. It can take several rounds of request and response.
type Call struct {
	wire.Caller
	token       string          // for its progress
	open        context.Context // ends with the call
	deadline    *deadline
	conn        *connection  // of all its rounds
	asked       atomic.Int32 // the rounds of questions that it has open
	leftWaiting atomic.Bool  // the server's last request to its user has had no answer from them
}

// windUp is how long a call that was cancelled during a question gets to end by the "no" to that.
// Its response shows that the server is done with it. After a cancellation, many send none.
const windUp = time.Second

// Do makes a request. Once it has taken too long, the error is [context.DeadlineExceeded] or [ErrQueued].
func (c *Client) Do(ctx context.Context, request Request, caller wire.Caller, timeout time.Duration, in json.RawMessage) (json.RawMessage, error) {
	open, end := context.WithCancelCause(ctx)
	defer end(nil)
	call := &Call{Caller: caller, token: strconv.FormatInt(c.lastToken.Add(1), 10), open: open}
	if open.Err() != nil {
		return nil, context.Cause(open)
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(open, func() {
		if call.leftWaiting.Load() {
			wakeup.Sleep(ctx, windUp)
		}
		cancel(context.Cause(open))
	})()
	call.deadline = newDeadline(timeout, func() { end(context.DeadlineExceeded) })
	defer call.deadline.stop()
	c.calls.Store(call.token, call)
	defer c.calls.Delete(call.token)
	call.conn = c.connectionFor(ctx, call)
	result, err := request(ctx, call, in)
	if err != nil && err != ErrQueued && context.Cause(ctx) == context.DeadlineExceeded {
		return nil, context.DeadlineExceeded
	}
	return result, err
}

// running returns the call that has a token, or nil.
func (c *Client) running(token string) *Call {
	found, _ := c.calls.Load(token)
	call, _ := found.(*Call)
	return call
}

// Tool returns the Request that calls a tool with its arguments. A result with isError is a tool error.
func (c *Client) Tool(name string) Request {
	return func(ctx context.Context, call *Call, args json.RawMessage) (json.RawMessage, error) {
		result, err := c.inRounds(ctx, call, func(answers mcp.InputResponseMap, state string) (json.RawMessage, error) {
			params := &mcp.CallToolParams{Name: name, Arguments: args, InputResponses: answers, RequestState: state}
			return request(ctx, c, (*mcp.ClientSession).CallTool, params, call)
		})
		if err := cmp.Or(err, toolError(result)); err != nil {
			return nil, err
		}
		return result, nil
	}
}

// Prompt returns the Request that gets a prompt, given the params of prompts/get.
func (c *Client) Prompt(name string) Request {
	return func(ctx context.Context, call *Call, in json.RawMessage) (json.RawMessage, error) {
		var given struct{ Arguments map[string]string }
		if json.Unmarshal(in, &given) != nil {
			return nil, wire.Errorf(wire.Invalid, `a prompt takes an object whose "arguments" are strings`)
		}
		return c.inRounds(ctx, call, func(answers mcp.InputResponseMap, state string) (json.RawMessage, error) {
			params := &mcp.GetPromptParams{Name: name, Arguments: given.Arguments, InputResponses: answers, RequestState: state}
			return request(ctx, c, (*mcp.ClientSession).GetPrompt, params, call)
		})
	}
}

// Resource returns the Request that reads a resource, given the params of
// resources/read. If they have no "uri", it reads uri.
func (c *Client) Resource(uri string) Request {
	return func(ctx context.Context, call *Call, in json.RawMessage) (json.RawMessage, error) {
		uri, err := uriOf(in, uri)
		if err != nil {
			return nil, err
		}
		return c.inRounds(ctx, call, func(answers mcp.InputResponseMap, state string) (json.RawMessage, error) {
			params := &mcp.ReadResourceParams{URI: uri, InputResponses: answers, RequestState: state}
			return request(ctx, c, (*mcp.ClientSession).ReadResource, params, call)
		})
	}
}

func uriOf(in json.RawMessage, fallback string) (string, error) {
	given := struct{ URI string }{fallback}
	if json.Unmarshal(in, &given) != nil || given.URI == "" {
		return "", wire.Errorf(wire.Invalid, `a resource takes an object whose "uri" is a string`)
	}
	return given.URI, nil
}

// Completion returns the Request that completes an argument of a prompt, or else of a URI
// template, given the "argument" and "context" of completion/complete.
func (c *Client) Completion(isPrompt bool, name string) Request {
	return func(ctx context.Context, call *Call, in json.RawMessage) (json.RawMessage, error) {
		params := &mcp.CompleteParams{}
		if json.Unmarshal(in, params) != nil {
			return nil, wire.Errorf(wire.Invalid, `a completion takes an object whose "argument" has a "name" and a "value"`)
		}
		if params.Ref = (&mcp.CompleteReference{Type: "ref/resource", URI: name}); isPrompt {
			params.Ref = &mcp.CompleteReference{Type: "ref/prompt", Name: name}
		}
		return request(ctx, c, (*mcp.ClientSession).Complete, params, call)
	}
}

// meta returns the _meta of a call's request: the client's, with what belongs to this connection.
func (c *Client) meta(call *Call, s *session) map[string]any {
	client, meta := call.Client(), map[string]any{}
	for key, value := range jsondoc.Members(client.Meta) {
		if !wire.IsOfOneHop(key) {
			meta[key] = value
		}
	}
	tracing.ToMCP(call.open, meta)
	meta["progressToken"] = call.token
	if s.isStateless() {
		capabilities := map[string]json.RawMessage{}
		for name, capability := range jsondoc.Members(client.Capabilities) {
			if c.mayAsk(name) {
				capabilities[name] = capability
			}
		}
		meta[mcp.MetaKeyClientCapabilities] = capabilities
		if client.WantsLogs {
			meta[mcp.MetaKeyLogLevel] = cmp.Or(client.LogLevel, "debug")
		}
	}
	return meta
}

func toolError(raw json.RawMessage) error {
	if !bytes.Contains(raw, []byte(`"isError"`)) {
		return nil
	}
	var result struct {
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent json.RawMessage
	}
	_ = json.Unmarshal(raw, &result) // whatever can be read of it will do
	if !result.IsError {
		return nil
	}
	var texts []string
	for _, part := range result.Content {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	message := cmp.Or(strings.Join(texts, "\n"), string(result.StructuredContent), "the tool failed, and gave no reason")
	return &wire.Error{Code: wire.ToolError, Message: message, Original: wire.Original{Result: raw}.String()}
}
