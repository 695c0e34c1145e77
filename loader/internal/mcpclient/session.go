package mcpclient

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

const (
	// lastWithInitialize is the newest revision that begins with initialize.
	lastWithInitialize = "2025-11-25"
	// firstStateless is the first in which each request says what its client can do.
	firstStateless = "2026-07-28"
)

// session is what one handshake opened.
type session struct {
	*mcp.ClientSession
	// lost ends when the next request needs a new session.
	lost     context.Context
	markLost func()
	close    func() // ends the session, and frees what the transport holds for it

	remembered   bool                    // a remote server keeps it, and so can forget it
	staleRefusal atomic.Pointer[refusal] // what it answers to every request, once it has
	askForLogs   sync.Once

	running atomic.Int32  // its requests
	idle    chan struct{} // signals that the last has ended
}

func (s *session) use() (release func()) {
	s.running.Add(1)
	return func() {
		if s.running.Add(-1) == 0 {
			wakeup.Signal(s.idle)
		}
	}
}

func (s *session) isStateless() bool { return s.InitializeResult().ProtocolVersion >= firstStateless }

func (s *session) has() *mcp.ServerCapabilities {
	return cmp.Or(s.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

// A connection has one session at a time, and opens another when that is lost.
type connection struct {
	client   *Client
	server   Server
	session  atomic.Pointer[session]
	renewing chan struct{}             // held while session is replaced
	failedAt atomic.Pointer[time.Time] // of its last handshake that got no answer
}

func newConnection(c *Client, server Server) *connection {
	return &connection{client: c, server: server, renewing: make(chan struct{}, 1)}
}

// connectionFor returns the connection for a call. Many servers speak both revisions, but can ask
// their caller only in a session. So a client that would have one of its own has one here.
func (c *Client) connectionFor(ctx context.Context, call *Call) *connection {
	if c.older == nil || !c.main.session.Load().isStateless() || !c.needsSession(call.Client()) {
		return c.main
	} else if c.older.hasSessions(ctx, min(discoverTimeout, call.deadline.timeout/2)) {
		return c.older
	}
	return c.main
}

// handshakePause keeps a server that ignores the older handshake from holding up each call.
const handshakePause = 15 * time.Second

func (c *connection) hasSessions(ctx context.Context, timeout time.Duration) bool {
	if at := c.failedAt.Load(); at != nil && time.Since(*at) < handshakePause {
		return false
	}
	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s, err := c.current(brief)
	if err != nil && ctx.Err() == nil && brief.Err() != nil {
		c.failedAt.Store(new(time.Now()))
	}
	return err == nil && s.remembered
}

func (c *Client) needsSession(client wire.Client) bool {
	if client.Revision == "" || client.Revision >= firstStateless {
		return false
	}
	for capability := range jsondoc.Members(client.Capabilities) {
		if c.mayAsk(capability) {
			return true
		}
	}
	return false
}

// current returns the session, which it first opens if there is none.
func (c *connection) current(ctx context.Context) (*session, error) {
	if s := c.session.Load(); s != nil && s.lost.Err() == nil {
		return s, nil
	}
	if err := c.lock(ctx); err != nil {
		return nil, err
	}
	defer c.unlock()
	if s := c.session.Load(); s != nil && s.lost.Err() == nil {
		return s, nil
	}
	s, err := c.server.connect(ctx, c.client)
	if err == nil {
		c.adopt(s)
	}
	return s, err
}

// lock waits until nobody else replaces the session. It fails once the client is closed.
func (c *connection) lock(ctx context.Context) error {
	select {
	case c.renewing <- struct{}{}:
		if c.client.life.Err() == nil {
			return nil
		}
		c.unlock()
	case <-ctx.Done():
		return ctx.Err()
	case <-c.client.life.Done():
	}
	return ErrUnsent
}

func (c *connection) unlock() { <-c.renewing }

// adopt makes s the session. The caller holds the lock.
func (c *connection) adopt(s *session) {
	s.idle = make(chan struct{}, 1)
	previous, client := c.session.Swap(s), c.client
	client.tasks.Go(func() {
		_ = s.Wait() // the next attempt, or the process's end, says more
		s.markLost()
	})
	client.tasks.Go(func() {
		select {
		case <-s.lost.Done():
			client.markStale()
		case <-client.life.Done():
		}
		// Once the SDK begins to close, it passes on no question and no answer.
		for s.running.Load() > 0 {
			<-s.idle
		}
		s.close()
	})
	if previous != nil {
		client.Log(wire.LogLine{Level: "info", Message: "connected to the server again"})
	}
}
