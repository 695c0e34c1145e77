package wire

import (
	"context"
	"encoding/json"
	"strings"
)

// Program is a plugin written in Go. The SDK's Plugin converts to it.
type Program struct {
	Tools     map[string]Func
	Hooks     map[string]Func
	Models    map[string]Func
	Skills    map[string]Func
	CanHandle map[string]Func
	Slots     map[string]Func
	OnLoad    func(ctx context.Context, c Call, state json.RawMessage) error
	OnReload  func(ctx context.Context, c Call) error
	OnUnload  func(ctx context.Context, c Call) (state any, err error)
}

// Handlers returns, by handler name, the functions that p has for the tools,
// events and offers in hello, and for its lifecycle. Each result has its own
// set of added tools.
func (p Program) Handlers(hello Hello) map[string]Func {
	handlers := map[string]Func{}
	put := func(name string, f Func) {
		if f != nil {
			handlers[name] = f
		}
	}
	added := new(addedTools)
	for _, tool := range hello.Tools {
		put(ToolPrefix+tool, added.over(tool, withParameters(hello.Parameters[ToolPrefix+tool], p.Tools[tool])))
	}
	for _, event := range hello.Events {
		put(HookPrefix+event, p.Hooks["*"])
		put(HookPrefix+event, p.Hooks[event])
	}
	kinds := map[string]map[string]Func{ModelPrefix: p.Models, SkillPrefix: p.Skills, SlotPrefix: p.Slots}
	for _, offer := range hello.Offers {
		name := eventOf(offer)
		prefix := strings.TrimSuffix(offer, name)
		put(offer, kinds[prefix][name])
		if prefix == SkillPrefix {
			put(offer, withParameters(hello.Parameters[offer], p.Skills[name]))
			put(CanHandlePrefix+name, p.CanHandle[name])
		}
	}
	if p.OnLoad != nil {
		handlers[OnLoad], handlers[AnyTool] = added.collect(p.OnLoad), added.run
	}
	if p.OnReload != nil {
		handlers[OnReload] = func(ctx context.Context, c Call, _ json.RawMessage) (json.RawMessage, error) {
			return nil, p.OnReload(ctx, c)
		}
	}
	if p.OnUnload != nil {
		handlers[OnUnload] = func(ctx context.Context, c Call, _ json.RawMessage) (json.RawMessage, error) {
			state, err := p.OnUnload(ctx, c)
			if err != nil {
				return nil, err
			}
			encoded, err := Optional(state)
			if len(encoded) > MaxState {
				return nil, stateTooLarge()
			}
			return encoded, err
		}
	}
	return handlers
}
