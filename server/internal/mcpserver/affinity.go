package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/wire"
)

// A canary keeps a session on one version, so a session needs a name that is the same on every host.
// Its id is such a name. `plughost mcp` gives one of its own, since its client outlasts pipes and hosts.

type pipeKey struct{}

// pipeContext is that of all requests over the pipe that r opens.
func pipeContext(r *http.Request) context.Context {
	return context.WithValue(r.Context(), pipeKey{}, cmp.Or(r.Header.Get(wire.RelayHeader), rand.Text()))
}

// affinityOf returns "" for a request that stands alone.
func affinityOf(ctx context.Context, session *mcp.ServerSession, extra *mcp.RequestExtra, stateless bool) string {
	if extra == nil {
		pipe, _ := ctx.Value(pipeKey{}).(string)
		return pipe
	}
	if relay := extra.Header.Get(wire.RelayHeader); relay != "" || stateless {
		return relay
	}
	return session.ID()
}

// taskSession keeps the sessions of different callers and doors apart.
func (s *Server) taskSession(r *request) string {
	if r.affinity == "" {
		return ""
	}
	return source + "/" + s.caller.Name + "/" + r.affinity
}
