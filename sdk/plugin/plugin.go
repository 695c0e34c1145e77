// Package plugin is the SDK for plugins written in Go.
//
// One Plugin value works both ways: pass it to Serve in a program of its own,
// or register it with a host in the same process.
package plugin

import (
	"context"
	"encoding/json"
)

// Func is a tool or a hook over raw JSON. A hook returns nil to leave the
// payload unchanged. Handlers run concurrently.
type Func func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error)

// Plugin holds the handlers for what a manifest declares. Every field is optional.
type Plugin struct {
	// Tools need no entry in the manifest if they have passed through [Describe].
	Tools map[string]Func
	// Hooks["*"] receives the declared events that have no entry of their own.
	Hooks map[string]Func
	// Models answer chat requests, by model id. They stream with Call.Chunk.
	Models map[string]Func
	Skills map[string]Func
	// CanHandle says, for the skill of that name, whether a task is one for it.
	CanHandle map[string]Func
	Slots     map[string]Func
	// OnLoad receives what the last OnUnload returned, or nil. It runs again in the
	// same process, after OnUnload, if the next version fails to load.
	OnLoad func(ctx context.Context, c Call, state json.RawMessage) error
	// OnReload sees a new config in c, and returns an error to refuse it.
	// Without it, a config change restarts the plugin.
	OnReload func(ctx context.Context, c Call) error
	// OnUnload returns the state for the next version.
	OnUnload func(ctx context.Context, c Call) (state any, err error)
}
