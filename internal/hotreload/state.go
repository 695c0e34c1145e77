package hotreload

import (
	"errors"
	"fmt"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/observe"
)

const changeRefused = "a change was refused"

// A label is the state that a plugin was last journalled in.
type label struct {
	state   inspect.State
	reason  string
	refusal string // the last one that was journalled
}

// enter journals a transition of the version that stands for the plugin.
func (r *Reconciler) enter(e *entry, m *manifest.Manifest, state inspect.State, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enterLocked(e, m, state, reason)
}

func (r *Reconciler) enterLocked(e *entry, m *manifest.Manifest, state inspect.State, reason string) {
	e.label.state, e.label.reason = state, reason
	r.journal(e.name, m, state, reason)
}

func (r *Reconciler) journal(name string, m *manifest.Manifest, state inspect.State, reason string) {
	t := observe.Transition{Plugin: name, State: state, Reason: reason}
	if m != nil {
		t.Version = m.Version.String()
	}
	if e := r.entries[name]; e != nil {
		t.Drain, t.Outcome, e.outcome = e.drained.Swap(nil), e.outcome, ""
	}
	r.observer.Transition(t)
	r.observer.Flush()
}

// relabelLocked derives the state from the facts, unless a step or a stop is
// journalling its own progress.
func (r *Reconciler) relabelLocked(e *entry) {
	if e.move != nil && e.move.switching || e.stopping() || !e.listed() && (e.label.state == "" || e.label.state == inspect.Stopped) {
		return
	}
	r.explainMissingLocked(e.verdict.Blocked)
	state, reason := r.stateLocked(e)
	refusal := ""
	if err := e.refusal(); err != nil && e.target != nil {
		refusal = err.Error()
	}
	switch {
	case refusal != "" && refusal != e.label.refusal:
		e.outcome = observe.Refused
		e.label.state, e.label.reason = state, changeRefused
		r.journal(e.name, e.manifest(), state, e.label.reason+": "+refusal)
	case state != e.label.state, e.target == nil && e.running == nil && reason != e.label.reason:
		r.enterLocked(e, e.manifest(), state, reason)
	case refusal == "" && e.label.reason == changeRefused && !e.unsettled():
		r.enterLocked(e, e.manifest(), state, "the refused change was taken back")
	case refusal == "" && state == inspect.Idle && reason != e.label.reason:
		r.enterLocked(e, e.manifest(), state, reason)
	}
	e.label.refusal = refusal
}

func (r *Reconciler) stateLocked(e *entry) (inspect.State, string) {
	switch {
	case e.running != nil && e.running.unit.Evidence.Degraded():
		return inspect.Degraded, fmt.Sprintf("three faults in a row; the last: %v", e.running.unit.Evidence.LastFault())
	case e.running != nil && e.label.state == inspect.Degraded:
		return inspect.Active, "a call succeeded"
	case e.running != nil:
		return inspect.Active, "it serves on"
	case e.syntaxError() != nil:
		return inspect.Idle, "its code will not start: " + e.syntaxError().Error()
	case e.verdict.Idle:
		return inspect.Idle, "it starts on its first call"
	case e.target == nil:
		return r.whyStoppedLocked(e)
	case e.crashes > 0:
		return inspect.Starting, "it is restarted after a crash"
	case e.move == nil:
		return inspect.Starting, "it waits for its turn in the load order"
	}
	return inspect.Starting, e.move.reason
}

// syntaxError is what the first call of an idle plugin would find in its folder, or nil.
func (e *entry) syntaxError() error {
	if !e.verdict.Idle || e.claim == nil || e.target == nil || e.target.digest != e.claim.Digest {
		return nil
	}
	return e.claim.SyntaxError
}

// explainMissingLocked adds to the planner's objection why the dependency is missing.
func (r *Reconciler) explainMissingLocked(objection error) {
	missing, ok := errors.AsType[*depgraph.MissingError](objection)
	if !ok {
		return
	}
	switch e := r.entries[missing.Need.Name]; {
	case e == nil || !e.present():
		missing.State = "missing: no plugin directory has it"
	case r.disabledByLocked(e) != "":
		missing.State = "disabled by " + r.disabledByLocked(e)
	default:
		state, _ := r.whyStoppedLocked(e)
		missing.State = fmt.Sprintf("%s (`plughost show %s` says why)", state, e.name)
	}
}

// whyStoppedLocked explains a plugin that has nothing to run.
func (r *Reconciler) whyStoppedLocked(e *entry) (inspect.State, string) {
	_, forbidden := errors.AsType[notPermitted](e.offerErr)
	switch by := r.disabledByLocked(e); {
	case !e.present():
		return inspect.Stopped, "it was removed"
	case by != "":
		return inspect.Disabled, "it is disabled by " + by
	case r.closing && (e.alive() || e.label.state != inspect.Failed && e.label.state != inspect.Blocked):
		return inspect.Stopped, "the host is shutting down"
	case r.closing:
		return e.label.state, e.label.reason
	case e.verdict.Blocked != nil:
		return inspect.Blocked, e.verdict.Blocked.Error()
	case forbidden:
		return inspect.Blocked, e.offerErr.Error()
	}
	return inspect.Failed, fmt.Sprint(e.refusal())
}
