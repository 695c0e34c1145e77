// Package wire is the host's side of a call to a plugin: the types and errors
// that the host's parts share, and Conn, the connection to a plugin's process.
//
// What plugins need too is defined below it, in the Go SDK and in package
// protocol. It is named again here, so that the host's parts import one package.
package wire

import (
	"context"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/sdk/plugin"
)

// A call, and how it can end.
type (
	Func        = protocol.Func
	Call        = protocol.Call
	HandlerInfo = protocol.HandlerInfo
	Link        = protocol.Link
	LogLine     = protocol.LogLine
	Hello       = protocol.Hello
	HelloResult = protocol.HelloResult
	Loaded      = protocol.Loaded
	Verdict     = protocol.Verdict
	Abandoned   = protocol.Abandoned
	Outcome     = plugin.Outcome
)

// Handler names, and limits.
const (
	OnLoad          = protocol.OnLoad
	OnReload        = protocol.OnReload
	OnUnload        = protocol.OnUnload
	ToolPrefix      = protocol.ToolPrefix
	HookPrefix      = protocol.HookPrefix
	ModelPrefix     = protocol.ModelPrefix
	CanHandlePrefix = protocol.CanHandlePrefix
	AnyTool         = protocol.AnyTool

	MaxMessage = protocol.MaxMessage
	Grace      = protocol.Grace
)

// The requests that a plugin can make through Link.Ask.
const (
	AskCallTool     = protocol.AskCallTool
	AskEmit         = protocol.AskEmit
	AskPlugins      = protocol.AskPlugins
	AskSharedConfig = protocol.AskSharedConfig
)

// Their parameters.
type (
	ToolRequest         = protocol.ToolRequest
	EmitRequest         = protocol.EmitRequest
	SharedConfigRequest = protocol.SharedConfigRequest
)

// What `plughost mcp` and the host agree on.
const (
	// PipeProtocol, as an Upgrade of /mcp, turns a connection into the stdio transport of MCP.
	PipeProtocol = "plughost-mcp"
	// RelayHeader has the random name of one run of the command, by which a canary keeps its client on one version.
	RelayHeader = "Plughost-Relay"
	// PipeClosing is the notification that further requests should wait for the next host.
	PipeClosing = "plughost/closing"
	// PipeTurnedAway is the error code of a request that came too late, and so did not run.
	PipeTurnedAway = -32010
)

// PauseTimeouts stops the timeout of the handler that made the request which
// ctx belongs to, and those of its callers, until resume. Call resume once.
func PauseTimeouts(ctx context.Context) (resume func()) { return protocol.PausesOf(ctx).Pause() }
