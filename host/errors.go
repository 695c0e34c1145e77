package host

import (
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/sdk/plugin"
)

// Error is a failed call or command. It has a Code, a Message, and the Plugin
// that refused or failed, if one did.
type Error = plugin.Error

// Code classifies an [Error]. It is itself an error, so errors.Is(err, host.Denied)
// asks whether err has that code.
type Code = plugin.Code

// The codes, which are those of the HTTP API.
const (
	Invalid              = wire.Invalid              // bad arguments, manifest, config or settings
	Denied               = wire.Denied               // a plugin refused the call
	NotFound             = wire.NotFound             // no such plugin, tool or version
	Conflict             = wire.Conflict             // the request does not fit the present state
	TooLarge             = wire.TooLarge             // a message is over its limit
	ToolError            = wire.ToolError            // the tool ran, and reported an error
	ConfirmationRequired = wire.ConfirmationRequired // the tool did not run
	PluginFault          = wire.PluginFault          // a plugin threw or crashed
	Unavailable          = wire.Unavailable          // a plugin is not serving, or the host is closing
	Timeout              = wire.Timeout              // a handler passed its deadline
)
