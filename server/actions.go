package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/effects"
)

type action struct {
	verb, plugin string
	To           string `json:"to"`
	Candidate    string `json:"candidate"`
	Reason       string `json:"reason"`
	Force        bool   `json:"force"`
}

func (s *server) preview(w http.ResponseWriter, r *request) error {
	q := r.query("action", "to", "candidate", "reason", "force")
	a, err := readAction(r, q, q.choice("action", "reload", "rollback", "promote", "enable", "disable", "undeploy"))
	if err != nil {
		return err
	}
	foreseen, err := s.effectsOf(a)
	if err != nil {
		return err
	}
	return reply(w, object{"effects": list(append(foreseen, s.reachOf(r.Context(), a.plugin)...))})
}

// act carries out the action that ends its route's path, and answers with the plugin and the effects.
func (s *server) act(w http.ResponseWriter, r *request) error {
	a, err := readAction(r, r.query("to", "candidate", "reason", "force"), path.Base(r.Pattern))
	if err != nil {
		return err
	}
	foreseen, _ := s.effectsOf(a) // whether it can be done is for the host to say
	if err := s.carryOut(host.OnBehalfOf(r.Context(), r.callerName()), a); err != nil {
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
	}{status, list(append(foreseen, s.reachOf(r.Context(), a.plugin)...))})
}

func (s *server) carryOut(ctx context.Context, a action) error {
	switch a.verb {
	case "reload":
		return s.host.Reload(ctx, a.plugin, host.ReloadOptions{Force: a.Force})
	case "rollback":
		return s.host.Rollback(ctx, a.plugin, host.RollbackOptions{To: a.To, Candidate: a.Candidate, Reason: a.Reason, Force: a.Force})
	case "promote":
		return s.host.Promote(ctx, a.plugin, host.PromoteOptions{Candidate: a.Candidate})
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
	if err := effects.CheckCandidate(p, a.Candidate); err != nil {
		return nil, err
	}
	switch a.verb {
	case "reload":
		return effects.Reload(p, a.Force), nil
	case "rollback":
		return effects.Rollback(p, a.To, a.Force)
	case "promote":
		return effects.Promote(p)
	case "disable":
		return effects.Disable(p, s.host.Plugins(), s.host.Events()), nil
	case "undeploy":
		return effects.Undeploy(p, s.host.Plugins(), s.host.Events())
	}
	return nil, nil
}

// readAction takes each option from the query, or else from the body.
func readAction(r *request, q *query, verb string) (a action, err error) {
	body, err := r.jsonBody()
	if err := cmp.Or(q.err, err); err != nil {
		return a, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if !json.Valid(body) || decoder.Decode(&a) != nil {
		return a, wire.Errorf(wire.Invalid,
			`the body must be empty, or a JSON object with "to" and "candidate" (each a version or digest, as a string), "reason" (a text) and "force" (true or false)`)
	}
	a.verb, a.plugin, a.To = verb, r.PathValue("name"), cmp.Or(q.Get("to"), a.To)
	a.Candidate, a.Reason = cmp.Or(q.Get("candidate"), a.Candidate), cmp.Or(q.Get("reason"), a.Reason)
	if q.Has("force") {
		a.Force = q.flag("force")
	}
	switch {
	case a.To != "" && verb != "rollback":
		q.refuse(`"to" is an option of rollback, not of %s`, verb)
	case a.Candidate != "" && verb != "rollback" && verb != "promote":
		q.refuse(`"candidate" is an option of promote and rollback, not of %s`, verb)
	case a.Reason != "" && verb != "rollback":
		q.refuse(`"reason" is an option of rollback, not of %s`, verb)
	case a.Force && verb != "rollback" && verb != "reload":
		q.refuse(`"force" is an option of reload and rollback, not of %s`, verb)
	}
	return a, q.err
}
