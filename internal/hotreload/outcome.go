package hotreload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// commitLocked is the commit point: it puts the new versions in the table, all
// at one instant. Nothing after it fails the step.
func (s *step) commitLocked() error {
	if err := s.cancelledLocked(); err != nil {
		return err
	}
	units := map[string]*registry.Version{}
	for _, m := range s.moves {
		if m.from != nil {
			m.entry.succeeded = m.from.unit.Evidence
		}
		if m.to.sameCode(m.entry.lastGood) {
			m.next.unit.Evidence.Inherit(m.entry.succeeded)
		}
		m.next.unit.SetGate(registry.Open)
		units[m.entry.name] = m.next.unit
	}
	s.registry.Swap(units)

	now := time.Now()
	for _, m := range s.moves {
		e := m.entry
		m.next.since, e.running, e.unit, e.demanded = now, m.next, m.next.unit, true
		m.settleLocked(now)
		if m.crashed || m.from != nil && !m.ended && m.from.ended() {
			s.countCrashLocked(e, m.from.Err())
		}
		if m.from != nil {
			s.notices.post(peerUnloaded, m.from.unit.Manifest)
		}
		s.notices.post(peerLoaded, m.to.manifest)
		s.forgiveDependentsLocked(e.name)
	}
	return nil
}

// settleLocked brings an entry up to date with the release that now runs.
func (m *move) settleLocked(now time.Time) {
	e, r := m.entry, m.step.Reconciler
	if m.to != e.lastGood || m.request != nil {
		e.crashes, e.retryAt = 0, time.Time{}
	}
	e.outcome = m.outcome()
	m.unsaved = m.amend(&e.record, now) || m.switching
	m.ahead, m.switching, m.loading, m.to.failure = false, false, false, nil
	e.lastGood, e.trouble, e.verdict.Refused = m.to, m.trouble, nil
	if m.request.automatic() {
		e.trouble = errors.Join(m.request.cause, m.trouble)
	}

	m.noteDeployment(now)
	if m.newCode {
		e.probationUntil = now.Add(r.settings.Probation)
	} else if m.request.restores() {
		e.probationUntil = time.Time{}
	}
	if m.to.code != nil || e.record.Current.Proven {
		e.provenAt = time.Time{}
	} else if m.next != nil {
		e.provenAt = now.Add(r.settings.Probation)
	}
	r.reviewLocked(e)
	r.enterLocked(e, m.to.manifest, inspect.Active, m.reason)
	r.wake()
}

// noteDeployment keeps track of what arrived together.
func (m *move) noteDeployment(now time.Time) {
	e := m.entry
	if m.newCode && !m.continues {
		e.deployedConfig = m.to.source
	}
	switch {
	case m.upgrade && m.folder != nil:
		e.deployment.serve(m.burst, m.folder.Files, m.continues, now)
	case e.claim != nil && (m.request.restores() || e.deployment.files == nil):
		e.deployment.end(e.claim.Files)
	}
}

// outcome names a committed move for the tally. A plain start has no name.
func (m *move) outcome() observe.Outcome {
	switch {
	case m.request.restores():
		return observe.RolledBack
	case m.next == nil:
		return observe.Reconfigured
	case m.from != nil:
		return observe.Replaced
	}
	return ""
}

// forgiveDependentsLocked tries again what may have failed for want of a plugin.
func (r *Reconciler) forgiveDependentsLocked(name string) {
	for _, e := range r.entries {
		if e.offer != nil && e.offer.failure != nil && e.move == nil &&
			slices.ContainsFunc(e.offer.Needs, func(need depgraph.Need) bool { return need.Name == name }) {
			e.forgive()
		}
	}
}

// finish tidies up after a step, and has its outcome take effect.
func (s *step) finish(err error) {
	superseded := s.firm.Err() != nil || errors.Is(err, context.Canceled) && s.ctx.Err() != nil
	s.cut()
	for _, m := range slices.Backward(s.moves) {
		if err != nil && m.next != nil {
			m.next.close()
		}
	}
	s.mu.Lock()
	var unsaved []*entry
	for _, m := range s.moves {
		if err != nil && m.abandonLocked(err, superseded) || m.unsaved {
			unsaved = append(unsaved, m.entry)
		}
	}
	s.mu.Unlock()
	for _, e := range unsaved {
		s.saveOrLog(e)
	}
	for _, release := range s.holds {
		release()
	}
	signal(s.sweepDue)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.moves {
		m.entry.move = nil
		m.answerLocked(err, superseded)
	}
	s.reconcileLocked()
}

// abandonLocked notes that a move did not happen, and reports whether the record needs saving.
func (m *move) abandonLocked(err error, superseded bool) (unsaved bool) {
	e := m.entry
	unsaved = m.ahead || m.switching || e.record.Pending != ""
	m.ahead, m.switching, m.loading, e.record.Pending = false, false, false, ""
	failure, _ := errors.AsType[moveError](err)
	switch {
	case superseded || m.cancelled || failure.move != m:
	case m.step.retry && m.to.failure != nil && (errors.Is(failure.error, errUnchanged) || errors.Is(failure.error, loader.ErrChanged)):
		// A retry has nothing new to tell, and must not load a folder that no scan has taken in.
		m.failLocked(m.to.failure)
	case errors.Is(failure.error, wire.ErrGone): // the process had crashed before it could be asked
	case errors.Is(failure.error, loader.ErrChanged):
		if e.stale = e.claim != nil && e.claim.Folder == m.folder; e.stale && e.claim.Restless != "" {
			e.stale, m.to.failure, m.to.retry = false, loader.ErrChanged, retry{} // or the host would never settle
		}
		m.step.survey.Doubt(m.dir)
	case m.to == e.running.itsRelease():
		e.trouble, e.running.behind, e.running.saving = fmt.Errorf("a restart failed: %w", failure.error), false, false
	case m.to == e.lastGood && e.crashes > 0:
		m.step.noteCrashLocked(e, failure.error)
	default:
		m.failLocked(failure.error)
		unsaved = m.markConfigLocked() || unsaved
	}
	return unsaved
}

// markConfigLocked records whether on_reload refused the config of a release that
// has failed, and reports whether that is news. A failed start is no refusal.
func (m *move) markConfigLocked() bool {
	record, mark := &m.entry.record, sum(m.to.source)
	_, refused := errors.AsType[configRefusal](m.to.failure)
	switch {
	case m.to.code != nil:
	case refused:
		record.RefusedConfig = mark
		return true
	case m.mode == modeRestart && record.RefusedConfig == mark:
		record.RefusedConfig = ""
		return true
	}
	return false
}
