// Package wire holds what the host and the Go SDK share: the shape of a call,
// its errors, and the JSON-RPC connection that carries both between processes.
//
// It is compiled into every Go plugin, so it uses only the standard library.
package wire

import (
	"context"
	"encoding/json"
	"time"
)

// Func is the one kind of handler. Tools, hooks and lifecycle handlers all
// have this shape, whether they run in this process or in a child.
type Func func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error)

// Handler names. They key an instance's functions and are the protocol's methods.
const (
	OnLoad   = "on_load"
	OnReload = "on_reload"
	OnUnload = "on_unload"

	ToolPrefix      = "tool/"
	HookPrefix      = "hook/"
	ModelPrefix     = "model/"
	SkillPrefix     = "skill/"
	SlotPrefix      = "slot/"
	CanHandlePrefix = "can_handle/" // optional, for the skill of that name

	// AnyTool runs whichever tool on_load added under the name in Site.Event.
	AnyTool = ToolPrefix + "*"
)

// Site is the part of a call that is the same each time its handler runs.
type Site struct {
	Plugin       string
	Version      string
	Event        string // the event, tool or lifecycle handler, without a prefix
	DataDir      string
	StateVersion string // for on_load: the version that wrote the state
	Timeout      time.Duration
	Log          func(LogLine)
	Owner        any // lets the Link find its own record of this handler

	parameters *parameters // set for a tool or skill that is written in Go
}

// LogLine is one line of a plugin's log.
type LogLine struct {
	Level   string          `json:"level"` // debug, info, warn or error
	Message string          `json:"message"`
	Fields  json.RawMessage `json:"fields,omitempty"` // an object
}

// Link is a call's task and its way back into the host.
type Link interface {
	TaskID() string
	Source() string
	// Context returns the task's values that from may read, or nil.
	Context(from *Site) map[string]json.RawMessage
	Set(from *Site, key string, value json.RawMessage) error
	// Ask makes a request of the host on behalf of from.
	Ask(ctx context.Context, from *Site, method string, params json.RawMessage) (json.RawMessage, error)
	// Chunk passes on one piece of a streamed result. It does not block.
	Chunk(value json.RawMessage)
}

// Call is what a handler knows of its plugin and its caller.
type Call struct {
	// With four words, all the arguments of a Func fit in registers.
	site   *Site
	link   Link
	config *json.RawMessage
}

// NewCall makes the Call that a handler receives.
func NewCall(site *Site, link Link, config *json.RawMessage) Call {
	return Call{site: site, link: link, config: config}
}

// Parts takes a Call apart. It is no method, because Call's methods are public
// through the SDK.
func Parts(c Call) (site *Site, link Link, config *json.RawMessage) {
	return c.site, c.link, c.config
}
