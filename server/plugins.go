package server

import (
	"net/http"
	"slices"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server/internal/public"
)

func (s *server) listPlugins(w http.ResponseWriter, r *request) error {
	q := r.query("state", "category")
	state, category := host.State(q.Get("state")), q.Get("category")
	if state != "" {
		q.choice("state", public.States()...)
	}
	if q.err != nil {
		return q.err
	}
	plugins := s.host.Plugins()
	alerts := s.alerts(plugins, r.roles)
	plugins = slices.DeleteFunc(plugins, func(p host.Status) bool {
		return state != "" && p.State != state || category != "" && p.Category != category
	})
	answer := object{"plugins": visible(r, admin, plugins, statusCutFor(r.roles))}
	if alerts != nil {
		answer["alerts"] = alerts
	}
	if s.host.InFleet() {
		answer["host"] = s.name()
	}
	return reply(w, answer)
}

func (s *server) showPlugin(w http.ResponseWriter, r *request) error {
	status, err := s.statusFor(r.roles, r.PathValue("name"))
	if err != nil {
		return err
	}
	return reply(w, status)
}

// statusFor looks at the plugin's files only for a viewer, since that takes time.
func (s *server) statusFor(roles role, name string) (host.Status, error) {
	read := s.host.Plugin
	if roles.has(viewer) {
		read = s.host.Describe
	}
	status, err := read(name)
	if roles.has(admin) {
		return status, err
	}
	return statusCutFor(roles)(status), err
}

// statusCutFor returns what cuts a status down for whoever is no admin.
func statusCutFor(roles role) func(host.Status) host.Status {
	if roles.has(viewer) {
		return public.ForViewer
	}
	return public.Plugin
}

func (s *server) diff(w http.ResponseWriter, r *request) error {
	q := r.query("to")
	if q.err != nil {
		return q.err
	}
	changes, err := s.host.Diff(r.PathValue("name"), q.Get("to"))
	if err != nil {
		return err
	}
	return reply(w, object{"changes": list(changes)})
}

// visible returns items whole to a trusted role, and to any other their public parts.
func visible[T any](r *request, trusted role, items []T, publicPart func(T) T) []T {
	if r.roles.has(trusted) {
		return list(items)
	}
	parts := make([]T, len(items))
	for i, item := range items {
		parts[i] = publicPart(item)
	}
	return parts
}
