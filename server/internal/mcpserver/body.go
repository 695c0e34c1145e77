package mcpserver

import (
	"context"
	"io"
	"net/http"
	"strings"
)

// maxKeptRequest is the largest request that may stay in memory with its session.
const maxKeptRequest = 64 << 10

// ServeBody is Serve for a request whose body is at hand.
func (s *Server) ServeBody(w http.ResponseWriter, r *http.Request, body []byte) error {
	if _, err := checkEnvelope(body); err != nil {
		return err
	}
	if answer := s.refuseBadPrompt(r.Context(), body); answer != nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer) // a client that has left cannot be told
		return nil
	}
	if len(body) > maxKeptRequest && r.Header.Get("Mcp-Session-Id") != "" {
		defer s.releaseLastMessage(r)
	}
	return s.Serve(w, r)
}

// releaseLastMessage sends r's session a notification that has no effect, because the SDK
// keeps each session's latest message until the next.
func (s *Server) releaseLastMessage(r *http.Request) {
	const notice = `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`
	r = r.Clone(context.WithoutCancel(r.Context()))
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(notice)), int64(len(notice))
	s.stateful.ServeHTTP(discard{}, r)
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}
