package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

func (s *server) listPlugins(w http.ResponseWriter, r *request) error {
	state, category := r.query.Get("state"), r.query.Get("category")
	plugins := slices.DeleteFunc(s.host.Plugins(), func(p host.Status) bool {
		return state != "" && string(p.State) != state || category != "" && p.Category != category
	})
	return reply(w, object{"plugins": list(plugins)})
}

func (s *server) showPlugin(w http.ResponseWriter, r *request) error {
	status, err := s.host.Plugin(r.PathValue("name"))
	if err != nil {
		return err
	}
	return reply(w, status)
}

func (s *server) reload(w http.ResponseWriter, r *request) error {
	opts, err := readStepOptions(r)
	if err != nil {
		return err
	}
	if opts.To != "" {
		return wire.Errorf(wire.Invalid, `a reload takes what the folder holds; "to" is an option of rollback`)
	}
	if err := s.host.Reload(r.Context(), r.PathValue("name"), host.ReloadOptions{Force: opts.Force}); err != nil {
		return err
	}
	return s.showPlugin(w, r)
}

func (s *server) rollback(w http.ResponseWriter, r *request) error {
	opts, err := readStepOptions(r)
	if err != nil {
		return err
	}
	if err := s.host.Rollback(r.Context(), r.PathValue("name"), host.RollbackOptions{To: opts.To, Force: opts.Force}); err != nil {
		return err
	}
	return s.showPlugin(w, r)
}

func (s *server) diff(w http.ResponseWriter, r *request) error {
	changes, err := s.host.Diff(r.PathValue("name"), r.query.Get("to"))
	if err != nil {
		return err
	}
	return reply(w, object{"changes": list(changes)})
}

func (s *server) enable(w http.ResponseWriter, r *request) error {
	if err := s.host.Enable(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	return s.showPlugin(w, r)
}

func (s *server) disable(w http.ResponseWriter, r *request) error {
	if err := s.host.Disable(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	return s.showPlugin(w, r)
}

type stepOptions struct {
	To    string `json:"to"`
	Force bool   `json:"force"`
}

// readStepOptions takes each option from the query, or else from the body. A
// misspelt field is refused: ignored, it would roll back to the wrong version.
func readStepOptions(r *request) (opts stepOptions, err error) {
	body, err := r.jsonBody()
	if err != nil {
		return opts, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if !json.Valid(body) || decoder.Decode(&opts) != nil {
		return opts, wire.Errorf(wire.Invalid,
			`the body must be empty, or a JSON object with "to" (a version or digest, as a string) and "force" (true or false)`)
	}
	opts.To = cmp.Or(r.query.Get("to"), opts.To)
	if r.query.Has("force") {
		opts.Force, err = r.flag("force")
	}
	return opts, err
}
