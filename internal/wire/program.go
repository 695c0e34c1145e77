package wire

import (
	"context"
	"encoding/json"
)

// Program is a plugin written in Go. The SDK's Plugin converts to it.
type Program struct {
	Tools    map[string]Func
	Hooks    map[string]Func
	OnLoad   func(ctx context.Context, c Call, state json.RawMessage) error
	OnReload func(ctx context.Context, c Call) error
	OnUnload func(ctx context.Context, c Call) (state any, err error)
}

// Handlers returns, by handler name, the functions that p has for the declared
// tools and events and for its lifecycle.
func (p Program) Handlers(tools, events []string) map[string]Func {
	handlers := map[string]Func{}
	for _, tool := range tools {
		if f := p.Tools[tool]; f != nil {
			handlers[ToolPrefix+tool] = f
		}
	}
	for _, event := range events {
		if f := p.Hooks[event]; f != nil {
			handlers[HookPrefix+event] = f
		} else if f := p.Hooks["*"]; f != nil {
			handlers[HookPrefix+event] = f
		}
	}
	if p.OnLoad != nil {
		handlers[OnLoad] = func(ctx context.Context, c Call, state json.RawMessage) (json.RawMessage, error) {
			if isNull(state) {
				state = nil
			}
			return nil, p.OnLoad(ctx, c, state)
		}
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
			return Optional(state)
		}
	}
	return handlers
}
