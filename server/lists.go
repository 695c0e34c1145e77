package server

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/public"
)

// This file shows each caller what its list of tools covers. To that list a hook is "plugin/event".

func (r *request) hasList() bool { return r.caller != nil && r.caller.Rule().Tools != nil }

func (r *request) hides(name string) bool { return r.hasList() && !r.caller.Allows(name) }

func (s *server) listTools(w http.ResponseWriter, r *request) error {
	tools := slices.DeleteFunc(s.host.Tools(), func(t host.Tool) bool { return r.hides(t.Name) })
	return reply(w, object{"tools": visible(r, caller, tools, public.Tool)})
}

func (s *server) listSkills(w http.ResponseWriter, r *request) error {
	q := r.query("category")
	if q.err != nil {
		return q.err
	}
	category := q.Get("category")
	skills := slices.DeleteFunc(s.agent.Skills(), func(s agent.Skill) bool { return r.hides(s.Name) || category != "" && s.Category != category })
	return reply(w, object{"skills": visible(r, caller, skills, public.Skill)})
}

func (s *server) listEvents(w http.ResponseWriter, r *request) error {
	return reply(w, object{"events": s.eventsFor(r)})
}

func (s *server) eventsFor(r *request) map[string][]host.HookInfo {
	if !r.hasList() {
		return s.host.Events()
	}
	events := map[string][]host.HookInfo{}
	for event, hooks := range s.host.Events() {
		for _, hook := range hooks {
			if !r.hides(hook.Plugin + "/" + event) {
				hook.Tools = nil
				events[event] = append(events[event], hook)
			}
		}
	}
	return events
}

// checkEvent lets a caller with a list emit an event only if that covers one of its hooks. Then
// all of them run, since the others may be guards.
func (s *server) checkEvent(r *request, event string) error {
	if err := host.CheckOutsideEvent(event); err != nil {
		return err
	}
	if r.hasList() && s.eventsFor(r)[event] == nil {
		return wire.Errorf(wire.NotFound, "unknown event %.200q", event)
	}
	return nil
}

// traceFor returns nil unless a trace was asked for.
func traceFor(r *request, traced bool, trace []host.TraceEntry) any {
	if !traced {
		return nil
	}
	return list(slices.DeleteFunc(trace, func(e host.TraceEntry) bool { return r.hides(e.Plugin + "/" + e.Event) }))
}

// unmatchedPatterns tells of what is probably a typo in a caller's list. A plugin that does not
// serve may have more than it declares, so a pattern that may mean one is passed over.
func (s *server) unmatchedPatterns(plugins []host.Status) (alerts []alert) {
	if !s.auth.callers.HasNamed() {
		return nil
	}
	var names, unknown []string
	for _, p := range plugins {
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
