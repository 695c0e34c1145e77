package hotreload

import (
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// State is where a plugin is in its life.
type State string

// The states. A hand-over passes through Stopping, Draining, Unloading and
// Reloading, in that order.
const (
	Idle      State = "idle" // it is lazy, and has not been called
	Starting  State = "starting"
	Active    State = "active"
	Stopping  State = "stopping"
	Draining  State = "draining"
	Unloading State = "unloading"
	Reloading State = "reloading"
	Stopped   State = "stopped"
	Degraded  State = "degraded" // its last three calls were faults
	Blocked   State = "blocked"  // it waits for a dependency or a grant
	Failed    State = "failed"
	Disabled  State = "disabled"
)

// A label is the state that a plugin was last journalled in.
type label struct {
	state   State
	reason  string
	refusal string // the last one that was journalled
}

// enter journals a transition of the version that stands for the plugin.
func (r *Reconciler) enter(e *entry, m *manifest.Manifest, state State, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enterLocked(e, m, state, reason)
}

func (r *Reconciler) enterLocked(e *entry, m *manifest.Manifest, state State, reason string) {
	e.label.state, e.label.reason = state, reason
	r.journal(e.name, m, state, reason)
}

func (r *Reconciler) journal(name string, m *manifest.Manifest, state State, reason string) {
	level := zerolog.InfoLevel
	switch state {
	case Idle, Stopping, Draining, Unloading:
		level = zerolog.DebugLevel
	case Degraded, Blocked:
		level = zerolog.WarnLevel
	case Failed:
		level = zerolog.ErrorLevel
	}
	r.record(level, name, m, state, reason)
}

func (r *Reconciler) record(level zerolog.Level, name string, m *manifest.Manifest, state State, reason string) {
	entry := registry.JournalEntry{Plugin: name, State: string(state), Reason: reason}
	if m != nil {
		entry.Version = m.Version.String()
	}
	r.registry.Record(level, entry)
}

// relabelLocked derives the state from the facts, unless a step or a stop is
// journalling its own progress.
func (r *Reconciler) relabelLocked(e *entry) {
	if e.move != nil && e.move.switching || e.stopping() || !e.present() && !e.alive() {
		return
	}
	state, reason := r.stateLocked(e)
	refusal := ""
	if err := e.refusal(); err != nil && e.target != nil {
		refusal = err.Error()
	}
	switch {
	case refusal != "" && refusal != e.label.refusal:
		e.tally.count(outcomeRefused)
		e.label.state, e.label.reason = state, "a change was refused"
		r.record(zerolog.WarnLevel, e.name, e.manifest(), state, e.label.reason+": "+refusal)
	case state != e.label.state, e.target == nil && e.running == nil && reason != e.label.reason:
		r.enterLocked(e, e.manifest(), state, reason)
	}
	e.label.refusal = refusal
}

func (r *Reconciler) stateLocked(e *entry) (State, string) {
	switch {
	case e.running != nil && e.running.unit.Health().Degraded:
		return Degraded, fmt.Sprintf("three faults in a row; the last: %v", e.running.unit.LastFault())
	case e.running != nil && e.label.state == Degraded:
		return Active, "a call succeeded"
	case e.running != nil:
		return Active, "it serves on"
	case e.verdict.Idle:
		return Idle, "it starts on its first call"
	case e.target == nil:
		return r.whyStoppedLocked(e)
	case e.crashes > 0:
		return Starting, "it is restarted after a crash"
	case e.move == nil:
		return Starting, "it waits for its turn in the load order"
	}
	return Starting, e.move.reason
}

// whyStoppedLocked explains a plugin that has nothing to run.
func (r *Reconciler) whyStoppedLocked(e *entry) (State, string) {
	_, forbidden := errors.AsType[notPermitted](e.offerErr)
	switch by := r.disabledByLocked(e); {
	case !e.present():
		return Stopped, "it was removed"
	case by != "":
		return Disabled, "it is disabled by " + by
	case r.closing && (e.alive() || e.label.state != Failed && e.label.state != Blocked):
		return Stopped, "the host is shutting down"
	case r.closing:
		return e.label.state, e.label.reason
	case e.verdict.Blocked != nil:
		return Blocked, e.verdict.Blocked.Error()
	case forbidden:
		return Blocked, e.offerErr.Error()
	}
	return Failed, fmt.Sprint(e.refusal())
}
