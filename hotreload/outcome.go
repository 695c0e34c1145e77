package hotreload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// commit is called by Replace once the new versions are loaded. A newer edit comes
// too late to stop it, but a rollback that has called off the upgrade does not.
func (s *step) commit(swap func()) error {
	s.mu.Lock()
	defer s.mu.Unlock() // calls wait until it returns, so it leaves the log to the next pass
	if slices.ContainsFunc(s.moves, func(m *move) bool { return m.cancelled }) {
		return context.Canceled
	}
	swap()
	now := time.Now()
	for _, m := range s.moves {
		e := m.entry
		if m.from != nil {
			e.earlier = m.from.version.Evidence
		}
		if m.to.sameCode(e.lastGood) {
			m.next.version.Evidence.Inherit(e.earlier)
		}
		m.next.since, m.next.isCandidate, e.demanded = now, false, true
		if m.promotes == nil {
			e.instances = append(e.instances, m.next)
		}
		m.settleLocked(now)
		if m.from != nil {
			m.leaveOldLocked()
		}
		s.retryDependentsLocked(e.name)
	}
	s.publishLocked(s.entriesOfMoves)
	return nil
}

func (m *move) leaveOldLocked() {
	if crash := m.from.version.Health().Crash; crash != nil {
		m.step.countCrashLocked(m.entry, crash)
		m.journalCrashLocked(m.old, crash)
	}
	if m.from.retiring, m.from.by = !m.step.paused, m.by; m.from.retiring {
		m.from.enterLocked(observe.Transition{State: inspect.Stopping})
	}
}

// journalCrashLocked tells of a crash that leaves the plugin's state as it is.
func (m *move) journalCrashLocked(crashed *release, cause error) {
	t := transition(m.entry, m.entry.label.state, cause.Error())
	t.Version, t.Outcome = crashed.Version.String(), observe.Crashed
	m.step.journalLocked(t)
}

// settleLocked brings an entry up to date with the release that now runs.
func (m *move) settleLocked(now time.Time) {
	e, r := m.entry, m.step.Reconciler
	if m.to != e.lastGood || m.request != nil {
		e.crashes, e.retryAt = 0, time.Time{}
	}
	m.unsaved = m.amend(&e.record, now) || m.switching
	m.ahead, m.switching, m.progress, m.to.failure = false, false, "", nil
	e.lastGood, e.pastError, e.decision.Refused = m.to, nil, nil
	if m.next != nil && m.step.paused && m.from != nil {
		e.pastError = m.from.stateErr
	}
	if m.request.automatic() {
		e.pastError = errors.Join(m.request.cause, e.pastError)
	}

	e.setAside = cmp.Or(m.setAside, e.setAside)
	m.noteDeployment(now)
	if m.newCode && e.isOnTrial() {
		e.probationUntil = now.Add(r.settings.Probation)
	} else if m.newCode || m.request.restores() {
		e.probationUntil = time.Time{}
	}
	if m.to.code != nil || e.current().Proven {
		e.provenAt = time.Time{}
	} else if m.next != nil {
		e.provenAt = now.Add(r.settings.Probation)
	}
	e.noteStored(m.to)
	r.chooseLocked(e)
	t := transition(e, inspect.Active, m.reason)
	t.Outcome, t.By = m.outcome(), m.by
	r.enterLocked(e, t)
	wakeup.Signal(r.passDue)
}

func (m *move) noteDeployment(now time.Time) {
	e := m.entry
	if m.newCode && !m.continues {
		e.deployedConfig = m.to.configText
	}
	switch {
	case m.upgrade && m.claim != nil:
		e.deployment.serve(m.burst, m.claim.Files, m.continues, now)
	case e.claim != nil && (m.request.restores() || e.deployment.files == nil):
		e.deployment.end(e.claim.Files)
	}
}

// outcome names a committed move. A start of the code that served last has no name.
func (m *move) outcome() observe.Outcome {
	switch {
	case m.request.restores():
		return observe.RolledBack
	case m.next == nil:
		return observe.Reconfigured
	case m.from != nil || m.upgrade:
		return observe.Replaced
	}
	return ""
}

