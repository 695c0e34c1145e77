package mcpstdio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

const (
	sessionHeader  = "Mcp-Session-Id"
	revisionHeader = "Mcp-Protocol-Version"
	connectionLost = "the connection to the host ended during this request, which may or may not have taken effect"
)

// A bridge is a pipe to a host that is made of streamable HTTP, which any proxy passes.
// It ends as a pipe does, when the host or the session has gone. The SDK's transport
// cannot serve here, as it works only under the SDK's own client.
type bridge struct {
	*io.PipeReader
	client  *client.Client
	name    string // the relay's
	answers *io.PipeWriter
	ctx     context.Context
	end     context.CancelFunc
	// turn is closed once the messages so far may be followed by the next. Only Write uses it.
	turn    chan struct{}
	running atomic.Int64 // the messages that are under way, less subscriptions

	mu                sync.Mutex
	session, revision string
	stateless         map[jsonrpc.ID]context.CancelFunc // these requests are cancelled by hanging up
}

func newBridge(c *client.Client, name string) *bridge {
	b := &bridge{client: c, name: name, turn: make(chan struct{}), stateless: map[jsonrpc.ID]context.CancelFunc{}}
	b.PipeReader, b.answers = io.Pipe()
	b.ctx, b.end = context.WithCancel(context.Background())
	context.AfterFunc(b.ctx, func() { b.answers.Close() })
	close(b.turn)
	return b
}

// Write takes one message. Calls run side by side, but nothing overtakes a handshake or a notification.
func (b *bridge) Write(line []byte) (int, error) {
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		return 0, err
	}
	request, _ := message.(*jsonrpc.Request)
	request = cmp.Or(request, &jsonrpc.Request{}) // an answer to the host has no method and expects nothing
	ctx, cancel := b.contextFor(request)
	body, previous, next := bytes.Clone(line), b.turn, make(chan struct{})
	b.turn = next
	go func() {
		defer cancel()
		if request.Method != listen {
			b.running.Add(1)
			defer b.running.Add(-1)
		}
		if <-previous; request.IsCall() && request.Method != initialize {
			close(next)
		} else {
			defer close(next)
		}
		if request.Method != cancelled || !b.hangUp(readID(jsondoc.Members(request.Params)["requestId"])) {
			for b.post(ctx, request, body) {
				time.Sleep(redialInterval)
			}
		}
	}()
	return len(line), nil
}

func (b *bridge) contextFor(request *jsonrpc.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(b.ctx)
	if !request.IsCall() || revisionOf(request) == "" {
		return ctx, cancel
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stateless[request.ID] = cancel
	return ctx, func() { b.hangUp(request.ID) }
}

func (b *bridge) hangUp(id jsonrpc.ID) (found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cancel, found := b.stateless[id]
	if delete(b.stateless, id); found {
		cancel()
	}
	return found
}

// revisionOf returns the revision that a stateless request names, or "".
func revisionOf(request *jsonrpc.Request) (revision string) {
	_ = json.Unmarshal(jsondoc.Members(jsondoc.Members(request.Params)["_meta"])[mcp.MetaKeyProtocolVersion], &revision)
	return revision
}

func (b *bridge) request(method string, message *jsonrpc.Request, body []byte) client.Request {
	header := http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}, wire.RelayHeader: {b.name}}
	b.mu.Lock()
	defer b.mu.Unlock()
	if revision := revisionOf(message); revision != "" {
		var params struct{ Name, URI string }
		_ = json.Unmarshal(message.Params, &params) // the host refuses what does not fit
		header.Set(revisionHeader, revision)
		header.Set("Mcp-Method", message.Method)
		if name := cmp.Or(params.URI, params.Name); name != "" {
			header.Set("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString([]byte(name))+"?=")
		}
	} else if b.session != "" {
		header.Set(sessionHeader, b.session)
		header.Set(revisionHeader, b.revision)
	}
	return client.Request{Method: method, Path: "/mcp", Header: header, Body: bytes.NewReader(body)}
}

// post sends a message, and passes on all that comes back. A subscription may have to be sent again.
func (b *bridge) post(ctx context.Context, message *jsonrpc.Request, body []byte) (again bool) {
	request := b.request(http.MethodPost, message, body)
	response, err := b.client.Send(ctx, request)
	if err != nil {
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, client.ErrUnknownOutcome) && message.Method != listen:
			b.fail(message, jsonrpc.CodeInternalError, connectionLost)
		default:
			b.fail(message, wire.PipeTurnedAway, err.Error())
			b.drain()
		}
		return false
	}
	defer response.Body.Close()
	answered, standing := false, false
	for line := range messagesIn(response) {
		var m struct {
			Method string
			Params struct{ Notifications map[string]any }
			Result struct{ ProtocolVersion string }
			Error  struct{ Code int64 }
		}
		_ = json.Unmarshal(line, &m) // the fields that matter here have these types
		switch answered = answered || m.Method == ""; {
		case m.Method == acknowledged:
			standing = len(m.Params.Notifications) > 0
		case answered && standing: // the subscription has ended with the host or the token, and goes to the next pipe
			b.end()
			return false
		case m.Error.Code == wire.PipeTurnedAway:
			defer b.drain()
		case message.Method == initialize && m.Result.ProtocolVersion != "":
			b.begin(response.Header.Get(sessionHeader), m.Result.ProtocolVersion)
		}
		b.pass(line)
	}
	switch {
	case answered, ctx.Err() != nil, response.StatusCode == http.StatusAccepted:
	case response.StatusCode != http.StatusOK:
		b.refused(message, request, response)
	case message.Method == listen: // a proxy has ended a quiet stream, or a host of a fleet is stopping
		return true
	default:
		b.fail(message, jsonrpc.CodeInternalError, connectionLost)
	}
	return false
}

// refused handles an answer that has no message. A request that did not run is left for the next pipe.
func (b *bridge) refused(message *jsonrpc.Request, request client.Request, response *http.Response) {
	err := b.client.Explain(request, response)
	sessionGone := response.StatusCode == http.StatusNotFound && request.Header.Get(sessionHeader) != ""
	hostGone := client.Refused(err, wire.Unavailable) && response.Header.Get("Retry-After") == "" // with it, it is only busy
	if isShutOut(err) || sessionGone || hostGone || message.Method == listen {
		b.fail(message, wire.PipeTurnedAway, err.Error())
		b.drain()
	} else {
		b.fail(message, jsonrpc.CodeInternalError, err.Error())
	}
}

// drain ends the bridge once the running calls have their answers. The pause keeps
// the next bridge from asking a host that is stopping without a break.
func (b *bridge) drain() {
	time.AfterFunc(retryInterval, func() {
		if b.running.Load() > 0 {
			b.drain()
		} else {
			b.end()
		}
	})
}

func (b *bridge) fail(message *jsonrpc.Request, code int64, reason string) {
	if message.IsCall() {
		b.pass(encode(&jsonrpc.Response{ID: message.ID, Error: &jsonrpc.Error{Code: code, Message: reason}}))
	}
}

func (b *bridge) pass(line []byte) {
	_, _ = b.answers.Write(append(line, '\n')) // it fails once the bridge has ended
}
