package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/wire"
)

const (
	// farewell is how long a server gets to finish what nobody waits for.
	farewell = time.Second
	// listenInterval is the least time between two subscriptions.
	listenInterval = 3 * time.Second
)

// courier carries one session's HTTP requests, and reads along with the SDK.
type courier struct {
	client  *Client
	pool    *http.Transport
	headers map[string]string
	life    context.Context
	lose    func()
}

func (c *courier) RoundTrip(original *http.Request) (*http.Response, error) {
	x := exchangeOf(original.Context())
	ctx, finish := c.begin(original, x)
	request := original.Clone(ctx)
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	x.taken.Store(true)
	response, err := c.pool.RoundTrip(request)
	if err != nil {
		finish()
		return nil, err
	}
	if forgotten(request, response) {
		defer finish()
		x.taken.Store(false)
		c.lose()
		// Shown the status, the SDK would fail the other requests before they hear it themselves.
		_, _ = c.readWhole(response, x)
		return nil, fmt.Errorf("it refuses its own session (%s)", response.Status)
	}
	if request.Method == http.MethodPost && mayBeOutage(response.StatusCode) {
		defer finish()
		return c.readOutage(request, response, x)
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "text/event-stream" {
		if request.Method == http.MethodGet || subscribes(request) {
			c.client.lookAgain() // a change may have gone by while nobody listened
		}
		response.Body = &events{ReadCloser: response.Body, see: func(data []byte) []byte { return c.see(data, x) }, overflow: x.giveUp, closed: finish}
		return response, nil
	}
	defer finish()
	return c.readWhole(response, x)
}

// begin returns the context in which a request is really made, and what to call at its end.
func (c *courier) begin(request *http.Request, x *exchange) (_ context.Context, finish func()) {
	began := time.Now()
	ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
	if request.Method == http.MethodDelete {
		time.AfterFunc(farewell, cancel)
	}
	detachSession := context.AfterFunc(c.life, cancel)
	detachCaller := context.AfterFunc(request.Context(), func() {
		if x.response.Load() == nil {
			cancel()
		} else {
			time.AfterFunc(farewell, cancel) // a stream that is read to its end keeps its connection
		}
	})
	return ctx, func() {
		detachSession()
		detachCaller()
		cancel()
		// The SDK subscribes only when it connects. A refusal is taken as final.
		if last := x.response.Load(); subscribes(request) && (last == nil || last.Error == nil) {
			time.AfterFunc(listenInterval-time.Since(began), c.lose)
		}
	}
}

// subscribes reports whether request is the one on which revision 2026-07-28 tells of changes.
func subscribes(request *http.Request) bool {
	return request.Header.Get("Mcp-Method") == "subscriptions/listen"
}

// forgotten reports whether the server turned a message away for its session.
// The protocol says 404, but many servers say 400.
func forgotten(request *http.Request, response *http.Response) bool {
	return request.Method == http.MethodPost && request.Header.Get("Mcp-Session-Id") != "" &&
		(response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest)
}

// readOutage fails a request that the service turned away, unless the response
// is only the server's way to send an internal error.
func (c *courier) readOutage(request *http.Request, response *http.Response, x *exchange) (*http.Response, error) {
	body := &exchange{giveUp: func(error) {}}
	_, _ = c.readWhole(response, body) // the status says enough
	answer := body.response.Load()
	if answer != nil && answer.Error != nil && response.StatusCode == http.StatusInternalServerError {
		x.response.Store(answer)
		return response, nil
	}
	err := outage(response, answer)
	if request.Header.Get("Mcp-Session-Id") != "" && answer == nil &&
		(response.StatusCode == http.StatusInternalServerError || refusesCredentials(response.StatusCode)) {
		c.lose() // some servers answer so for a session that they have forgotten
	}
	return nil, err
}

func (c *courier) readWhole(response *http.Response, x *exchange) (*http.Response, error) {
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxMessage+1))
	if len(data) > wire.MaxMessage {
		err = tooLarge()
		x.giveUp(err)
	}
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(c.see(data, x)))
	return response, nil
}

// see reads a message, and returns what the SDK is to get for it.
func (c *courier) see(data []byte, x *exchange) []byte {
	message, _ := jsonrpc.DecodeMessage(data) // the SDK deals with what is no message
	if response, ok := message.(*jsonrpc.Response); ok {
		if passed := x.keep(response); passed != response {
			data, _ = jsonrpc.EncodeMessage(passed) // its id came as JSON
		}
	}
	if !c.client.tap.progress(message) && c.client.oversized(message) {
		return nil
	}
	return data
}
