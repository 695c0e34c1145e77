package wire

import (
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/sdk/plugin"
)

// The host and the SDK have one type of error, so a handler can pass one on as it is.
type (
	Error = plugin.Error
	Code  = plugin.Code
)

// The codes, as they appear in the HTTP API and the protocol.
const (
	Invalid              Code = protocol.Invalid
	Denied               Code = protocol.Denied
	TooLarge             Code = protocol.TooLarge
	ToolError            Code = protocol.ToolError
	PluginFault          Code = protocol.PluginFault
	Timeout              Code = protocol.Timeout
	Unauthorized         Code = "unauthorized"
	NotFound             Code = "not_found"
	Conflict             Code = "conflict"
	ConfirmationRequired Code = "confirmation_required"
	RateLimited          Code = "rate_limited"
	Unavailable          Code = "unavailable"
)

// Errorf returns an Error that names no plugin.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ErrGone means that the process had ended before the call was sent. The
// handler never ran, so the call may go to the process that replaces it.
var ErrGone = errors.New("the plugin's process has ended")

// LargeRequest is the size from which a request may be why a process ended.
const LargeRequest = 1 << 20

// Crashed is the fault of a request, of size bytes, whose process ended before it replied.
func Crashed(cause error, size int) *Error {
	if size < LargeRequest {
		return Errorf(PluginFault, "%v", cause)
	}
	return Errorf(PluginFault, "the request has %.1f MB, which may be more than the plugin takes: %v", float64(size)/(1<<20), cause)
}

func tooLarge(what string) *Error { return &Error{Code: TooLarge, Message: protocol.OverLimit(what)} }
func stateTooLarge() *Error       { return &Error{Code: TooLarge, Message: protocol.StateOverLimit()} }

func malformed(why string) *Error {
	return Errorf(PluginFault, "the plugin sent a malformed message: %s", why)
}
