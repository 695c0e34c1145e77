package host

import "github.com/plughost/plughost/sdk/plugin"

// Error is a failed call or command. It has a Code, a Message, and the Plugin
// that refused or failed, if one did.
type Error = plugin.Error

// Code classifies an [Error]. It is itself an error, so errors.Is(err, host.Denied)
// asks whether err has that code.
type Code = plugin.Code

// The codes, which are those of the HTTP API.
const (
	Invalid              Code = "invalid"               // bad arguments, manifest, config or settings
	Denied               Code = "denied"                // a plugin refused the call
	NotFound             Code = "not_found"             // no such plugin, tool or version
	Conflict             Code = "conflict"              // the request does not fit the present state
	TooLarge             Code = "too_large"             // a message is over its limit
	ToolError            Code = "tool_error"            // the tool ran, and reported an error
	ConfirmationRequired Code = "confirmation_required" // the tool did not run
	RateLimited          Code = "rate_limited"          // the caller is over its rate
	PluginFault          Code = "plugin_fault"          // a plugin threw or crashed
	Unavailable          Code = "unavailable"           // a plugin is not serving, or the host is closing
	Timeout              Code = "timeout"               // a handler passed its deadline
)
