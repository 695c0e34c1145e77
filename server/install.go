package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/plughost/plughost/internal/wire"
)

// An Installer writes plugins' folders for an admin on another machine. Each method
// takes the caller's name and the body of its route, and returns the answer.
type Installer interface {
	Add(ctx context.Context, caller string, body json.RawMessage) (any, error)
	Update(ctx context.Context, caller, plugin string, body json.RawMessage) (any, error)
	Import(ctx context.Context, caller string, body json.RawMessage) (any, error)
}

func (s *server) addPlugin(w http.ResponseWriter, r *request) error {
	return s.install(w, r, func(body json.RawMessage) (any, error) { return s.installer.Add(r.Context(), r.callerName(), body) })
}

func (s *server) updatePlugin(w http.ResponseWriter, r *request) error {
	return s.install(w, r, func(body json.RawMessage) (any, error) {
		return s.installer.Update(r.Context(), r.callerName(), r.PathValue("name"), body)
	})
}

func (s *server) importServers(w http.ResponseWriter, r *request) error {
	return s.install(w, r, func(body json.RawMessage) (any, error) { return s.installer.Import(r.Context(), r.callerName(), body) })
}

func (s *server) install(w http.ResponseWriter, r *request, work func(json.RawMessage) (any, error)) error {
	if s.installer == nil {
		return wire.Errorf(wire.Conflict, "this host installs no plugins through its API; put the folder into its plugin directory")
	}
	if r.URL.RawQuery != "" { // or a ?dry_run=true would be passed over
		return wire.Errorf(wire.Invalid, "this route takes its options in the body")
	}
	body, err := r.jsonBody()
	if err != nil {
		return err
	}
	report, err := work(body)
	if err != nil {
		return err
	}
	return reply(w, report)
}
