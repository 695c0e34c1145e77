package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/protocol"
)

// Bind is how a host gets at p. It is not for plugins or applications, and
// may change: use Serve, or host.Host.Register.
func (p Plugin) Bind(hello protocol.Hello) (protocol.Binding, error) {
	if len(hello.Tools) == 0 {
		p = p.withAllDescribed()
	}
	tools, warnings, err := p.describeTools(hello)
	if err != nil {
		return protocol.Binding{}, err
	}
	hello.Tools = slices.Clone(hello.Tools)
	for _, tool := range tools {
		hello.Tools = append(hello.Tools, tool.Name)
	}
	bound := protocol.Binding{Handlers: p.handlers(hello), Warnings: warnings}
	if tools != nil {
		bound.Tools = protocol.Encode(tools)
	}
	return bound, nil
}

func (p Plugin) handlers(hello protocol.Hello) map[string]protocol.Func {
	handlers := map[string]protocol.Func{}
	for name, f := range p.byName(hello) {
		f = checkingError(f)
		local := f
		if !strings.HasPrefix(name, protocol.HookPrefix) { // a bare hook runs on its caller's goroutine
			local = bounded(f)
		}
		handlers[name] = func(ctx context.Context, call protocol.Call, in json.RawMessage) (json.RawMessage, error) {
			c := Call{info: call.Info, link: call.Link, config: call.Config, bounded: call.Remote}
			if !call.Remote {
				return local(ctx, c, in)
			}
			out, err := recovering(ctx, f, c, in)
			if err != nil {
				coded := &Error{Code: protocol.PluginFault}
				errors.As(err, &coded)
				return nil, protocol.NewFailure(err, string(coded.Code), coded.Plugin)
			}
			return out, nil
		}
	}
	return handlers
}

// checkingError makes a fault of an Error that says nothing, such as a nil one.
func checkingError(f Func) Func {
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := f(ctx, c, in)
		if e, ok := err.(*Error); ok && (e == nil || e.Code == "") {
			return nil, fmt.Errorf("it returned a *plugin.Error that is nil or has no Code: %v", e)
		}
		return out, err
	}
}

// byName returns the functions that p has for the tools, events and offers in
// hello, and for its lifecycle. Each result has its own set of added tools.
func (p Plugin) byName(hello protocol.Hello) map[string]Func {
	handlers := map[string]Func{}
	put := func(name string, f Func) {
		if f != nil {
			handlers[name] = f
		}
	}
	added := new(addedTools)
	for _, tool := range hello.Tools {
		schema := hello.Parameters[protocol.ToolPrefix+tool]
		if schema == nil {
			schema = descriptionOf(p.Tools[tool]).parameters()
		}
		put(protocol.ToolPrefix+tool, added.or(withParameters(schema, p.Tools[tool])))
	}
	for _, event := range hello.Events {
		put(protocol.HookPrefix+event, p.Hooks["*"])
		put(protocol.HookPrefix+event, p.Hooks[event])
	}
	kinds := map[string]map[string]Func{protocol.ModelPrefix: p.Models, protocol.SkillPrefix: p.Skills, protocol.SlotPrefix: p.Slots}
	for _, offer := range hello.Offers {
		name := protocol.EventOf(offer)
		prefix := strings.TrimSuffix(offer, name)
		put(offer, kinds[prefix][name])
		if prefix == protocol.SkillPrefix {
			put(offer, withParameters(hello.Parameters[offer], p.Skills[name]))
			put(protocol.CanHandlePrefix+name, p.CanHandle[name])
		}
	}
	if p.OnLoad != nil {
		handlers[protocol.OnLoad], handlers[protocol.AnyTool] = added.collect(p.OnLoad), added.or(noSuchTool)
	}
	if p.OnReload != nil {
		handlers[protocol.OnReload] = func(ctx context.Context, c Call, _ json.RawMessage) (json.RawMessage, error) {
			return nil, p.OnReload(ctx, c)
		}
	}
	if p.OnUnload != nil {
		handlers[protocol.OnUnload] = func(ctx context.Context, c Call, _ json.RawMessage) (json.RawMessage, error) {
			state, err := p.OnUnload(ctx, c)
			if err != nil {
				return nil, err
			}
			encoded, err := encodeOptional(state)
			if len(encoded) > protocol.MaxState {
				return nil, &Error{Code: protocol.TooLarge, Message: protocol.StateOverLimit()}
			}
			return encoded, err
		}
	}
	return handlers
}
