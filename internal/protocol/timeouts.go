package protocol

import (
	"fmt"
	"time"
)

// Grace is how long after its deadline a handler may still run before it
// counts as stuck.
const Grace = 5 * time.Second

// Limit is how long a call may take. A handler without a timeout has, in effect, none.
func (h *HandlerInfo) Limit() time.Duration {
	if h.Timeout <= 0 {
		return 100 * 365 * 24 * time.Hour
	}
	return h.Timeout
}

// The reasons for which a timeout is not the handler's fault.
const (
	WaitedForRequest = "it was waiting for a call of its own"
	WaitedInQueue    = "the plugin was busy with earlier calls"
)

// TimedOut returns the fields of the error for a call that passed its deadline.
// With a reason the error names its plugin, so the host counts no fault.
func (h *HandlerInfo) TimedOut(reason string) (message, plugin string) {
	message = fmt.Sprintf("%s did not finish within %v", h.Event, h.Timeout)
	if reason == "" {
		return message, ""
	}
	return message + ": " + reason, h.Plugin
}

// Abandoned is returned when the caller stopped waiting, but the handler still
// runs. A drain waits for the handler until Wait returns.
type Abandoned struct {
	Err error // a timeout, or the error of the caller's context
	// Wait blocks until the handler has ended or counts as stuck, and reports
	// whether it ended. Call it exactly once.
	Wait func() (ended bool)
}

func (a *Abandoned) Error() string { return a.Err.Error() }
func (a *Abandoned) Unwrap() error { return a.Err }
