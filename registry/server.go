package registry

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// This file has what an MCP server does beside what it lists.

// Instructions are a server's own words on how to use it.
type Instructions struct {
	Plugin, Text string
	Tools        []string // the server's, without the plugin's name
}

// Instructions returns those of the servers that can be called from outside, in load order.
func (r *Registry) Instructions() (all []Instructions) {
	t, places := r.table.Load(), map[*string]int{}
	for _, name := range t.order.names {
		for _, h := range t.versions[name].handlers.Load().callables {
			o := h.origin
			if o == nil || *o.Instructions == "" || h.isInternal() || h.version.loadGate() == gateRefusing {
				continue
			}
			if _, seen := places[o.Instructions]; !seen {
				places[o.Instructions], all = len(all), append(all, Instructions{Plugin: name, Text: *o.Instructions})
			}
			if server := &all[places[o.Instructions]]; h.kind == kindTool {
				server.Tools = append(server.Tools, strings.TrimPrefix(h.fullName, name+"/"))
			}
		}
	}
	return all
}

// sibling returns the handler by which the server that lists h takes a call of another kind.
func (h *handler) sibling(kind string) (*handler, error) {
	sibling := &handler{version: h.version, key: kind + "/" + h.key, kind: kind, fullName: h.fullName, info: h.info, evidence: h.evidence, origin: h.origin}
	if h.origin != nil {
		sibling.fn = h.origin.Handler(kind)
	}
	if sibling.fn == nil {
		return nil, wire.Errorf(wire.NotFound, "plugin %q offers no %ss", h.plugin(), kind)
	}
	sibling.info.Timeout = h.version.Manifest.Timeout
	return sibling, nil
}

// askGuardsOfSubject keeps a completion or a subscription from telling of a prompt or
// a resource that is denied. The guards of that, unless they have judged this call, are
// asked as if it were being got.
func (c *call) askGuardsOfSubject(ctx context.Context) error {
	if c.kind != wire.Completion && c.kind != wire.Subscription || !c.isHeard(hostevent.PreToolCall) {
		return nil
	}
	subject := *c
	subject.kind = kindResource
	if c.kind == wire.Completion {
		subject.kind, subject.args = c.completed()
	}
	c.stage = hostevent.PreToolCall
	e := subject.event(hostevent.PreToolCall, callPayload{Args: subject.args})
	for _, h := range c.from.hooks(&e) {
		if h.isGuard() && !h.event.AppliesTo(c.kind, c.name) {
			if _, err := c.from.runHook(ctx, h, &e, e.payload); err != nil {
				if _, isVerdict := err.(*wire.Verdict); !isVerdict {
					return err
				}
			}
		}
	}
	return nil
}

// completed returns the call that a completion leads to, as far as it has been typed.
func (c *call) completed() (kind string, args json.RawMessage) {
	var given struct {
		Argument struct{ Name, Value string }
		Context  struct{ Arguments map[string]string }
	}
	_ = json.Unmarshal(c.args, &given) // the handler refuses what does not fit
	values := map[string]string{}
	maps.Copy(values, given.Context.Arguments)
	values[given.Argument.Name] = given.Argument.Value
	if c.request.Of == kindPrompt {
		return kindPrompt, jsondoc.Encode(values)
	}
	_, uri, _ := strings.Cut(c.request.Name, "/")
	for name, value := range values {
		uri = strings.NewReplacer("{"+name+"}", value, "{+"+name+"}", value).Replace(uri)
	}
	return kindResource, jsondoc.Encode(map[string]string{"uri": uri})
}
