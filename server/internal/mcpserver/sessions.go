package mcpserver

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxIdleSessions = 100
	sweepInterval   = 3 * time.Second
)

// sessions bounds what is kept for clients that leave without closing. The
// SDK's own timeout would also end a quiet client that is still listening.
type sessions struct {
	mu   sync.Mutex
	byID map[string]*activity
}

type activity struct {
	open int // requests and streams
	idle int // sweeps since the last one ended
	// present ends when the last one does.
	present context.Context
	leave   context.CancelFunc
	replica *replica // nil on a single host
}

func (s *sessions) findLocked(id string) *activity {
	if s.byID[id] == nil {
		s.byID[id] = &activity{}
	}
	return s.byID[id]
}

// use counts a request as open until release is called.
func (s *sessions) use(id string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.findLocked(id)
	if a.open++; a.open == 1 {
		a.present, a.leave = context.WithCancel(context.Background())
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if a.open, a.idle = a.open-1, 0; a.open == 0 {
			a.leave()
		}
	}
}

// replica returns this host's part of a session, or nil.
func (s *sessions) replica(id string) *replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.byID[id]; a != nil {
		return a.replica
	}
	return nil
}

// addReplica makes one unless another request has.
func (s *sessions) addReplica(id string, create func() (*replica, error)) (_ *replica, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.findLocked(id)
	if a.replica == nil {
		a.replica, err = create()
	}
	return a.replica, err
}

func (s *sessions) replicas() (all []*replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.byID {
		if a.replica != nil {
			all = append(all, a.replica)
		}
	}
	return all
}

// presence returns a context that ends when r's client is known to have gone: it has no connection
// left. A stateless client has none between its requests over HTTP, so there it never ends.
func (s *Server) presence(r *request) context.Context {
	if r.piped {
		return s.clientOf(r.session).life
	}
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	if a := s.sessions.byID[r.session.ID()]; !r.stateless && a != nil && a.present != nil {
		return a.present
	}
	return context.Background()
}

// sweep ends the sessions that have been idle longest, and forgets those that
// have ended. None counts as idle before a whole interval has passed.
func (s *sessions) sweep(all func() iter.Seq[*mcp.ServerSession]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := maps.Clone(s.byID)
	maps.DeleteFunc(kept, func(_ string, a *activity) bool { return a.open == 0 })
	var idle []*mcp.ServerSession
	for session := range all() {
		if session.ID() == "" { // it ends with its connection
			continue
		}
		a := s.findLocked(session.ID())
		kept[session.ID()] = a
		if a.idle++; a.open == 0 && a.idle > 1 {
			idle = append(idle, session)
		}
	}
	s.byID = kept
	slices.SortStableFunc(idle, func(a, b *mcp.ServerSession) int { return kept[b.ID()].idle - kept[a.ID()].idle })
	for _, session := range idle[:max(0, len(idle)-maxIdleSessions)] {
		kept[session.ID()].replica = nil // the next request makes another
		go session.Close()               // it waits for its calls
	}
}
