package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/server/internal/effects"
	"github.com/plughost/plughost/server/internal/public"
)

func (s *server) listHosts(w http.ResponseWriter, r *request) error {
	hosts, err := s.host.Hosts(r.Context())
	answer := object{"hosts": visible(r, admin, hosts, public.Host)}
	if err != nil {
		answer["problem"] = "the database cannot be read, so only this host is listed: " + textFor(r.roles, err)
	}
	return reply(w, answer)
}

// name is what the fleet calls this host.
func (s *server) name() string { return cmp.Or(s.roster.Self().Name, "this host") }

// fleetAlerts says that this host is cut off, or else which hosts lag.
func (s *server) fleetAlerts(roles role) (alerts []alert) {
	if !s.host.InFleet() {
		return nil
	}
	if err := s.host.FleetErr(); err != nil {
		return []alert{{Kind: "cut_off", Message: fmt.Sprintf(
			"%s serves what it has, but can neither make nor follow changes: %s", s.name(), textFor(roles, err))}}
	}
	var lagging []string
	for _, h := range s.roster.Hosts() {
		if isLeftBehind(h) {
			lagging = append(lagging, h.Name)
		}
	}
	const most = 5
	if len(lagging) > most {
		lagging = append(lagging[:most], fmt.Sprintf("and %d more", len(lagging)-most))
	}
	if lagging == nil {
		return nil
	}
	return []alert{{Kind: "hosts_lagging", Message: fmt.Sprintf(
		`not all that was deployed serves on %s; "plughost hosts" says why`, strings.Join(lagging, ", "))}}
}

// isLeftBehind is false for a host that is on its way, as each is for a moment after a change.
func isLeftBehind(h inspect.Host) bool {
	stuck := slices.ContainsFunc(h.Plugins, func(p inspect.HostPlugin) bool { return p.Lagging && !p.Changing })
	return h.Lagging && !h.Stopping && (h.Silent || stuck)
}

// reachOf says, in a fleet, which hosts a change does not reach.
func (s *server) reachOf(ctx context.Context, plugin string) []effects.Effect {
	if p, err := s.host.Plugin(plugin); err == nil && !p.Deployed && s.host.InFleet() {
		return []effects.Effect{effects.OnOneHost(plugin, s.name())}
	}
	return s.unheard(ctx)
}

func (s *server) unheard(ctx context.Context) []effects.Effect {
	if !s.host.InFleet() {
		return nil
	}
	hosts, _ := s.host.Hosts(ctx) // an outage refuses the change itself
	var silent []string
	for _, h := range hosts {
		if h.Silent {
			silent = append(silent, h.Name)
		}
	}
	return effects.OnSilentHosts(silent)
}

// textFor withholds the text of an error from all but admins.
func textFor(roles role, err error) string {
	if roles.has(admin) {
		return err.Error()
	}
	return public.Withheld
}
