package server

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/public"
)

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
	if settings.Refused != nil {
		alerts = append(alerts, alert{Kind: "settings_refused", Message: "the earlier settings stay in force: " + textFor(roles, settings.Refused)})
	}
	if settings.Certificate != nil {
		alerts = append(alerts, alert{Kind: "bad_certificate", Message: textFor(roles, settings.Certificate)})
	}
	alerts = append(alerts, s.fleetAlerts(roles)...)
	if err := s.host.HistoryErr(); err != nil {
		why := public.Withheld
		if roles.has(viewer) {
			why = err.Error()
		}
		alerts = append(alerts, alert{Kind: "history_failing", Message: "calls go on unless they need an approval, but their records and the journal cannot be written: " + why})
	}
	for _, p := range plugins {
		if c := p.Candidate; c != nil && c.Stage == inspect.Held { // its reason may quote a call
			alerts = append(alerts, alert{"candidate_held", fmt.Sprintf(
				"%s %s waits for an admin to promote or drop it, while %s serves", p.Name, c.Version, p.Version), p.Name})
		}
	}
	if len(settings.NeedRestart) > 0 {
		alerts = append(alerts, alert{Kind: "restart_needed", Message: "changed, but not yet in force: " + strings.Join(settings.NeedRestart, ", ")})
	}
	if unready != nil {
		alerts = append(alerts, alert{Kind: "not_ready", Message: unready.Error()})
	} else {
		alerts = append(alerts, s.callerAlerts(plugins)...)
	}
	return alerts
}

// callerAlerts tells of what is probably a mistake, given the callers. A plugin that does not
// serve may have more than it declares, so a pattern that may mean one is passed over.
func (s *server) callerAlerts(plugins []host.Status) (alerts []alert) {
	if !s.auth.callers.HasNamed() {
		return nil
	}
	var names, unknown []string
	for _, p := range plugins {
		if mixesCallers(p) {
			alerts = append(alerts, alert{"shared_store", fmt.Sprintf(
				"%s %s gives one caller what another has stored; replace its folder with the example of this release, or disable it", p.Name, p.Version), p.Name})
		}
		if p.State != inspect.Active {
			unknown = append(unknown, p.Name)
		}
		for _, name := range slices.Concat(p.Events, []string{"resource"}) {
			names = append(names, p.Name+"/"+name)
		}
		for _, u := range p.Usage {
			names = append(names, p.Name+"/"+u.Name)
		}
	}
	for _, c := range s.auth.callers.All() {
		if c.Rule().ShortToken {
			alerts = append(alerts, alert{Kind: "short_token", Message: fmt.Sprintf(`callers.%s.token is easy to guess; "plughost token %[1]s" makes a good one`, c.Name)})
		}
		for _, pattern := range c.Rule().Tools {
			ofPlugin, _, _ := strings.Cut(pattern, "/")
			mayMean := func(plugin string) bool { matched, _ := path.Match(ofPlugin, plugin); return matched }
			if !slices.ContainsFunc(unknown, mayMean) && !slices.ContainsFunc(names, func(name string) bool { return access.Matches(pattern, name) }) {
				alerts = append(alerts, alert{Kind: "unmatched_pattern", Message: fmt.Sprintf(
					"callers.%s.tools: %q matches nothing; write PLUGIN/TOOL, or PLUGIN/* for all that a plugin has", c.Name, pattern)})
			}
		}
	}
	return alerts
}

// mixesCallers reports whether a plugin is a copy of an example from before there were callers.
func mixesCallers(p host.Status) bool {
	switch {
	case p.State == inspect.Disabled:
		return false
	case p.Name == "storage":
		return p.Description == "Keeps JSON values in SQLite, with separate keys for each plugin that calls it" && p.Version < "1.2"
	}
	return p.Name == "cache" && p.Description == "Answers repeated calls of the tools that its config names" && p.Version < "1.1"
}
