package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
)

// In a fleet, a stream of notices ends when its host stops, and the client opens the next at another.
// No host knows what fell in between, so each stream begins by saying that everything may have changed.

const (
	listenMethod = "subscriptions/listen"
	resumeHeader = "Last-Event-ID"
	// maxResumable is the largest subscriptions/listen that fits in a header which proxies pass.
	maxResumable = 4 << 10
)

// A sessionStream is the GET request by which a session's client listens.
type sessionStream struct {
	end   context.CancelFunc
	ended chan struct{}
}

// serveStream replaces the stream that this host may still have: a proxy can be slow to close one.
func (c *replica) serveStream(w http.ResponseWriter, r *http.Request) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	stream := &sessionStream{end, make(chan struct{})}
	defer close(stream.ended)
	c.mu.Lock()
	previous := c.stream
	c.stream = stream
	c.mu.Unlock()
	if previous != nil {
		previous.end()
		<-previous.ended
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.stream == stream {
			c.stream = nil
			c.applyLocked()
		}
	}()

	// Go's client gives up on the whole session after five streams without a new id.
	events := newEventStream(w, rand.Text())
	defer events.close()
	go func() {
		select {
		case <-events.opened:
		case <-ctx.Done():
			return
		}
		for l := range lists {
			_, _ = c.server.send(ctx, c.session, "notifications/"+l.String()+"/list_changed", jsondoc.Encode(object{})) // a client that has left cannot be told
		}
		c.mu.Lock()
		c.applyLocked()
		c.mu.Unlock()
		c.server.await(ctx, nil, nil)
		end()
	}()
	r = r.Clone(ctx)
	r.Method = http.MethodGet
	r.Header.Del(resumeHeader)
	c.transport.ServeHTTP(events, r)
}

// A listening is a subscriptions/listen over HTTP in a fleet.
type listening struct{ resumed bool }

type listeningKey struct{}

// serveListen serves a stateless client's stream. The official clients do not send the request again when
// that ends, but they do resume a stream whose events have an id. So the id holds the request.
func (s *Server) serveListen(w http.ResponseWriter, r *http.Request, resumed bool) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	setBody(r, body)
	id := ""
	if len(body) <= maxResumable {
		id = strings.Join([]string{rand.Text(), r.Header.Get(revisionHeader), base64.RawURLEncoding.EncodeToString(body)}, ".")
	}
	events := newEventStream(w, id)
	defer events.close()
	ctx, end := context.WithCancel(context.WithValue(r.Context(), listeningKey{}, &listening{resumed}))
	defer end()
	go func() {
		select {
		case <-events.begun:
			s.await(ctx, nil, nil)
			events.close() // first, since a result would tell the client that it is over for good
			end()
		case <-ctx.Done():
		}
	}()
	s.statelessStream.ServeHTTP(events, r.WithContext(ctx))
}

// listenIn returns the subscriptions/listen that r resumes. It is checked as any other request.
func listenIn(r *http.Request) (_ *http.Request, found bool) {
	parts := strings.Split(r.Header.Get(resumeHeader), ".")
	if r.Method != http.MethodGet || len(parts) != 3 || parts[1] < firstStateless {
		return nil, false
	}
	body, err := base64.RawURLEncoding.DecodeString(parts[2])
	if err != nil || len(body) > maxResumable {
		return nil, false
	}
	listen := post(r.Context(), string(body))
	listen.Header.Set(revisionHeader, parts[1])
	listen.Header.Set("Mcp-Method", listenMethod) // the SDK refuses a body that says otherwise
	return listen, true
}

// tellAllChanged sends a stateless client list_changed for each list that it listens to.
func tellAllChanged(ctx context.Context, session *mcp.ServerSession) {
	// A client that has left cannot be told.
	_ = session.NotifyToolListChanged(ctx, nil)
	_ = session.NotifyPromptListChanged(ctx, nil)
	_ = session.NotifyResourceListChanged(ctx, nil)
}
