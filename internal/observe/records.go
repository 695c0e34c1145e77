package observe

import (
	"encoding/json"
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
	ID string // the call_id that hooks saw
	// Source is that of the caller's door, or "plugin:NAME".
	Source string
	Kind   string // "tool", "skill", "prompt", "resource", "model" and so on
	// Name is "plugin/name" in the last attempt. One that was not found is as the caller gave it.
	Name string
	// Called is the name in the first attempt, if a retry named another.
	Called string
	// Version is that of the plugin in Name, if the name was found.
	Version string
	// Plugin is who ran, answered, refused or failed, if a plugin did.
	Plugin string

	// Args and Result are not redacted, and may be large. Args is nil if they could not be read.
	Args, Result json.RawMessage
	Err          error
	Outcome      string // "ok", "canceled" or the code of Err
	Stage        string // where it failed: "lookup", "arguments", "confirmation", "run" or an event

	Began    time.Time
	Duration time.Duration // hooks, waits and confirmation included
	Attempts int
	// Runs has one for each attempt that reached the handler.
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
