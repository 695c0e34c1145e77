package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/wire"
)

// Tools returns the tools that can be called from outside, in load order.
func (r *Registry) Tools() []*Handler {
	return slices.DeleteFunc(slices.Clone(r.table.Load().listing().tools), func(h *Handler) bool {
		return h.Tool.Internal || h.version.Gate() == Refusing
	})
}

// Offers returns what plugins offer of one kind, in load order.
func (r *Registry) Offers(kind string) (offers []*Handler) {
	for _, h := range r.table.Load().listing().offers {
		if h.Offer.Kind == kind && h.version.Gate() != Refusing {
			offers = append(offers, h)
		}
	}
	return offers
}

// FindTool resolves "plugin/tool", or a bare name that is unambiguous among the
// tools that this origin may call.
func (o *Origin) FindTool(ctx context.Context, name string) (*Handler, error) {
	plugin, tool, full := strings.Cut(name, "/")
	if !full {
		return o.findBare(ctx, name)
	}
	h, err := o.find(ctx, plugin, wire.ToolPrefix+tool)
	switch {
	case err != nil:
		return nil, err
	case h != nil:
		return h, o.mayCall(h)
	case o.version(plugin) == nil:
		return nil, o.unknownTool(name, plugin)
	}
	return nil, o.unknownTool(name, "")
}

// FindOffer returns the handler of one plugin's offer.
func (o *Origin) FindOffer(ctx context.Context, plugin, kind, name string) (*Handler, error) {
	h, err := o.find(ctx, plugin, kind+"/"+name)
	if err == nil && (h == nil || h.Tool != nil || h.event != nil) {
		return nil, wire.Errorf(wire.NotFound, "plugin %q is not running, or offers no %s %q", plugin, kind, name)
	}
	return h, err
}

// find returns a plugin's handler, or nil. A plugin may declare more once it
// runs, so a name that its placeholder lacks waits for that.
func (o *Origin) find(ctx context.Context, plugin, key string) (*Handler, error) {
	for {
		v := o.version(plugin)
		if v == nil {
			return nil, nil
		}
		if h := v.handler(key); h != nil || !v.IsPlaceholder() {
			return h, nil
		}
		// A placeholder admits nobody: the wait ends when it is replaced, or refuses.
		if _, err := o.admit(ctx, v.lifecycleHandler(key, 0)); err != ErrReplaced {
			return nil, err
		}
	}
}

func (o *Origin) findBare(ctx context.Context, name string) (*Handler, error) {
	all := o.task.registry.table.Load().listing().bare[name]
	if len(all) == 0 {
		return nil, o.unknownTool(name, "")
	}
	var allowed []string
	for _, h := range all {
		if o.mayCall(h) == nil {
			allowed = append(allowed, h.FullName)
		}
	}
	switch len(allowed) {
	case 0:
		return nil, o.mayCall(all[0])
	case 1:
		return o.FindTool(ctx, allowed[0])
	}
	return nil, wire.Errorf(wire.Conflict, "tool name %q is ambiguous; use %s", name, strings.Join(allowed, " or "))
}

// mayCall holds the door to public tools, and a plugin to itself and its
// declared dependencies.
func (o *Origin) mayCall(h *Handler) error {
	if o.caller == nil {
		if h.Tool.Internal {
			return wire.Errorf(wire.NotFound, "tool %s is internal: only plugins that depend on %q can call it", h, h.Plugin())
		}
		return nil
	}
	caller, target := o.caller.version.Manifest, h.version.Manifest
	if caller.Name == target.Name {
		return nil
	}
	i := slices.IndexFunc(caller.Needs, func(need depgraph.Need) bool { return need.Name == target.Name })
	if i < 0 {
		return o.caller.errorf(wire.Denied, "plugin %q may not call %s; add %q to the dependencies in its manifest", caller.Name, h, target.Name)
	}
	// A required range is the reconciler's to keep. An optional one that does
	// not match counts as absent.
	if need := caller.Needs[i]; need.Optional && !need.Range.Allows(target.Version) {
		return wire.Errorf(wire.NotFound, "plugin %q can use %q %s, but version %s is loaded", caller.Name, target.Name, need.Range, target.Version)
	}
	return nil
}

func (o *Origin) unknownTool(name, absentPlugin string) error {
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
	for _, h := range o.task.registry.table.Load().listing().tools {
		if o.mayCall(h) == nil {
			known = append(known, h.FullName, h.Tool.Name)
			if h.Plugin() == plugin && len(ofThatPlugin) < maxListed {
				ofThatPlugin = append(ofThatPlugin, h.FullName)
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
