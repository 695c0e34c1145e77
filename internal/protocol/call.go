// Package protocol is the contract between a host and its plugins: what a
// handler is given, and the JSON-RPC messages that carry a call to another
// process. The host's end of a connection is package wire, and a Go plugin's
// end is package server.
//
// This package and those below it are compiled into every Go plugin, so they
// use only the standard library of the Go version that the SDK states.
package protocol

import (
	"context"
	"embed"
	"encoding/json"
	"strings"
	"time"
)

// Source is the source of this package and those below it, which Go plugins are built against.
// A pattern cannot exclude tests, so these leave out every name that ends in t.go.
//
//go:embed *[^t].go */*[^t].go
var Source embed.FS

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

	// AnyTool runs whichever tool on_load added under the name in HandlerInfo.Event.
	AnyTool = ToolPrefix + "*"
)

// EventOf strips the prefix from a handler's name.
func EventOf(handler string) string {
	return handler[strings.IndexByte(handler, '/')+1:]
}

// Call is what a handler is given beside its input.
type Call struct {
	Info   *HandlerInfo
	Link   Link
	Config *json.RawMessage // may be nil
	// Remote says that the host is another process, which keeps the timeout.
	Remote bool
}

// HandlerInfo is the part of a call that is the same each time its handler runs.
type HandlerInfo struct {
	Plugin       string
	Version      string
	Event        string // the event, tool or lifecycle handler, without a prefix
	DataDir      string
	StateVersion string // for on_load: the version that wrote the state
	Timeout      time.Duration
	Log          func(LogLine)
}

// LogLine is one line of a plugin's log.
type LogLine struct {
	Level   string          `json:"level"` // debug, info, warn or error
	Message string          `json:"message"`
	Fields  json.RawMessage `json:"fields,omitempty"` // an object
}

// Link is one handler's way back into the host, within the task of one call.
type Link interface {
	TaskID() string
	Source() string
	// CallerName names whom the task works for, or is "".
	CallerName() string
	// TraceHeaders returns "traceparent" and "tracestate", as far as the call has them. ctx is the handler's.
	TraceHeaders(ctx context.Context) map[string]string
	// Context returns the task's values that the handler may read, or nil.
	Context() Values
	Set(key string, value json.RawMessage) error
	// Ask makes a request of the host on the handler's behalf.
	Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
	// Chunk passes on one piece of a streamed result. It does not block.
	Chunk(value json.RawMessage)
}

// Values is a snapshot of a task's context.
type Values = map[string]json.RawMessage

// Verdict ends a hook chain without failing it. Like io.EOF, it travels as an
// error. Exactly one field is set.
type Verdict struct {
	Answer json.RawMessage // any JSON value, null included
	Retry  json.RawMessage // an object
}

func (v *Verdict) Error() string {
	if v.Retry != nil {
		return "a retry was requested"
	}
	return "an answer was given"
}

// Loaded is the result of an on_load that added tools.
type Loaded struct {
	Tools json.RawMessage `json:"tools"` // a list like a manifest's
}
