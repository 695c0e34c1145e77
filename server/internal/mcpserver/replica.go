package mcpserver

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

const (
	cancelledMethod = "notifications/cancelled"
	// recordWait is how long a session's first requests at a host wait for its record. They go on without it.
	recordWait = 250 * time.Millisecond
)

// A replica is one host's part of a session in a fleet. Each host that gets a request
// of the session makes one, and may drop it whenever it is idle.
type replica struct {
	server    *Server
	key       string
	transport *mcp.StreamableServerTransport
	session   *mcp.ServerSession
	ready     context.Context // ends when requests need not wait for the record

	syncing    sync.Mutex // held while the record is read or written; no call takes it
	unsaved    map[string]edit
	refreshDue atomic.Bool

	mu     sync.Mutex
	record record
	stream *sessionStream // nil unless it is open at this host
}

// serveSession serves a request of a session, whichever host began that.
func (s *Server) serveSession(w http.ResponseWriter, r *http.Request, body []byte, m message) error {
	if revision := r.Header.Get(revisionHeader); revision != "" && !isStatefulRevision(revision) {
		return wire.Errorf(wire.Invalid, "%.40q is no revision of MCP that this host speaks; send %s as it was agreed", revision, revisionHeader)
	}
	id := r.Header.Get(sessionHeader)
	defer s.sessions.use(id)()
	c, err := s.replicaOf(id)
	if err != nil {
		return err
	} else if c == nil || c.hasEnded() {
		return wire.Errorf(wire.NotFound, "session not found: it has ended, or is not this caller's in this fleet; connect again")
	}
	switch {
	case r.Method == http.MethodDelete:
		_ = c.save("end", func(r *record) { *r = record{Ended: true} }) // other hosts keep nothing for long that a client has left
		w.WriteHeader(http.StatusNoContent)
		return nil
	case r.Method != http.MethodPost:
		c.serveStream(w, r)
		return nil
	case m.isAnswer() && s.desk.Elsewhere(textOf(m.ID)):
		return s.forwardAnswer(w, r, body, textOf(m.ID))
	case m.Method == cancelledMethod && len(m.Params.RequestID) <= maxRequestID:
		s.news.tellSoon(item{Session: c.key, Cancelled: m.Params.RequestID})
	}
	if len(body) > maxKeptRequest {
		defer releaseLastMessage(c.transport, r)
	}
	events := newEventStream(w, "")
	defer events.close()
	c.transport.ServeHTTP(events, r)
	return nil
}

// replicaOf returns nil if the id is no session's. The caller has the session in use.
func (s *Server) replicaOf(id string) (*replica, error) {
	c := s.sessions.replica(id)
	if c == nil {
		h, err := s.handshakeIn(id)
		if h == nil || err != nil {
			return nil, err
		}
		if c, err = s.sessions.addReplica(id, func() (*replica, error) { return s.newReplica(id, *h) }); err != nil {
			return nil, err
		}
	}
	if s.news.outage() == nil {
		<-c.ready.Done()
	}
	return c, nil
}

func (s *Server) newReplica(id string, h handshake) (_ *replica, err error) {
	c := &replica{server: s, key: h.Key, transport: &mcp.StreamableServerTransport{SessionID: id}, unsaved: map[string]edit{}}
	c.session, err = s.sdk.Connect(context.Background(), askingTransport{c.transport, s.desk}, &mcp.ServerSessionOptions{State: h.state()})
	if err != nil {
		return nil, err
	}
	var loaded context.CancelFunc
	c.ready, loaded = context.WithTimeout(context.Background(), recordWait)
	go func() {
		defer loaded()
		c.refresh()
	}()
	return c, nil
}

func (c *replica) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.record.Ended
}

// cancel ends a request of the session, if that runs at this host.
func (c *replica) cancel(id json.RawMessage) {
	notice := jsondoc.Encode(object{"jsonrpc": "2.0", "method": cancelledMethod, "params": object{"requestId": id}})
	c.transport.ServeHTTP(discard{}, post(context.Background(), string(notice)))
}

// applyLocked brings the client in line with the record. Resources are followed by
// the host that has the stream, since no other could tell of them.
func (c *replica) applyLocked() {
	if c.record.Ended {
		go c.session.Close() // it waits for its calls
		return
	}
	wanted := c.record.Subscriptions
	if c.stream == nil {
		wanted = nil
	}
	client := c.server.clientOf(c.session)
	client.mu.Lock()
	defer client.mu.Unlock()
	client.logLevel = c.record.LogLevel
	for uri, end := range client.subscriptions {
		if !wanted[uri] {
			end()
			delete(client.subscriptions, uri)
		}
	}
	for uri := range wanted {
		if client.subscriptions[uri] == nil {
			until, end := context.WithCancel(client.life)
			client.subscriptions[uri] = end
			r := &request{session: c.session, affinity: c.session.ID(), capabilities: c.session.InitializeParams().Capabilities}
			if sub, err := c.server.takeUpSubscription(until, r, uri); err == nil {
				go sub.report(until, nil)
			}
		}
	}
}
