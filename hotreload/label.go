package hotreload

import (
	"errors"
	"fmt"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

const changeRefused = "a change was refused"

// A label is the state that a plugin was last journalled in.
type label struct {
	state   inspect.State
	reason  string
	refusal string // the last one that was journalled
}

// transition returns one of the version that stands for the plugin.
func transition(e *entry, state inspect.State, reason string) observe.Transition {
	t := observe.Transition{Plugin: e.name, State: state, Reason: reason}
	if m := e.manifest(); m != nil {
		t.Version = m.Version.String()
	}
	return t
}

// enterLocked is the one place where a plugin's state changes.
func (r *Reconciler) enterLocked(e *entry, t observe.Transition) {
	e.label.state, e.label.reason = t.State, t.Reason
	t.Routine = r.isRoutineLocked(e, t)
	r.journalLocked(t)
}

// journalLocked gives a transition to the observer when the status is next published.
func (r *Reconciler) journalLocked(t observe.Transition) { r.transitions = append(r.transitions, t) }

// relabelLocked derives the state from the facts, unless the registry is
// replacing or stopping the plugin, and reports its states.
func (r *Reconciler) relabelLocked(e *entry) {
	if e.move != nil && e.move.switching || e.stopping() || !e.listed() && (e.label.state == "" || e.label.state == inspect.Stopped) {
		return
	}
	if e.decision.Blocked != nil {
		e.decision.Blocked = depgraph.ExplainMissing(e.decision.Blocked, r.whyMissingLocked)
	}
	state, reason := r.stateLocked(e)
	refusal := ""
	if err := e.refusal(); err != nil && e.target != nil {
		refusal = err.Error()
	}
	enter := func(reason string, outcome observe.Outcome) {
		t := transition(e, state, reason)
		if t.Outcome = outcome; state != inspect.Degraded {
			t.By = e.by
		}
		r.enterLocked(e, t)
	}
	switch {
	case refusal != "" && refusal != e.label.refusal:
		enter(changeRefused+": "+refusal, observe.Refused)
		e.label.reason = changeRefused
	case state != e.label.state, e.target == nil && e.running() == nil && reason != e.label.reason:
		enter(reason, "")
	case refusal == "" && e.label.reason == changeRefused && !e.unsettled():
		enter("the refused change was taken back", "")
	case refusal == "" && state == inspect.Idle && reason != e.label.reason:
		enter(reason, "")
	}
	e.label.refusal = refusal
}

func (r *Reconciler) stateLocked(e *entry) (inspect.State, string) {
	switch {
	case e.running() != nil && e.running().version.Evidence.Degraded():
		return inspect.Degraded, fmt.Sprintf("three faults in a row; the last: %v", e.running().version.Evidence.LastFault())
	case e.running() != nil && e.label.state == inspect.Degraded:
		return inspect.Active, "a call succeeded"
	case e.running() != nil:
		return inspect.Active, "it serves on"
	case e.syntaxError() != nil:
		return inspect.Idle, "its code will not start: " + e.syntaxError().Error()
	case e.decision.Idle:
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
	if !e.decision.Idle || e.claim == nil || e.target == nil || e.target.digest != e.claim.Digest {
		return nil
	}
	return e.claim.SyntaxError
}

func (r *Reconciler) whyMissingLocked(name string) string {
	e := r.entries[name]
	if e == nil || !e.present() {
		if r.replica != nil && len(r.replica.Agreed()) > 0 || r.InFleet() {
			return "missing: it is not deployed, and no plugin directory has it"
		}
		return "missing: no plugin directory has it"
	}
	if by := r.disabledByLocked(e); by != "" {
		return "disabled by " + by
	}
	state, _ := r.whyStoppedLocked(e)
	return fmt.Sprintf("%s (`plughost show %s` says why)", state, name)
}

func (r *Reconciler) whyStoppedLocked(e *entry) (inspect.State, string) {
	_, forbidden := errors.AsType[notPermitted](e.desiredErr)
	switch by := r.disabledByLocked(e); {
	case !e.present():
		return inspect.Stopped, "it was removed"
	case by != "":
		return inspect.Disabled, "it is disabled by " + by
	case r.closing && (e.alive() || e.label.state != inspect.Failed && e.label.state != inspect.Blocked):
		return inspect.Stopped, "the host is shutting down"
	case r.closing:
		return e.label.state, e.label.reason
	case e.target != nil:
		return inspect.Starting, "it starts again once a plugin that it needed has been unloaded"
	case e.decision.Blocked != nil:
		return inspect.Blocked, e.decision.Blocked.Error()
	case forbidden:
		return inspect.Blocked, e.desiredErr.Error()
	case e.signInNeeded() != nil:
		return inspect.Blocked, e.signInNeeded().Error()
	}
	return inspect.Failed, fmt.Sprint(e.refusal())
}
