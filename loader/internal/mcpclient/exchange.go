package mcpclient

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/wire"
)

// exchange is what a transport saw of one request. It reaches the transport in
// the request's context.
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
