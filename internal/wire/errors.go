package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Code classifies an Error. A Code is itself an error, so that
// errors.Is(err, Denied) asks whether err has that code.
type Code string

func (c Code) Error() string { return string(c) }

// The codes, as they appear in the HTTP API and the protocol.
const (
	Invalid              Code = "invalid"
	Unauthorized         Code = "unauthorized"
	Denied               Code = "denied"
	NotFound             Code = "not_found"
	Conflict             Code = "conflict"
	TooLarge             Code = "too_large"
	ToolError            Code = "tool_error"
	ConfirmationRequired Code = "confirmation_required"
	PluginFault          Code = "plugin_fault"
	Unavailable          Code = "unavailable"
	Timeout              Code = "timeout"
)

// Error is a failed call.
//
// A handler leaves Plugin empty, and the host fills it in. So an error that
// comes back from a handler with Plugin set was only passed on, and is not
// held against that handler.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Plugin  string `json:"plugin,omitempty"`
	// RetryAfter is how long a service asked to be left alone, or 0.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is e's Code.
func (e *Error) Is(target error) bool { return target == error(e.Code) }

// Errorf returns an Error that names no plugin.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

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

// Grace is how long after its deadline a handler may still run before it
// counts as stuck.
const Grace = 5 * time.Second

// Abandoned is returned when the caller stopped waiting, but the handler still
// runs. It keeps its place in the drain count until Wait returns.
type Abandoned struct {
	Err error // a Timeout, or the error of the caller's context
	// Wait blocks until the handler has ended or counts as stuck, and reports
	// whether it ended. Call it exactly once.
	Wait func() (ended bool)
}

func (a *Abandoned) Error() string { return a.Err.Error() }
func (a *Abandoned) Unwrap() error { return a.Err }
