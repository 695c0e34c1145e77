package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/effects"
)

// An action is a change that an operator asks for.
type action struct {
	verb, plugin string
	To           string `json:"to"`
	Force        bool   `json:"force"`
}

func (s *server) actionRoutes() []route {
	routes := []route{{"GET", "/v1/plugins/{name}/effects", admin, s.preview}}
	for _, verb := range verbs() {
		routes = append(routes, route{"POST", "/v1/plugins/{name}/" + verb, admin, func(w http.ResponseWriter, r *request) error {
			return s.act(w, r, verb)
		}})
	}
	return routes
}

func verbs() []string { return []string{"reload", "rollback", "enable", "disable"} }

// preview answers with the effects that an action would have.
func (s *server) preview(w http.ResponseWriter, r *request) error {
	if err := r.takes("action", "to", "force"); err != nil {
		return err
	}
	verb, err := choice(r, "action", verbs()...)
	if err != nil {
		return err
	}
	a, err := readAction(r, verb)
	if err != nil {
		return err
	}
	foreseen, err := s.effectsOf(a)
	if err != nil {
		return err
	}
	return reply(w, object{"effects": list(foreseen)})
}

// act carries out an action, and answers with the plugin and the effects.
func (s *server) act(w http.ResponseWriter, r *request, verb string) error {
	if err := r.takes("to", "force"); err != nil {
		return err
	}
	a, err := readAction(r, verb)
	if err != nil {
		return err
	}
	foreseen, _ := s.effectsOf(a) // whether it can be done is for the host to say
	if err := s.carryOut(r.Context(), a); err != nil {
		return err
	}
	// The status says which version serves.
	foreseen = slices.DeleteFunc(foreseen, func(e effects.Effect) bool { return e.Kind == effects.Restores })
	status, err := s.host.Describe(a.plugin)
	if err != nil {
		return err
	}
	return reply(w, struct {
		host.Status
		Effects []effects.Effect `json:"effects"`
	}{status, list(foreseen)})
}

func (s *server) carryOut(ctx context.Context, a action) error {
	switch a.verb {
	case "reload":
		return s.host.Reload(ctx, a.plugin, host.ReloadOptions{Force: a.Force})
	case "rollback":
		return s.host.Rollback(ctx, a.plugin, host.RollbackOptions{To: a.To, Force: a.Force})
	case "enable":
		return s.host.Enable(ctx, a.plugin)
	default:
		return s.host.Disable(ctx, a.plugin)
	}
}

// effectsOf returns an error for an action that is known to be refused.
func (s *server) effectsOf(a action) ([]effects.Effect, error) {
	p, err := s.host.Describe(a.plugin)
	if err != nil {
		return nil, err
	}
	switch a.verb {
	case "reload":
		return effects.Reload(p, a.Force), nil
	case "rollback":
		if serving := (inspect.PastVersion{Version: p.Version, Digest: p.Digest}); p.Incoming != "" && serving.IsNamed(a.To) {
			return effects.CancelUpgrade(p, a.Force), nil
		}
		at, err := rollbackTarget(p, a.To)
		if err != nil {
			return nil, err
		}
		return effects.Rollback(p, at, a.Force), nil
	case "disable":
		return effects.Disable(p, s.host.Plugins(), s.host.Events()), nil
	}
	return nil, nil
}

// rollbackTarget returns the place in p's history that a rollback would restore.
func rollbackTarget(p host.Status, to string) (int, error) {
	at := slices.IndexFunc(p.History, func(past inspect.PastVersion) bool { return past.IsNamed(to) })
	switch {
	case len(p.History) == 0:
		return 0, wire.Errorf(wire.Conflict, "plugin %q has nothing left to roll back to", p.Name)
	case at < 0:
		return 0, wire.Errorf(wire.NotFound, "plugin %q cannot roll back to %q; `plughost show %[1]s` lists its versions", p.Name, to)
	case p.History[at].Obstacle != "":
		return 0, wire.Errorf(wire.Conflict, "cannot roll back %q to %s: %s", p.Name, p.History[at].Version, p.History[at].Obstacle)
	}
	return at, nil
}

// readAction takes each option from the query, or else from the body.
func readAction(r *request, verb string) (a action, err error) {
	body, err := r.jsonBody()
	if err != nil {
		return a, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if !json.Valid(body) || decoder.Decode(&a) != nil {
		return a, wire.Errorf(wire.Invalid,
			`the body must be empty, or a JSON object with "to" (a version or digest, as a string) and "force" (true or false)`)
	}
	a.verb, a.plugin, a.To = verb, r.PathValue("name"), cmp.Or(r.query.Get("to"), a.To)
	if r.query.Has("force") {
		if a.Force, err = r.flag("force"); err != nil {
			return a, err
		}
	}
	switch {
	case a.To != "" && verb != "rollback":
		return a, wire.Errorf(wire.Invalid, `"to" is an option of rollback, not of %s`, verb)
	case a.Force && verb != "rollback" && verb != "reload":
		return a, wire.Errorf(wire.Invalid, `"force" is an option of reload and rollback, not of %s`, verb)
	}
	return a, nil
}
