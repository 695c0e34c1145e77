package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// ErrUnsent means that the connection had ended for good before any of the request was written.
var ErrUnsent = errors.New("the connection to the server has ended")

// ErrQueued is the timeout of a request that seems to have been still waiting behind earlier ones.
var ErrQueued = fmt.Errorf("the server is busy with earlier requests: %w", context.DeadlineExceeded)

// InterruptedError means that the connection ended for good during a request of Size bytes.
type InterruptedError struct{ Size int }

func (InterruptedError) Error() string { return "the connection to the server ended" }

// Ended reports whether err says that the connection is over for good.
func Ended(err error) bool { return errors.Is(err, ErrUnsent) || errors.As(err, new(InterruptedError)) }

// A Request asks something of a server, and returns the whole result. progress
// gets {"progress", "total", "message"}, and must not block.
type Request func(ctx context.Context, in json.RawMessage, progress func(json.RawMessage)) (json.RawMessage, error)

// Tool returns the Request that calls a tool with its arguments. A result with isError is a tool error.
func (c *Client) Tool(name string) Request {
	return func(ctx context.Context, args json.RawMessage, progress func(json.RawMessage)) (json.RawMessage, error) {
		params := &mcp.CallToolParams{Name: name, Arguments: args}
		result, err := request(ctx, c, (*mcp.ClientSession).CallTool, params, progress)
		if err := cmp.Or(err, toolError(result)); err != nil {
			return nil, err
		}
		return result, nil
	}
}

// Prompt returns the Request that gets a prompt, given the params of prompts/get.
func (c *Client) Prompt(name string) Request {
	return func(ctx context.Context, in json.RawMessage, progress func(json.RawMessage)) (json.RawMessage, error) {
		var given struct{ Arguments map[string]string }
		if json.Unmarshal(in, &given) != nil {
			return nil, wire.Errorf(wire.Invalid, `a prompt takes an object whose "arguments" are strings`)
		}
		params := &mcp.GetPromptParams{Name: name, Arguments: given.Arguments}
		return request(ctx, c, (*mcp.ClientSession).GetPrompt, params, progress)
	}
}

// Resource returns the Request that reads a resource, given the params of
// resources/read. If they have no "uri", it reads uri.
func (c *Client) Resource(uri string) Request {
	return func(ctx context.Context, in json.RawMessage, progress func(json.RawMessage)) (json.RawMessage, error) {
		given := struct{ URI string }{uri}
		if json.Unmarshal(in, &given) != nil || given.URI == "" {
			return nil, wire.Errorf(wire.Invalid, `a resource takes an object whose "uri" is a string`)
		}
		return request(ctx, c, (*mcp.ClientSession).ReadResource, &mcp.ReadResourceParams{URI: given.URI}, progress)
	}
}

// method is one of the SDK's typed requests.
type method[P, R any] = func(*mcp.ClientSession, context.Context, P) (R, error)

// request returns the result as the server wrote it. A request that a lost
// session kept from running is made once more, in a new one. progress is nil
// for a listing, whose result the SDK needs too, and set for a call.
func request[P mcp.RequestParams, R any](ctx context.Context, c *Client, send method[P, R], params P, progress func(json.RawMessage)) (json.RawMessage, error) {
	if progress != nil {
		token := strconv.FormatInt(c.lastToken.Add(1), 10)
		c.listeners.Store(token, progress)
		defer c.listeners.Delete(token)
		params.SetMeta(map[string]any{"progressToken": token})
	}
	for again := true; ; again = false {
		s, err := c.current(ctx)
		if err != nil {
			return nil, err
		}
		requestCtx, cancel := context.WithCancelCause(ctx)
		x := &exchange{cancel: cancel, isCall: progress != nil}
		typed, err := send(s.ClientSession, context.WithValue(requestCtx, exchangeKey{}, x), params)
		cause := context.Cause(requestCtx)
		cancel(nil)
		if errors.Is(err, mcp.ErrConnectionClosed) {
			s.markLost()
		}

		switch response := x.response.Load(); {
		case again && err != nil && cause == nil && !x.delivered.Load() && s.lost.Err() != nil:
		case response != nil:
			return resultOf(response)
		case err == nil:
			return jsondoc.Encode(typed), nil // from the SDK's cache
		case cause == context.DeadlineExceeded && c.server.queued(x):
			return nil, ErrQueued
		case cause != nil:
			return nil, cause
		default:
			return nil, c.server.explain(err, x)
		}
	}
}

// codeResourceNotFound is what revisions before 2026-07-28 answer for an unknown URI.
const codeResourceNotFound = -32002

func resultOf(response *jsonrpc.Response) (json.RawMessage, error) {
	refusal, refused := errors.AsType[*jsonrpc.Error](response.Error)
	if !refused {
		if !bytes.HasPrefix(response.Result, []byte("{")) {
			return nil, wire.Errorf(wire.PluginFault, "the server's result is not an object")
		} else if needsInput(response.Result) {
			return nil, wire.Errorf(wire.ToolError, "the server asks for more input, which plughost cannot give it")
		}
		return response.Result, nil
	}
	// No error that a server answers is a fault: many say "internal error" for a missing record.
	code := wire.ToolError
	switch refusal.Code {
	case jsonrpc.CodeInvalidParams:
		code = wire.Invalid
	case jsonrpc.CodeMethodNotFound, codeResourceNotFound:
		code = wire.NotFound
	}
	return nil, &wire.Error{Code: code, Message: refusal.Message}
}

// needsInput reports whether a result only asks for another round.
func needsInput(raw json.RawMessage) bool {
	var result struct{ ResultType string }
	return bytes.Contains(raw, []byte("input_required")) && json.Unmarshal(raw, &result) == nil && result.ResultType == "input_required"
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
	return &wire.Error{Code: wire.ToolError, Message: message}
}

// exchange is what a transport saw of one request. It travels in the request's context.
type exchange struct {
	delivered atomic.Bool // the server may have acted on it
	response  atomic.Pointer[jsonrpc.Response]
	cancel    context.CancelCauseFunc
	isCall    bool // the SDK has no use for the result

	// Only a Pipe sets these.
	id, size atomic.Int64
	behind   atomic.Bool // an earlier request was unanswered when it was sent
}

// largeResult is the size from which the SDK is not given a result, since its typed
// copy can take fifty times the memory.
const largeResult = 64 << 10

// keep stores a response, and returns what the SDK is to get for it.
func (x *exchange) keep(response *jsonrpc.Response) *jsonrpc.Response {
	x.response.Store(response)
	if x.isCall && response.Error == nil && len(response.Result) >= largeResult {
		return &jsonrpc.Response{ID: response.ID, Result: json.RawMessage("{}")}
	}
	return response
}

type exchangeKey struct{}

// exchangeOf returns a new exchange for a request that the SDK makes by itself.
func exchangeOf(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x
	}
	return &exchange{cancel: func(error) {}}
}

func tooLarge() error {
	return wire.Errorf(wire.TooLarge, "the server's answer is over the limit of %d MiB", wire.MaxMessage>>20)
}
