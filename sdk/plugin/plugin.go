// Package plugin is the SDK for plugins written in Go.
//
// One Plugin value works both ways: pass it to Serve in a program of its own,
// or register it with a host in the same process.
package plugin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/internal/wire"
)

// Func is a tool or a hook over raw JSON. A hook returns nil to leave the
// payload unchanged. Handlers run concurrently.
type Func = wire.Func

// Call is what a handler knows of its plugin and its caller. Its methods are
// Decode, Config, Log, DataDir, StateVersion, TaskID, Event, Source, Get, Set,
// CallTool, CallSkill, Emit, Plugins, SharedConfig, AddTool and Chunk.
type Call = wire.Call

// Error is a failed call, with its code and the plugin it came from.
type Error = wire.Error

// Outcome is what an event's hooks made of it.
type Outcome = wire.Outcome

// Info describes one of the host's plugins.
type Info = wire.PluginInfo

// Tool describes a tool for Call.AddTool, as an entry of "tools" does in a manifest.
type Tool = wire.Tool

// Plugin holds the handlers for what a manifest declares. Every field is optional.
type Plugin struct {
	Tools map[string]Func
	// Hooks["*"] receives the declared events that have no entry of their own.
	Hooks map[string]Func
	// Models answer chat requests, by model id. They stream with Call.Chunk.
	Models map[string]Func
	Skills map[string]Func
	// CanHandle says, for the skill of that name, whether a task is one for it.
	CanHandle map[string]Func
	Slots     map[string]Func
	// OnLoad receives what the last OnUnload returned, or nil.
	OnLoad func(ctx context.Context, c Call, state json.RawMessage) error
	// OnReload sees a new config in c, and returns an error to refuse it.
	// Without it, a config change restarts the plugin.
	OnReload func(ctx context.Context, c Call) error
	// OnUnload returns the state for the next version.
	OnUnload func(ctx context.Context, c Call) (state any, err error)
}

// Typed makes a Func of a function over Go values. A nil result leaves a
// hook's payload unchanged, and is null from a tool. Any other result of a
// hook is the new payload, so Out needs every argument that should stay.
//
// Input is read by [Call.Decode]. An argument has one name: its field's json
// tag, or else what the schema calls it, or else the field's own in lower camel
// case. The same name in another case is refused.
func Typed[In, Out any](f func(context.Context, Call, In) (*Out, error)) Func {
	return wire.Typed(f)
}

// Deny returns the error with which a handler refuses a call. A denial is final.
func Deny(format string, args ...any) error {
	return wire.Errorf(wire.Denied, format, args...)
}

// ToolError returns the error with which a tool says that it could not do
// what was asked. It is an answer, and no fault of the plugin.
func ToolError(format string, args ...any) error {
	return wire.Errorf(wire.ToolError, format, args...)
}

// Answer returns the error with which a hook ends its chain, and puts value
// in place of the default action.
func Answer(value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	return &wire.Verdict{Answer: encoded}
}

// Retry returns the error with which a hook asks for another attempt. An empty
// tool keeps the tool, and nil args keep the arguments.
func Retry(tool string, args any) error {
	encoded, err := wire.Optional(args)
	if err == nil {
		encoded, err = json.Marshal(wire.ToolRequest{Tool: tool, Args: encoded})
	}
	if err != nil {
		return fmt.Errorf("encode the retry: %w", err)
	}
	return &wire.Verdict{Retry: encoded}
}
