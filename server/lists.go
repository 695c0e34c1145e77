package server

import (
	"net/http"
	"slices"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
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
