package hotreload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wire"
)

// New code that fails on probation is rolled back, and the restored version then
// shows whose fault that was. If it fails in the same way, the cause lies outside,
// and the newer version returns, excused. If it works, the cause may have passed,
// so the newer version gets a second try. Only a second failure pins for good.
// If no call shows either, the newer version is probed: tried once, and that try does not count.

const (
	// secondTryDelay is how long a restored version serves before the second try,
	// unless the probation is shorter.
	secondTryDelay = 30 * time.Second
	// probeFactor is how many times longer the newer version waits if no call tells anything.
	probeFactor = 10
)

// unrestored is the error of a version that failed in these handlers, and could not be rolled back.
type unrestored struct {
	error
	handlers []string
}

// suspicion returns what is held against the version that serves, which may be nothing.
func (e *entry) suspicion() record.Suspicion {
	if s := e.doubt(); s != nil && e.record.Current != nil && s.Digest == e.record.Current.Digest {
		return *s
	}
	return record.Suspicion{}
}

// isRestored reports whether the version that serves was restored by a rollback that is still in doubt.
func (e *entry) isRestored() bool {
	return e.doubt() != nil && e.suspicion().Digest == "" && e.rolledBack() && e.rollout() == nil && e.mayBeJudged() && e.move == nil && e.request == nil
}

// judgeLocked weighs what calls have shown about a running version.
func (r *Reconciler) judgeLocked(e *entry, now time.Time) {
	if e.isRestored() {
		r.judgeRestoredLocked(e, now)
		return
	}
	ledger, s, onProbation := e.running().version.Evidence, e.suspicion(), now.Before(e.probationUntil)
	if tripped := unexcused(ledger.Where(evidence.Handler.Tripped), s, onProbation); len(tripped) > 0 {
		first := tripped[0]
		cause := fmt.Errorf("%s has faulted three times and never succeeded; the last time: %w", first.Name, first.Faults[len(first.Faults)-1].Last)
		r.failProbationLocked(e, cause, "", func() []evidence.Handler { return tripped })
		return
	}
	if failed, ok := errors.AsType[unrestored](e.pastError); ok && anySucceeded(ledger, failed.handlers) {
		e.pastError = nil
	}
	if s.Digest != "" && !onProbation && (s.Handlers == nil || anySucceeded(ledger, s.Handlers)) {
		r.endDoubtLocked(e)
	}
	if due(e.provenAt, now) && e.suspicion().Digest == "" && !e.noting {
		e.provenAt, e.record.Current.Proven = time.Time{}, true
		if r.saveLaterLocked(e); e.deployed() != nil && e.mayBeJudged() {
			r.noteInFleetLocked(e, markProven, nil)
		}
	}
}

func (r *Reconciler) endDoubtLocked(e *entry) {
	if e.deployed() != nil {
		r.noteInFleetLocked(e, endDoubt, nil)
		return
	}
	e.record.Suspicion = nil
	r.saveLaterLocked(e)
}

// judgeCrashLocked weighs the crash of a process.
func (r *Reconciler) judgeCrashLocked(e *entry, crashed *instance, cause error, now time.Time) {
	if errors.Is(cause, wire.TooLarge) { // a caller sent more than the server takes
		return
	}
	how := crashKind(cause)
	if e.isRestored() {
		s := e.doubt()
		if how == s.Crash && now.Sub(crashed.since) < r.settings.Probation && !anySucceeded(crashed.version.Evidence, s.Handlers) {
			r.excuseLocked(e, how)
		}
		return
	}
	if s := e.suspicion(); !slices.Contains(s.Excused, how) && (now.Before(e.probationUntil) || how == s.Crash) {
		r.failProbationLocked(e, cause, how, func() []evidence.Handler {
			return crashed.version.Evidence.Where(func(h evidence.Handler) bool { return h.Failing })
		})
	}
}

// unexcused returns the evidence that counts. In a version that has returned, a
// handler that failed stays on probation until it has succeeded.
func unexcused(tripped []evidence.Handler, s record.Suspicion, onProbation bool) (counts []evidence.Handler) {
	for _, h := range tripped {
		if h.Faults = h.Faults.Without(s.Excused...); h.Tripped() && (onProbation || slices.Contains(s.Handlers, h.Name)) {
			counts = append(counts, h)
		}
	}
	return counts
}

