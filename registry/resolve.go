package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/wire"
)

// resolve returns the handler that a name means to f. Only a tool's may be bare.
func (f *callFrame) resolve(ctx context.Context, kind, name string) (*handler, error) {
	plugin, bare, qualified := strings.Cut(name, "/")
	if !qualified && kind == kindTool {
		return f.resolveBare(ctx, name)
	}
	if kind != kindTool && !f.mayReach(plugin) { // before the lookup, which may start that plugin
		return nil, f.undeclared("the "+kind+" "+name, plugin)
	}
	h, err := f.find(ctx, plugin, kind+"/"+bare)
	switch {
	case err != nil:
		return nil, err
	case h != nil && h.event == nil:
		return h, nil
	case kind != kindTool:
		return nil, wire.Errorf(wire.NotFound, "plugin %q is not running, or offers no %s %q", plugin, kind, bare)
	case f.version(plugin) == nil && !f.hides(plugin+"/"): // which only a pattern for the whole plugin covers
		return nil, f.unknownTool(name, plugin)
	}
	f.tallyMissing(plugin, kind+"/"+bare)
	return nil, f.unknownTool(name, "")
}

// resolveBare counts only the tools that f may call, so that others make no name ambiguous.
func (f *callFrame) resolveBare(ctx context.Context, name string) (*handler, error) {
	tools := f.table().tools()
	h, err := tools.Resolve(kindTool, name, func(h *handler) bool { return f.mayCall(h) == nil && !f.hides(h.fullName) })
	if err == nil {
		return f.resolve(ctx, kindTool, h.fullName)
	} else if !errors.Is(err, wire.NotFound) {
		return nil, err
	}
	for _, forbidden := range tools.All(name) {
		if err := f.mayCall(forbidden); err != nil && !f.hides(forbidden.fullName) {
			return nil, err
		}
	}
	return nil, f.unknownTool(name, "")
}

// find returns a plugin's handler, or nil. A plugin may declare more once it
// runs, so a name that its placeholder lacks waits for that.
func (f *callFrame) find(ctx context.Context, plugin, key string) (*handler, error) {
	for {
		v := f.version(plugin)
		if v == nil {
			return nil, nil
		}
		if h := v.handler(key); h != nil || !v.isPlaceholder() {
			return h, nil
		}
		// A placeholder admits nobody: the wait ends when it is replaced, or refuses.
		if _, err := f.admit(ctx, v.lifecycleHandler(key, 0)); err != errReplaced {
			return nil, err
		}
	}
}

// hides reports whether a "plugin/name" is outside what f's caller may itself call.
func (f *callFrame) hides(name string) bool {
	allow := f.task.caller.Allow
	return allow != nil && f.isRoot() && !allow(name)
}

// isHidden reports whether the call names something that its caller may not know of.
func (c *call) isHidden() bool {
	if !c.isHooked() || c.from.task.caller.Allow == nil {
		return false
	} else if strings.Contains(c.name, "/") {
		return c.from.hides(c.name)
	}
	meanings := c.from.table().tools().All(c.name)
	return meanings != nil && !slices.ContainsFunc(meanings, func(h *handler) bool { return !c.from.hides(h.fullName) })
}

// unknown is the error for a hidden name, and the same as if nothing had it. A name
// that a retry chose in place of the previous attempt's is not given away.
func (c *call) unknown(previous *handler) error {
	switch {
	case c.kind != kindTool:
		return wire.Errorf(wire.NotFound, "unknown %s %.200q", c.kind, c.name)
	case previous != nil && previous.fullName != c.name:
		return wire.Errorf(wire.NotFound, "%s failed, and the tool that a hook chose in its place is not among those that this caller may use", previous.fullName)
	}
	return c.from.unknownTool(c.name, "")
}

// mayCall keeps a door from internal tools, and holds a plugin to itself and its
// declared dependencies.
func (f *callFrame) mayCall(h *handler) error {
	switch {
	case f.isRoot() && h.isInternal():
		return wire.Errorf(wire.NotFound, "tool %s is internal: only plugins that depend on %q can call it", h, h.plugin())
	case f.isRoot():
		return nil
	case !f.mayReach(h.plugin()):
		return f.undeclared(h.fullName, h.plugin())
	}
	// A required range is the reconciler's to keep. An optional one that does
	// not match counts as absent.
	caller, target := f.handler.version.Manifest, h.version.Manifest
	for _, need := range caller.Needs {
		if need.Name == target.Name && need.Optional && !need.Range.Allows(target.Version) {
			return wire.Errorf(wire.NotFound, "plugin %q can use %q %s, but version %s is loaded", caller.Name, target.Name, need.Range, target.Version)
		}
	}
	return nil
}

func (f *callFrame) mayReach(plugin string) bool {
	return f.isRoot() || f.handler.plugin() == plugin ||
		slices.ContainsFunc(f.handler.version.Manifest.Needs, func(need depgraph.Need) bool { return need.Name == plugin })
}

func (f *callFrame) undeclared(what, plugin string) error {
	return f.handler.errorf(wire.Denied, "plugin %q may not call %s; add %q to the dependencies in its manifest", f.handler.plugin(), what, plugin)
}

func (f *callFrame) unknownTool(name, absentPlugin string) error {
	const maxName, maxTypos, maxListed = 200, 2, 10
	if len(name) > maxName {
		return wire.Errorf(wire.NotFound, "unknown tool %q", name[:maxName]+"...")
	}
	message := fmt.Sprintf("unknown tool %q", name)
	if absentPlugin != "" {
		message += fmt.Sprintf(": plugin %q is disabled or not installed", absentPlugin)
	}
	var known, ofThatPlugin []string
	plugin, _, _ := strings.Cut(name, "/")
	for _, h := range f.table().callables(kindTool) {
		if f.mayCall(h) == nil && !f.hides(h.fullName) {
			known = append(known, h.fullName, h.tool.Name)
			if h.plugin() == plugin && len(ofThatPlugin) < maxListed {
				ofThatPlugin = append(ofThatPlugin, h.fullName)
			}
		}
	}
	if nearest, ok := suggest.Nearest(name, known, maxTypos); ok {
		message += fmt.Sprintf("; did you mean %q?", known[slices.Index(known, nearest)&^1]) // the full name of the pair
	} else if ofThatPlugin != nil {
		message += fmt.Sprintf("; the tools of %q include %s", plugin, strings.Join(ofThatPlugin, ", "))
	}
	return wire.Errorf(wire.NotFound, "%s", message)
}
