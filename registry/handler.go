package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// A handler is one tool, offer, hook or lifecycle handler of a version.
type handler struct {
	version        *Version
	key            string // its name in the protocol, such as "tool/search"
	kind, fullName string // such as "tool" and "plugin/search"
	fn             wire.Func
	info           wire.HandlerInfo
	evidence       *evidence.Ledger // its version's

	event *manifest.Event // set for a hook
	offer *manifest.Offer // set for a model, a skill, a slot and the like

	origin *loader.Origin // set for what an MCP server lists

	// These are set for a tool.
	tool  *manifest.Tool
	turn  chan struct{} // nil if it is concurrent
	usual *evidence.UsualArgs
}

func (h *handler) plugin() string   { return h.info.Plugin }
func (h *handler) isGuard() bool    { return h.event != nil && h.event.Guard }
func (h *handler) isInternal() bool { return h.tool != nil && h.tool.Internal }

// is reports whether h and other are one handler, in whatever versions.
func (h *handler) is(other *handler) bool {
	return other != nil && h.version.plugin == other.version.plugin && h.key == other.key
}

func (h *handler) String() string {
	if h.tool != nil {
		return h.fullName
	}
	return h.info.Plugin + ":" + h.info.Event
}

func (h *handler) checkArgs(args json.RawMessage) error {
	switch {
	case h.tool != nil:
		return h.tool.CheckArgs(args)
	case h.offer != nil:
		return h.offer.CheckArgs(args)
	}
	return nil
}

// handlerSet is an immutable set of a version's handlers.
type handlerSet struct {
	funcs    map[string]wire.Func
	declared loader.Declared

	byKey     map[string]*handler
	hooks     []*handler
	callables []*handler // the tools, then the offers
}

func (v *Version) handler(key string) *handler { return v.handlers.Load().byKey[key] }

func (v *Version) newHandlerSet(funcs map[string]wire.Func, declared loader.Declared) *handlerSet {
	m := v.Manifest
	set := &handlerSet{funcs: funcs, declared: declared, byKey: map[string]*handler{}}
	add := func(prefix, name string, timeout time.Duration) *handler {
		h := v.newHandler(set, prefix, name, timeout)
		h.kind, h.fullName = strings.TrimSuffix(prefix, "/"), m.Name+"/"+name
		set.byKey[h.key] = h
		return h
	}
	for i, event := range m.Events {
		h := add(wire.HookPrefix, event.Name, event.Timeout)
		h.event = &m.Events[i]
		set.hooks = append(set.hooks, h)
	}
	for _, tool := range toolsOf(m, declared.Tools) {
		h := add(wire.ToolPrefix, tool.Name, tool.Timeout)
		shared := v.plugin.tool(tool.Name)
		h.tool, h.usual = &tool, &shared.usual
		if tool.Returns != nil && h.fn != nil {
			h.fn = checkingResult(h.fn, h.tool)
		}
		if !tool.Concurrent {
			h.turn = shared.turn
		}
		set.callables = append(set.callables, h)
	}
	for _, offer := range slices.Concat(m.Offers, declared.Offers) {
		h := add(offer.Kind+"/", offer.Name, offer.Timeout)
		h.offer = &offer
		set.callables = append(set.callables, h)
		if funcs[wire.CanHandlePrefix+offer.Name] != nil {
			add(wire.CanHandlePrefix, offer.Name, offer.Timeout)
		}
	}
	return set
}

// checkingResult makes a fault of a result that is not what the tool says it returns.
func checkingResult(fn wire.Func, tool *manifest.Tool) wire.Func {
	return func(ctx context.Context, c wire.Call, args json.RawMessage) (json.RawMessage, error) {
		result, err := fn(ctx, c, args)
		if err != nil {
			return nil, err
		}
		if err := tool.CheckResult(result); err != nil {
			return nil, fmt.Errorf(`its result does not fit its "returns": %w`, err)
		}
		return result, nil
	}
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

func (v *Version) newHandler(set *handlerSet, prefix, name string, timeout time.Duration) *handler {
	h := &handler{version: v, key: prefix + name, info: v.info, evidence: v.Evidence, origin: set.declared.Origins[prefix+name]}
	if h.fn = set.declared.Handlers[h.key]; h.fn == nil {
		h.fn = set.funcs[h.key]
	}
	h.info.Event, h.info.Timeout = name, timeout
	return h
}
