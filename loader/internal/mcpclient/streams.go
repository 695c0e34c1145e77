package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

const (
	lastEventID = "Last-Event-Id"
	// maxFailedResumptions is how often in a row a request's stream may fail to open again.
	maxFailedResumptions = 3
)

// streamOf returns a stream of events as a response for the SDK. header is that of the server's.
func streamOf(header http.Header, events io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Body: events, Header: http.Header{"Content-Type": {eventStream}, "Mcp-Session-Id": header["Mcp-Session-Id"]}}
}

// streamFrom is streamOf for the events that write writes, in a goroutine of its own.
func streamFrom(header http.Header, write func(io.Writer)) *http.Response {
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		write(w)
	}()
	return streamOf(header, r)
}

// source is the request in whose response a message came. It is zero for a stream that all requests share.
type source struct {
	x  *exchange
	id jsonrpc.ID // not known on a stream that is resumed
}

// relay passes on a request's own stream, and then tells the SDK where to resume it.
func (t *roundTripper) relay(w io.Writer, request *http.Request, response *http.Response, from source) {
	defer response.Body.Close()
	s := stream{lastID: request.Header.Get(lastEventID)}
	for name, data := range s.events(response.Body) {
		if name == "message" {
			t.dispatch(w, data, from)
		} else if name == "endpoint" { // some servers of HTTP+SSE take any method for GET
			t.misfit.Store(true)
			return
		}
	}
	if s.lastID != "" && !isStateless(request) {
		fmt.Fprintf(w, "id: %s\nretry: %d\n\n", s.lastID, max(s.retry, minBackoff).Milliseconds())
	}
}

// resume asks for the rest of a request's stream. It fails that request before the SDK would fail the session.
func (t *roundTripper) resume(request *http.Request) (*http.Response, error) {
	x := exchangeOf(request.Context())
	ctx, finish := t.begin(request.Context(), x)
	response, err := t.send(ctx, request, nil)
	if err == nil && succeeded(response) && isStream(response) {
		x.failedResumptions.Store(0)
		return streamFrom(nil, func(w io.Writer) { defer finish(); t.relay(w, request, response, source{x: x}) }), nil
	}
	defer finish()
	if err == nil {
		response.Body.Close()
	}
	if x.failedResumptions.Add(1) >= maxFailedResumptions || err == nil && !mayPass(response.StatusCode) {
		x.cancel(errDropped())
	}
	return nil, errDropped()
}

// mayPass reports whether a stream that is refused may open later. A conflict means that the server has yet to notice a break.
func mayPass(status int) bool {
	return mayBeOutage(status) && status != http.StatusNotImplemented || status == http.StatusConflict
}

func errDropped() error {
	return wire.Errorf(wire.Unavailable, "the server's stream ended before it answered")
}

// startListening opens the stream on which a server speaks unasked. To the SDK it never breaks: that
// would end the session once a proxy has cut it a few times. Nor does it wait long for it to open,
// since some servers send no header before their first event.
func (t *roundTripper) startListening(request *http.Request) *http.Response {
	starting, started := context.WithTimeout(t.life, lingerTimeout)
	defer started()
	response := streamFrom(nil, func(w io.Writer) {
		t.listen(w, request, starting, started)
		<-t.life.Done()
	})
	<-starting.Done()
	return response
}

// listen keeps that stream open, unless the server offers none.
func (t *roundTripper) listen(w io.Writer, request *http.Request, starting context.Context, started func()) {
	var s stream
	var pause time.Duration
	for offered := false; ; {
		began, resumedAt, header := time.Now(), s.lastID, http.Header{}
		if s.lastID != "" {
			header.Set(lastEventID, s.lastID)
		}
		response, err := t.send(t.life, request, header)
		late := starting.Err() != nil
		started()
		switch {
		case err != nil:
		case succeeded(response) && isStream(response):
			if offered = true; late {
				t.client.markStale() // a change may have gone by while nobody listened
			}
			for name, data := range s.events(response.Body) {
				if name == "message" {
					t.dispatch(w, data, source{})
				}
			}
		case offered:
			t.client.markStale() // the listing finds out whether the session is stale
			if !mayPass(response.StatusCode) {
				s.lastID, resumedAt = "", "" // the server may have forgotten only that
			}
		case !mayPass(response.StatusCode):
			response.Body.Close()
			return
		}
		if err == nil {
			response.Body.Close()
		}
		if s.lastID != resumedAt || time.Since(began) > maxBackoff {
			pause = 0
		}
		if pause = longer(pause); !wakeup.Sleep(t.lost, max(pause, s.retry)) {
			return
		}
	}
}

// dispatch delivers a message, or each of a batch. It skips what is neither.
func (t *roundTripper) dispatch(w io.Writer, data []byte, from source) {
	if len(data) > wire.MaxMessage {
		t.failTooLarge(data, from.x)
		return
	}
	batch := []json.RawMessage{data}
	if bytes.HasPrefix(data, []byte("[")) {
		batch = nil
		_ = json.Unmarshal(data, &batch)
	}
	for _, data := range batch {
		switch message := decode(data).(type) {
		case *jsonrpc.Request:
			t.deliver(w, message, from.x)
		case *jsonrpc.Response:
			x := t.claim(message.ID)
			addressed := x != nil
			if !addressed && message.Error != nil {
				x, message.ID = t.claim(from.id), from.id
			}
			if x == nil {
				continue
			} else if message.Error != nil {
				x.refusal.Store(newRefusal(http.StatusOK, message, addressed))
			}
			t.deliver(w, message, x)
		}
	}
}

// claim returns the request that waits for the response with an id, or nil.
func (t *roundTripper) claim(id jsonrpc.ID) *exchange {
	found, _ := t.waiting.LoadAndDelete(id)
	x, _ := found.(*exchange)
	return x
}

// deliver writes the event that the SDK is to get for a message, if any.
func (t *roundTripper) deliver(w io.Writer, message jsonrpc.Message, x *exchange) {
	if message = t.client.receive(message, x); message != nil {
		data, _ := jsonrpc.EncodeMessage(message) // it came as JSON
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
}

// decode returns nil for what is no message. Unlike the SDK, it takes an error without an id.
func decode(data []byte) jsonrpc.Message {
	if message, err := jsonrpc.DecodeMessage(data); err == nil {
		return message
	}
	var bare struct {
		JSONRPC string
		Error   *jsonrpc.Error
	}
	if json.Unmarshal(data, &bare) != nil || bare.JSONRPC == "" || bare.Error == nil {
		return nil
	}
	return &jsonrpc.Response{Error: bare.Error}
}

// failTooLarge fails the request on whose stream a message is too large, or the one that it answers.
func (t *roundTripper) failTooLarge(data []byte, x *exchange) {
	if number, ok := idAtEdges(data[:edge], data[len(data)-edge:]); ok && x == nil {
		id, _ := jsonrpc.MakeID(float64(number))
		x = t.claim(id)
	}
	if x == nil {
		t.client.warn("a message of the server's is dropped, since it is over the limit of %d MiB", wire.MaxMessage>>20)
	} else {
		x.cancel(tooLarge())
	}
}
