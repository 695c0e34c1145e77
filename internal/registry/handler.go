package registry

import (
	"slices"
	"time"

	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// Handler is one tool, offer, hook or lifecycle handler of a version.
type Handler struct {
	// Tool and FullName, which is plugin/tool, are set for tools.
	Tool     *manifest.Tool
	FullName string
	// Offer is set for models, skills, slots and the like.
	Offer *manifest.Offer

	version *Version
	key     string
	event   *manifest.Event     // set for hooks
	turn    turn                // set for tools that are not concurrent
	usual   *evidence.UsualArgs // set for tools
	fn      wire.Func
	site    wire.Site
}

// Plugin returns the name of the plugin that h belongs to.
func (h *Handler) Plugin() string { return h.site.Plugin }

// Degraded reports whether the last calls to h's plugin were all faults.
func (h *Handler) Degraded() bool { return h.version.Evidence.Degraded() }

func (h *Handler) isGuard() bool { return h.event != nil && h.event.Guard }

// String names h in errors.
func (h *Handler) String() string {
	if h.Tool != nil {
		return h.FullName
	}
	return h.site.Plugin + ":" + h.site.Event
}

// handlerSet is an immutable set of a version's handlers.
type handlerSet struct {
	funcs    map[string]wire.Func
	declared loader.Declared

	byKey                map[string]*Handler
	hooks, tools, offers []*Handler
}

func (v *Version) handler(key string) *Handler { return v.handlers.Load().byKey[key] }

func (v *Version) newHandlerSet(funcs map[string]wire.Func, declared loader.Declared) *handlerSet {
	m := v.Manifest
	r := &handlerSet{funcs: funcs, declared: declared, byKey: map[string]*Handler{}}
	add := func(prefix, name string, timeout time.Duration) *Handler {
		h := v.newHandler(r, prefix, name, timeout)
		r.byKey[h.key] = h
		return h
	}
	for i, event := range m.Events {
		h := add(wire.HookPrefix, event.Name, event.Timeout)
		h.event = &m.Events[i]
		r.hooks = append(r.hooks, h)
	}
	for _, tool := range toolsOf(m, declared.Tools) {
		h := add(wire.ToolPrefix, tool.Name, tool.Timeout)
		shared := v.plugin.tool(tool.Name)
		h.Tool, h.FullName, h.usual = &tool, m.Name+"/"+tool.Name, &shared.usual
		if !tool.Concurrent {
			h.turn = shared.turn
		}
		r.tools = append(r.tools, h)
	}
	for _, offer := range slices.Concat(m.Offers, declared.Offers) {
		h := add(offer.Kind+"/", offer.Name, offer.Timeout)
		h.Offer = &offer
		r.offers = append(r.offers, h)
		if funcs[wire.CanHandlePrefix+offer.Name] != nil {
			add(wire.CanHandlePrefix, offer.Name, offer.Timeout)
		}
	}
	return r
}

// toolsOf lays declared tools over the manifest's. Those of an MCP server's
// manifest only amend what the server declares.
func toolsOf(m *manifest.Manifest, declared []manifest.Tool) []manifest.Tool {
	if m.MCP != nil {
		return declared
	}
	kept := slices.DeleteFunc(slices.Clone(m.Tools), func(own manifest.Tool) bool {
		return slices.ContainsFunc(declared, func(other manifest.Tool) bool { return other.Name == own.Name })
	})
	return append(kept, declared...)
}

func (v *Version) newHandler(r *handlerSet, prefix, name string, timeout time.Duration) *Handler {
	h := &Handler{version: v, key: prefix + name, site: v.site}
	if h.fn = r.declared.Handlers[h.key]; h.fn == nil {
		h.fn = r.funcs[h.key]
	}
	h.site.Event, h.site.Timeout, h.site.Owner = name, timeout, h
	return h
}
