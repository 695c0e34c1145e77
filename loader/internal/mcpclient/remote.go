package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/wire"
)

// Remote is a server that speaks streamable HTTP.
type Remote struct {
	URL     string
	Headers map[string]string
}

func (r Remote) connect(ctx context.Context, c *Client) (*session, error) {
	lost, markLost := context.WithCancel(context.Background())
	// The SDK makes some requests outside any context of ours. Ending life ends those too.
	life, end := context.WithCancel(context.Background())
	pool := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	disconnect := func() { markLost(); end(); pool.CloseIdleConnections() }

	defer context.AfterFunc(ctx, disconnect)()
	opened, err := c.sdk.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:     r.URL,
		HTTPClient:   &http.Client{Transport: &roundTripper{client: c, pool: pool, headers: r.Headers, life: life, markLost: markLost}},
		MaxEventSize: 2 * wire.MaxMessage, // the roundTripper's limit is to be met first
	}, nil)
	if err != nil {
		disconnect()
		return nil, r.explain(err, nil)
	}
	return &session{ClientSession: opened, lost: lost, markLost: markLost, close: func() {
		_ = opened.Close()
		disconnect()
	}}, nil
}

var quotedURL = regexp.MustCompile(` "https?://(\\.|[^"])*"`)

// explain treats any failure of a remote server as an outage. It keeps the
// URL out of the error, since that may hold a key in any encoding.
func (Remote) explain(err error, _ *exchange) error {
	if known, ok := errors.AsType[*wire.Error](err); ok {
		return known
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return wire.Errorf(wire.Unavailable, "the server cannot be reached: %v", failure.Err)
	}
	return wire.Errorf(wire.Unavailable, "%s", quotedURL.ReplaceAllString(err.Error(), ""))
}

func (Remote) queued(*exchange) bool { return false }

// discoverTimeout is how long a server may ignore server/discover before it is
// taken for one that knows only initialize.
const discoverTimeout = 5 * time.Second

// boundDiscovery is middleware for the SDK, which would wait without end.
func boundDiscovery(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == "server/discover" {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, discoverTimeout)
			defer cancel()
		}
		return next(ctx, method, request)
	}
}
