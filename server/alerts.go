package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/public"
)

// SettingsStatus says how far the settings that a program read last are in force.
type SettingsStatus struct {
	// Refused says why none of them are. Only admins see its text.
	Refused error
	// NeedRestart names the changed settings that apply from the next start.
	NeedRestart []string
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
	if settings.Refused != nil {
		why := public.Withheld // the error may quote the file
		if roles.has(admin) {
			why = settings.Refused.Error()
		}
		alerts = append(alerts, alert{Kind: "settings_refused", Message: "the earlier settings stay in force: " + why})
	}
	if len(settings.NeedRestart) > 0 {
		alerts = append(alerts, alert{Kind: "restart_needed", Message: "changed, but not yet in force: " + strings.Join(settings.NeedRestart, ", ")})
	}
	if unready != nil {
		alerts = append(alerts, alert{Kind: "not_ready", Message: unready.Error()})
	}
	return alerts
}
