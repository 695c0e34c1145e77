package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
)

//lint:file-ignore SA1019 Clients and servers still use logging, sampling and roots.

// A client is what the host remembers of one that has a session.
type client struct {
	life context.Context // ends with the session

	mu            sync.Mutex
	logLevel      string
	subscriptions map[string]context.CancelFunc // by URI
}

// clientOf returns the record of a session, which it makes if there is none.
func (s *Server) clientOf(session *mcp.ServerSession) *client {
	life, end := context.WithCancel(context.Background())
	found, known := s.clients.LoadOrStore(session, &client{life: life, subscriptions: map[string]context.CancelFunc{}})
	if known {
		end()
	} else {
		go func() {
			defer end()
			_ = session.Wait() // however it ends
			s.clients.Delete(session)
		}()
	}
	return found.(*client)
}

func logLevels() []string {
	return []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
}

func (s *Server) setLogLevel(session *mcp.ServerSession, level string) (object, error) {
	if !slices.Contains(logLevels(), level) {
		return nil, invalidParams("%.40q is no log level; use one of %v", level, logLevels())
	}
	if c := s.sessions.replica(session.ID()); c != nil {
		c.setLogLevel(level)
		return object{}, nil
	}
	c := s.clientOf(session)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logLevel = level
	return object{}, nil
}

// logLevel returns the level that r's client has asked for, or "".
func (s *Server) logLevel(r *request) (level string) {
	if r.stateless {
		level, _ = r.meta[mcp.MetaKeyLogLevel].(string)
	} else if found, ok := s.clients.Load(r.session); ok {
		c := found.(*client)
		c.mu.Lock()
		defer c.mu.Unlock()
		level = c.logLevel
	}
	return level
}

// reaches reports whether a log message is of a level or above. All reach the level "".
func reaches(params json.RawMessage, level string) bool {
	return slices.Index(logLevels(), textOf(jsondoc.Members(params)["level"])) >= slices.Index(logLevels(), level)
}
