package mcpclient

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// exchange is what a transport saw of one request. It reaches the transport in
// the request's context.
type exchange struct {
	taken    atomic.Bool  // the server may have acted on it
	size     atomic.Int64 // of the request, on a pipe
	response atomic.Pointer[jsonrpc.Response]
	ticket   atomic.Pointer[ticket]
	giveUp   context.CancelCauseFunc
	opaque   bool // the SDK has no use for the result
}

// largeResult is the size from which the SDK is spared a result. Its typed copy
// can take fifty times the memory.
const largeResult = 64 << 10

// keep stores a response, and returns what the SDK is to get for it.
func (x *exchange) keep(response *jsonrpc.Response) *jsonrpc.Response {
	x.response.Store(response)
	if x.opaque && response.Error == nil && len(response.Result) >= largeResult {
		return &jsonrpc.Response{ID: response.ID, Result: json.RawMessage("{}")}
	}
	return response
}

type exchangeKey struct{}

func withExchange(ctx context.Context) (context.Context, *exchange) {
	x := new(exchange)
	ctx, x.giveUp = context.WithCancelCause(ctx)
	return context.WithValue(ctx, exchangeKey{}, x), x
}

// exchangeOf returns a throwaway for a request that the SDK makes by itself.
func exchangeOf(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x
	}
	return &exchange{giveUp: func(error) {}}
}

func tooLarge() error {
	return wire.Errorf(wire.TooLarge, "the server's answer is over the limit of %d MiB", wire.MaxMessage>>20)
}

// tap passes on progress as it is read. The SDK would queue it, and the result
// could overtake it.
type tap struct {
	lastToken atomic.Int64
	listeners sync.Map // token -> func(json.RawMessage)
}

// listen returns the token under which progress reaches listener, until stop.
func (t *tap) listen(listener func(json.RawMessage)) (token string, stop func()) {
	token = strconv.FormatInt(t.lastToken.Add(1), 10)
	t.listeners.Store(token, listener)
	return token, func() { t.listeners.Delete(token) }
}

// maxNoticeValues bounds what a server may send unasked. The SDK decodes all of it.
const maxNoticeValues = 10_000

// oversized reports whether message is a notification or a request that is to be dropped.
func (c *Client) oversized(message jsonrpc.Message) bool {
	notice, ok := message.(*jsonrpc.Request)
	if !ok || jsondoc.CountValues(notice.Params) <= maxNoticeValues {
		return false
	}
	c.warn("the server's %.40q is dropped, since it holds more than %d values", notice.Method, maxNoticeValues)
	return true
}

// progress reports whether message was a progress notification.
func (t *tap) progress(message jsonrpc.Message) bool {
	notice, ok := message.(*jsonrpc.Request)
	if !ok || notice.Method != "notifications/progress" {
		return false
	}
	var params struct {
		Token    string      `json:"progressToken,omitempty"`
		Progress json.Number `json:"progress"`
		Total    json.Number `json:"total,omitempty"`
		Message  string      `json:"message,omitempty"`
	}
	if json.Unmarshal(notice.Params, &params) == nil {
		if listener, ok := t.listeners.Load(params.Token); ok {
			params.Token = ""
			chunk, _ := json.Marshal(params) // it came as JSON
			listener.(func(json.RawMessage))(chunk)
		}
	}
	return true
}
