package observe

import (
	"time"

	"github.com/plughost/plughost/inspect"
)

// A Run is one run of one handler.
type Run struct {
	Plugin, Version string
	Handler         string // such as "tool/search" or "hook/pre_tool_call"
	Duration        time.Duration
	Err             error
	Fault           bool // Err is the handler's own exception, timeout or crash
}

// A Call is a call of a tool or an offer that has ended, however it ended.
type Call struct {
	// Runs are those of what was called: none if it was refused, and one for each attempt.
	Runs []Run
}

// A Transition is a version of a plugin entering a state.
type Transition struct {
	Plugin, Version string
	State           inspect.State
	Reason          string
	// Outcome is set if the transition ends a change of code or config.
	Outcome Outcome
	// Drain is set if it ends a drain, and says how long that took.
	Drain *time.Duration
}

// Outcome is what became of a change.
type Outcome string

// The outcomes.
const (
	Replaced     Outcome = "replaced"
	Reconfigured Outcome = "reconfigured"
	RolledBack   Outcome = "rolled_back"
	Refused      Outcome = "refused"
)

// Milliseconds is a duration as JSON shows it, to the microsecond.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
