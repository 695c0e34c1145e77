package server

import (
	"context"
	"net/http"

	"github.com/plughost/plughost/server/internal/access"
)

// forwardedKey is for the [access.Identity] in the context of a request that another host has admitted.
type forwardedKey struct{}

func forwardedBy(r *http.Request) (sender access.Identity, forwarded bool) {
	sender, forwarded = r.Context().Value(forwardedKey{}).(access.Identity)
	return sender, forwarded
}

// serveForwarded routes a request that came through the desk. Its sender's role is checked again here.
func (s *server) serveForwarded(w http.ResponseWriter, r *http.Request, sender access.Identity) {
	s.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), forwardedKey{}, sender)))
}

// whereAsked has a route served by the host whose id is in the path, under that wildcard.
func (s *server) whereAsked(wildcard string, handle func(http.ResponseWriter, *request) error) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		if served, err := s.desk.Forward(w, r.Request, r.caller, r.content, r.PathValue(wildcard)); served || err != nil {
			return err
		}
		return handle(w, r)
	}
}
