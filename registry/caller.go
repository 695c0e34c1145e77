package registry

import (
	"context"
	"encoding/json"
)

// sourceHost is the source of notices and of calls to lifecycle handlers.
const sourceHost = "host"

// Caller is what a door knows of who calls. It holds for the whole task, and so
// for the calls that plugins make on its behalf.
type Caller struct {
	// Source names the door, as plugins see it.
	Source string
	// Trace has the task keep a [Task.Trace].
	Trace bool
	// Confirm is asked before a risky tool runs anywhere in the task. If it is
	// nil, such a call fails.
	Confirm func(context.Context, Confirmation) (bool, error)
	// Progress receives the chunks of the tools that the caller itself calls. It must not block.
	Progress func(chunk json.RawMessage)
	// Allow, if set, says which tools, skills, prompts and resources the caller
	// itself may call, by the name that hooks see.
	Allow func(name string) bool
}

// Confirmation asks whether a risky tool may run with exactly these arguments.
type Confirmation struct {
	Tool string // "plugin/tool"
	Risk string
	// Args are as the hooks left them, secrets included.
	Args json.RawMessage
	// Redact removes the secrets from Args, so that they can be shown.
	Redact func(args json.RawMessage) json.RawMessage
	// Source is the caller's, or "plugin:NAME" if a plugin makes the call.
	Source string
	// RedirectedBy names the plugin whose retry chose this tool in place of the one that was called.
	RedirectedBy string
}