// errorLine matches the line in which a runtime says why it gave up.
var errorLine = regexp.MustCompile(`(?m)^\s*([\w.]*(Error|Exception)\b|panic:|fatal error:).*`)

// crashKind returns how a process ended, with the kind of the last error that it printed.
func crashKind(crash error) string {
	how, output, _ := strings.Cut(crash.Error(), "\n")
	how, _, _ = strings.Cut(how, ";")
	if lines := errorLine.FindAllString(output, -1); lines != nil {
		return how + " " + evidence.KindOf(lines[len(lines)-1])
	}
	return how
}

func anySucceeded(ledger *evidence.Ledger, handlers []string) bool {
	return slices.ContainsFunc(handlers, func(h string) bool { return ledger.Handler(h).Succeeded })
}

func (r *Reconciler) judgeRestoredLocked(e *entry, now time.Time) {
	ledger, s := e.running().version.Evidence, *e.doubt()
	for _, h := range ledger.Where(evidence.Handler.Tripped) {
		if same := h.Faults.Only(s.Faults...); s.Crash == "" && same.Enough() {
			r.excuseLocked(e, same.Kinds()...)
			return
		}
	}
	switch {
	case !due(r.secondTryLocked(e), now):
	case !e.restoredWorks():
		s.Probed = true
		r.bringBackLocked(e, s)
	case !s.Retried:
		s.Retried = true
		r.bringBackLocked(e, s)
	default:
		r.endDoubtLocked(e)
	}
}

// restoredWorks reports whether the restored version has done what the newer one failed at.
func (e *entry) restoredWorks() bool {
	handlers := e.doubt().Handlers
	return handlers == nil || anySucceeded(e.running().version.Evidence, handlers)
}

// secondTryLocked returns when the newer version's case is next taken up, or zero
// if that waits for a call.
func (r *Reconciler) secondTryLocked(e *entry) time.Time {
	if !e.isRestored() || e.running() == nil {
		return time.Time{}
	}
	switch s, delay := e.doubt(), min(r.settings.Probation, secondTryDelay); {
	case e.restoredWorks():
		return e.running().since.Add(delay)
	case !s.Retried && !s.Probed:
		return e.running().since.Add(probeFactor * delay)
	}
	return time.Time{}
}

// excuseLocked brings the newer version back, and stops holding these kinds of failure against it.
func (r *Reconciler) excuseLocked(e *entry, kinds ...string) {
	s := e.doubt()
	r.bringBackLocked(e, record.Suspicion{Digest: s.Digest, Handlers: s.Handlers, Excused: slices.Concat(s.Excused, kinds)})
}

// bringBackLocked lifts the pin, so that the folder is loaded like any upgrade.
func (r *Reconciler) bringBackLocked(e *entry, s record.Suspicion) {
	if e.deployed() != nil {
		r.bringBackInFleetLocked(e, s)
		return
	}
	e.record.Suspicion, e.record.Pin = &s, nil
	r.chooseLocked(e)
	r.saveLaterLocked(e)
}

// returnReason says why a version is loaded again after an automatic rollback, or returns "".
func (m *move) returnReason() string {
	switch s := m.entry.record.Suspicion; {
	case s == nil || !m.upgrade || s.Digest != m.to.digest:
		return ""
	case s.Retried, s.Probed:
		return "it gets a second try, since what it failed at may have been a passing outage"
	}
	return excusedReason
}

const excusedReason = "it returns, since the restored version failed in the same way"

// probationNote says what is still open after an automatic rollback, or returns "".
func (e *entry) probationNote() string {
	switch s := e.doubt(); {
	case s == nil:
		return ""
	case e.isRestored() && !s.Retried && e.secondTry.IsZero():
		return "the newer version gets another try once a call has shown that this one works"
	case e.suspicion().Digest == "":
		return ""
	case s.Retried, s.Probed:
		return "on its second try after an automatic rollback"
	}
	return "back after an automatic rollback, since the version before it failed in the same way"
}
