package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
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

// SettingsStatus says how far the settings that a program read last are in force.
type SettingsStatus struct {
	// Refused says why none of them are. Only admins see its text.
	Refused error
	// NeedRestart names the changed settings that apply from the next start.
	NeedRestart []string
	// Certificate says what is wrong with the TLS certificate that they name. Only admins see its text.
	Certificate error
}

// An alert is something wrong with the host as a whole.
type alert struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Plugin  string `json:"plugin,omitempty"`
}

// alerts derives what is wrong now, the gravest first, so an alert ends when its cause does.
func (s *server) alerts(plugins []host.Status, roles role) (alerts []alert) {
	for _, p := range plugins {
		if p.Refusing != "" {
			alerts = append(alerts, alert{"calls_refused", fmt.Sprintf("%s is %s: %s", p.Name, p.State, p.Refusing), p.Name})
		}
	}
	unready := s.host.Ready()
	// A required plugin that is not installed has no status, so only this tells of it.
	if cause, ok := errors.AsType[*wire.Error](unready); ok && cause.Plugin != "" {
		if !slices.ContainsFunc(alerts, func(a alert) bool { return a.Plugin == cause.Plugin }) {
			alerts = append(alerts, alert{Kind: "calls_refused", Message: cause.Message})
		}
		unready = nil
	}
	var settings SettingsStatus
	if s.settings != nil {
		settings = s.settings()
	}
	why := func(err error) string {
		if roles.has(admin) {
			return err.Error()
		}
		return public.Withheld // the error may quote the file
	}
	if settings.Refused != nil {
		alerts = append(alerts, alert{Kind: "settings_refused", Message: "the earlier settings stay in force: " + why(settings.Refused)})
	}
	if settings.Certificate != nil {
		alerts = append(alerts, alert{Kind: "bad_certificate", Message: why(settings.Certificate)})
	}
	if err := s.host.HistoryErr(); err != nil {
		why := public.Withheld
		if roles.has(viewer) {
			why = err.Error()
		}
		alerts = append(alerts, alert{Kind: "history_failing", Message: "calls go on, but their records and the journal cannot be written: " + why})
	}
	if len(settings.NeedRestart) > 0 {
		alerts = append(alerts, alert{Kind: "restart_needed", Message: "changed, but not yet in force: " + strings.Join(settings.NeedRestart, ", ")})
	}
	if unready != nil {
		alerts = append(alerts, alert{Kind: "not_ready", Message: unready.Error()})
	} else {
		alerts = append(alerts, s.unmatchedPatterns(plugins)...)
	}
	return alerts
}
