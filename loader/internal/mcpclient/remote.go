package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/wire"
)

// farewell is how long a server gets to acknowledge the end of its session.
const farewell = time.Second

// Remote is a server that speaks streamable HTTP.
type Remote struct {
	URL     string
	Headers map[string]string
}

func (r Remote) connect(ctx context.Context, sdk *mcp.Client, tap *tap) (*session, error) {
	s := new(session)
	s.lost, s.lose = context.WithCancel(context.Background())
	// The SDK makes some requests outside any context of ours. cut ends those too.
	life, cut := context.WithCancel(context.Background())
	pool := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	hangUp := func() { cut(); pool.CloseIdleConnections() }

	defer context.AfterFunc(ctx, cut)()
	var err error
	s.ClientSession, err = sdk.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:     r.URL,
		HTTPClient:   &http.Client{Transport: &courier{pool: pool, headers: r.Headers, tap: tap, life: life, lose: s.lose}},
		MaxEventSize: 2 * wire.MaxMessage, // ours is to be the limit that counts
	}, nil)
	if err != nil {
		hangUp()
		return nil, r.explain(err, nil)
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_ = s.Wait() // the next attempt will say what is wrong
		s.lose()
	})
	s.close = func() {
		_ = s.Close()
		watcher.Wait()
		hangUp()
	}
	return s, nil
}

var quotedURL = regexp.MustCompile(` "https?://(\\.|[^"])*"`)

// explain keeps the URL out of an error, since it may hold a key in any encoding.
func (Remote) explain(err error, _ *exchange) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return errors.New(quotedURL.ReplaceAllString(err.Error(), ""))
}

// courier carries one session's HTTP requests, and reads along with the SDK.
type courier struct {
	pool    *http.Transport
	headers map[string]string
	tap     *tap
	life    context.Context
	lose    func()
}

func (c *courier) RoundTrip(original *http.Request) (*http.Response, error) {
	x := exchangeOf(original.Context())
	ctx, finish := c.bound(original)
	request := original.Clone(ctx)
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	// Revision 2026-07-28 has no session to lose, but its notifications end with this request.
	listens := request.Header.Get("Mcp-Method") == "subscriptions/listen"

	x.taken.Store(true)
	response, err := c.pool.RoundTrip(request)
	if err != nil {
		if finish(); listens {
			c.lose()
		}
		return nil, err
	}
	if forgotten(request, response) {
		x.taken.Store(false)
		c.lose()
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "text/event-stream" {
		response.Body = c.readEvents(response.Body, x, listens, finish)
		return response, nil
	}
	defer finish()
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxMessage+1))
	if len(data) > wire.MaxMessage {
		err = tooLarge()
		x.giveUp(err)
	}
	if err != nil {
		return nil, err
	}
	c.see(data, x)
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, nil
}

// bound returns the context for a request, which also ends when the session is cut.
func (c *courier) bound(request *http.Request) (_ context.Context, finish func()) {
	ctx, cancel := context.WithCancel(request.Context())
	if request.Method == http.MethodDelete {
		time.AfterFunc(farewell, cancel)
	}
	stop := context.AfterFunc(c.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// forgotten reports whether the server turned a message away for its session.
// The protocol says 404, but many servers say 400.
func forgotten(request *http.Request, response *http.Response) bool {
	return request.Method == http.MethodPost && request.Header.Get("Mcp-Session-Id") != "" &&
		(response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest)
}

func (c *courier) see(data []byte, x *exchange) {
	message, _ := jsonrpc.DecodeMessage(data) // the SDK deals with what is no message
	if response, ok := message.(*jsonrpc.Response); ok {
		x.response.Store(response)
	}
	c.tap.progress(message)
}

// readEvents returns a stream that shows each event to the courier as it is read.
func (c *courier) readEvents(body io.ReadCloser, x *exchange, listens bool, finish func()) io.ReadCloser {
	e := &events{ReadCloser: body, overflow: x.giveUp, see: func(data []byte) { c.see(data, x) }}
	e.closed = func() {
		finish()
		if last := x.response.Load(); listens && (last == nil || last.Error == nil) {
			c.lose()
		}
	}
	return e
}