// retryDependentsLocked tries again what may have failed for want of a plugin.
func (r *Reconciler) retryDependentsLocked(name string) {
	for _, e := range r.entries {
		if e.desired != nil && e.desired.failure != nil && e.move == nil &&
			slices.ContainsFunc(e.desired.Needs, func(need depgraph.Need) bool { return need.Name == name }) {
			e.clearFailure()
		}
	}
}

// finish saves what a step has changed, answers its requests, and lets the next step begin.
func (s *step) finish(err error) {
	superseded := s.handlerCtx.Err() != nil || errors.Is(err, context.Canceled) && s.wanted.Err() != nil
	s.abort()
	s.mu.Lock()
	defer s.unlock()
	failures := map[*move]error{}
	for _, m := range s.moves {
		if err != nil {
			if !superseded {
				failures[m] = m.failureIn(err)
			}
			m.abandonLocked(failures[m])
		}
	}
	for _, m := range s.moves {
		if m.unsaved {
			s.saveOrLogLocked(m.entry)
		}
	}
	for _, unhold := range s.holds {
		unhold()
	}
	wakeup.Signal(s.sweepDue)
	for _, m := range s.moves {
		switch m.entry.move = nil; {
		case m.request == nil, m.request.standing:
		case err == nil || failures[m] != nil:
			s.answerLocked(m.entry, m.request, failures[m])
		case m.entry.request != m.request:
			s.answerLocked(m.entry, m.request, errOvertaken)
		} // any other request is tried again
	}
	s.passLocked()
}

// failureIn returns the step's error if this move is to blame for it, or else nil.
func (m *move) failureIn(err error) error {
	switch failure, ok := errors.AsType[*registry.ChangeError](err); {
	case !ok || failure.Plugin != m.entry.name:
		return nil
	case failure.NoState && m.to.code != nil:
		return fmt.Errorf(`%w (with "reload": "overlap" in its manifest, a new version goes ahead with the last saved state)`, failure.Err)
	case failure.NoState:
		return fmt.Errorf("%w (--force goes ahead with the last saved state)", failure.Err)
	case failure.Beside:
		return m.withRemedy(failure.Err, ", or use --force this once")
	default:
		return failure.Err
	}
}

// abandonLocked notes that a move did not happen. Failure is nil unless it is to blame.
func (m *move) abandonLocked(failure error) {
	e := m.entry
	m.unsaved = m.ahead || m.switching || e.record.Pending != ""
	m.ahead, e.record.Pending = false, ""
	if m.from != nil {
		m.from.stateErr = nil
	}
	switch running := e.running(); {
	case failure == nil || m.cancelled:
	case m.step.retry && m.to.failure != nil && (errors.Is(failure, errUnchanged) || errors.Is(failure, loader.ErrChanged)):
		// A retry has nothing new to tell, and must not load a folder that no scan has taken in.
		m.failLocked(m.to.failure)
	case errors.Is(failure, wire.ErrGone): // the process had crashed before it could be asked
	case errors.Is(failure, loader.ErrChanged):
		if e.stale = e.claim != nil && e.claim.Folder == m.claim.Folder; e.stale && e.claim.Changing != "" {
			e.stale, m.to.failure, m.to.retry = false, loader.ErrChanged, retry{} // or the host would never settle
		}
		if m.claim.Invalidate != nil {
			m.step.tasks.Go(m.claim.Invalidate)
		}
	case running != nil && m.to == running.release && running.version.Health().Lost == nil:
		e.pastError, running.restartFailed, running.saving = fmt.Errorf("a restart failed: %w", failure), true, false
		running.version.ServeOn()
	case m.to == e.lastGood && e.crashes > 0:
		m.step.noteCrashLocked(e, failure)
		m.journalCrashLocked(m.to, failure)
	default:
		m.failLocked(failure)
		m.markConfigLocked()
	}
}

// markConfigLocked records whether on_reload refused the config of a release that
// has failed. A failed start is no refusal.
func (m *move) markConfigLocked() {
	saved, mark := &m.entry.record, sum(m.to.configText)
	switch _, refused := errors.AsType[configRefusal](m.to.failure); {
	case m.to.code != nil:
	case refused:
		saved.RefusedConfig, m.unsaved = mark, true
	case m.mode == registry.Restart && saved.RefusedConfig == mark:
		saved.RefusedConfig, m.unsaved = "", true
	}
}
