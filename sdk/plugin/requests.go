package plugin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/internal/protocol"
)

// CallTool calls one of the plugin's own tools, or a dependency's. A handler
// that returns its error passes the failure on, and is not blamed for it.
func (c Call) CallTool(ctx context.Context, tool string, args any) (json.RawMessage, error) {
	encoded, err := encodeOptional(args)
	if err != nil {
		return nil, fmt.Errorf("encode the arguments of %q: %w", tool, err)
	}
	return c.ask(ctx, protocol.AskCallTool, protocol.ToolRequest{Tool: tool, Args: encoded})
}

// CallSkill runs a skill with the given arguments.
func (c Call) CallSkill(ctx context.Context, skill string, args any) (json.RawMessage, error) {
	encoded, err := encodeOptional(args)
	if err != nil {
		return nil, fmt.Errorf("encode the arguments of %q: %w", skill, err)
	}
	return c.ask(ctx, protocol.AskCallSkill, protocol.SkillRequest{Skill: skill, Args: encoded})
}

// SharedConfig decodes the settings that another plugin lists in its
// shared_config into the value that into points to.
func (c Call) SharedConfig(ctx context.Context, plugin string, into any) error {
	reply, err := c.ask(ctx, protocol.AskSharedConfig, protocol.SharedConfigRequest{Plugin: plugin})
	if err != nil {
		return err
	}
	if err := decodeSettings(reply, into); err != nil {
		return fmt.Errorf("read the shared config of %q: %w", plugin, err)
	}
	return nil
}

// Outcome is what an event's hooks made of it.
type Outcome struct {
	// Payload is the payload after every hook's changes.
	Payload json.RawMessage `json:"payload"`
	// Answer is nil unless a hook answered, in which case it stands in for
	// whatever the emitter would do next.
	Answer json.RawMessage `json:"answer,omitempty"`
	// Retry is nil unless a hook asked for another attempt. It is an object
	// with the changes that the hook wants.
	Retry json.RawMessage `json:"retry,omitempty"`
	// By names the plugin that answered or asked for the retry.
	By string `json:"by,omitempty"`
}

// Emit runs the hooks of an event.
func (c Call) Emit(ctx context.Context, event string, payload any) (Outcome, error) {
	encoded, err := encodeOptional(payload)
	if err != nil {
		return Outcome{}, fmt.Errorf("encode the payload of %q: %w", event, err)
	}
	return decodeReply[Outcome](c.ask(ctx, protocol.AskEmit, protocol.EmitRequest{Event: event, Payload: encoded}))
}

// Info describes a plugin that the host knows.
type Info struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	State       string   `json:"state"`
	Description string   `json:"description"`
	Category    string   `json:"category"`
	Events      []string `json:"events"`
	Tools       []string `json:"tools"`
	Error       string   `json:"error,omitempty"`
	Counts      Counts   `json:"counts"`
}

// Counts says how much a plugin has been called, and how often it was at fault.
type Counts struct {
	Calls  uint64 `json:"calls"`
	Faults uint64 `json:"faults"`
}

// Plugins lists the host's plugins in load order.
func (c Call) Plugins(ctx context.Context) ([]Info, error) {
	return decodeReply[[]Info](c.ask(ctx, protocol.AskPlugins, struct{}{}))
}

func decodeReply[T any](reply json.RawMessage, err error) (value T, _ error) {
	if err == nil {
		err = json.Unmarshal(reply, &value)
	}
	return value, err
}

func (c Call) ask(ctx context.Context, method string, request any) (json.RawMessage, error) {
	result, err := c.link.Ask(ctx, method, protocol.Encode(request))
	if f, ok := err.(*protocol.Failure); ok { // from a host in another process
		err = &Error{Code: Code(f.Data.Code), Message: f.Message, Plugin: f.Data.Plugin}
	}
	return result, err
}
