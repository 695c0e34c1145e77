// Package canary counts how a candidate and the old version fare on live calls, and judges
// the counts. It reads no clock and no file. docs/canary-rule.md has the rule and its figures.
package canary

import (
	"sync"
	"time"
)

// Outcome is how a run ended.
type Outcome int

const (
	OK    Outcome = iota
	Error         // a tool error, unavailable, invalid arguments or an unknown tool
	Fault
)

// Run is one run of a handler, in one of the two versions.
type Run struct {
	// Handler is such as "tool/total" or "hook/pre_tool_call". Reasons quote it,
	// so it must be one that a version has, and not whatever a caller asked for.
	Handler  string
	New      bool
	Outcome  Outcome
	Duration time.Duration // 0 if it was not measured
	Running  int64         // the calls that were in its version as it began, itself included
	Cohort   uint64        // the same for all calls of one session or task
}

// A Tally counts one host's runs at one share. The zero value is ready, and safe for concurrent use.
type Tally struct {
	mu     sync.Mutex
	counts Counts
}

// Add counts a run.
func (t *Tally) Add(run Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h := t.counts.handler(run.Handler); run.New {
		h.New.add(run)
	} else {
		h.Old.add(run)
	}
}

// Counts returns a copy of what has been counted.
func (t *Tally) Counts() Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Merge(t.counts)
}
