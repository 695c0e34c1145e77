package hotreload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/store"
)

// New code that fails on probation is rolled back, and the restored version then
// shows whose fault that was. If it fails in the same way, the cause lies outside,
// and the newer version returns, excused. If it works, the cause may have passed,
// so the newer version gets a second try. Only a second failure pins for good.

// secondTryDelay is how long a restored version serves before the second try,
// unless the probation is shorter.
const secondTryDelay = 30 * time.Second

// suspicion returns what is held against the version that serves, which may be nothing.
func (e *entry) suspicion() store.Suspicion {
	if s := e.record.Suspicion; s != nil && e.record.Current != nil && s.Digest == e.record.Current.Digest {
		return *s
	}
	return store.Suspicion{}
}

// standsIn reports whether the version that serves was restored by a rollback that is still in doubt.
func (e *entry) standsIn() bool {
	return e.record.Suspicion != nil && e.suspicion().Digest == "" && e.pinned() && e.move == nil && e.request == nil
}

// judgeLocked weighs what calls have shown about a running version.
func (r *Reconciler) judgeLocked(e *entry, now time.Time) {
	if e.standsIn() {
		r.judgeRestoredLocked(e, now)
		return
	}
	unit, s, onProbation := e.running.unit, e.suspicion(), now.Before(e.probationUntil)
	if unit.Health().Tripped {
		// On a second try, a handler stays on probation until it has succeeded.
		tripped := slices.DeleteFunc(unit.Tripped(), func(h registry.Evidence) bool {
			return slices.Contains(s.Excused, h.Handler) || !onProbation && !slices.Contains(s.Handlers, h.Handler)
		})
		if len(tripped) > 0 {
			cause := fmt.Errorf("%s has faulted three times and never succeeded; the last time: %w", tripped[0].Handler, tripped[0].LastFault)
			r.failProbationLocked(e, cause, "", func() []registry.Evidence { return tripped })
			return
		}
	}
	if s.Digest != "" && !onProbation && (s.Handlers == nil || anySucceeded(unit, s.Handlers)) {
		e.record.Suspicion = nil
		r.saveLater(e)
	}
	if due(e.provenAt, now) && e.suspicion().Digest == "" {
		e.provenAt, e.record.Current.Proven = time.Time{}, true
		r.saveLater(e)
	}
}

// judgeCrashLocked weighs the crash of a process.
func (r *Reconciler) judgeCrashLocked(e *entry, crashed *instance, cause error, now time.Time) {
	how := manner(cause)
	if e.standsIn() {
		s := e.record.Suspicion
		if how == s.Crash && now.Sub(crashed.since) < r.settings.Probation && !anySucceeded(crashed.unit, s.Handlers) {
			r.excuseLocked(e, how)
		}
		return
	}
	if s := e.suspicion(); !slices.Contains(s.Excused, how) && (now.Before(e.probationUntil) || how == s.Crash) {
		r.failProbationLocked(e, cause, how, crashed.unit.Failing)
	}
}

// manner is how a process ended, without what it printed.
func manner(crash error) string {
	how, _, _ := strings.Cut(crash.Error(), "\n")
	how, _, _ = strings.Cut(how, ";")
	return how
}

func anySucceeded(unit *registry.Unit, handlers []string) bool {
	return slices.ContainsFunc(handlers, func(h string) bool { return unit.Evidence(h).Succeeded })
}

func (r *Reconciler) judgeRestoredLocked(e *entry, now time.Time) {
	unit, s := e.running.unit, *e.record.Suspicion
	if s.Crash == "" && slices.ContainsFunc(s.Handlers, func(h string) bool { return unit.Evidence(h).Tripped() }) {
		r.excuseLocked(e, s.Handlers...)
		return
	}
	if !due(r.secondTryLocked(e), now) {
		return
	}
	if s.Retried {
		e.record.Suspicion = nil
		r.saveLater(e)
		return
	}
	s.Retried = true
	r.bringBackLocked(e, s)
}

// secondTryLocked returns when the restored version will have shown that it works,
// or zero while it has yet to do what the newer one failed at.
func (r *Reconciler) secondTryLocked(e *entry) time.Time {
	if !e.standsIn() || e.running == nil {
		return time.Time{}
	}
	if handlers := e.record.Suspicion.Handlers; handlers != nil && !anySucceeded(e.running.unit, handlers) {
		return time.Time{}
	}
	return e.running.since.Add(min(r.settings.Probation, secondTryDelay))
}

// excuseLocked brings the newer version back, and stops holding these failures against it.
func (r *Reconciler) excuseLocked(e *entry, failures ...string) {
	s := e.record.Suspicion
	r.bringBackLocked(e, store.Suspicion{Digest: s.Digest, Excused: slices.Concat(s.Excused, failures)})
}

// bringBackLocked lifts the pin, so that the folder is loaded like any upgrade.
func (r *Reconciler) bringBackLocked(e *entry, s store.Suspicion) {
	e.record.Suspicion, e.record.Pin = &s, nil
	r.reviewLocked(e)
	r.saveLater(e)
}

// returnReason says why a version is loaded again after an automatic rollback, or returns "".
func (m *move) returnReason() string {
	switch s := m.entry.record.Suspicion; {
	case s == nil || !m.upgrade || s.Digest != m.to.digest:
		return ""
	case s.Retried:
		return "it gets a second try, since what it failed at may have been a passing outage"
	}
	return "it returns, since the restored version failed in the same way"
}

// probationNote says what is still open after an automatic rollback, or returns "".
func (e *entry) probationNote() string {
	switch s := e.record.Suspicion; {
	case s == nil:
		return ""
	case e.standsIn() && !s.Retried && e.secondTry.IsZero():
		return "the newer version gets another try once a call has shown that this one works"
	case e.suspicion().Digest == "":
		return ""
	case s.Retried:
		return "on its second try after an automatic rollback"
	}
	return "back after an automatic rollback, since the version before it failed in the same way"
}

// failProbationLocked rolls new code back. Newer code in the folder goes first,
// as it may be the fix.
func (r *Reconciler) failProbationLocked(e *entry, cause error, crash string, failing func() []registry.Evidence) {
	bad := e.lastGood
	if len(e.record.Stack) == 0 || bad == nil || bad.folder == nil || e.request != nil ||
		e.claim == nil || e.target != nil && !e.target.sameCode(bad) || r.guardsLocked(e) {
		return
	}
	earlier := e.suspicion()
	e.probationUntil, e.provenAt, e.record.Suspicion = time.Time{}, time.Time{}, nil
	req, err := r.rollbackRequestLocked(e, r.keepEditsLocked(e, e.record.Stack[0]))
	if err != nil {
		e.trouble = fmt.Errorf("it failed its probation (%w), but cannot be rolled back: %w", cause, err)
		return
	}
	req.pin.Files = bad.folder.Files
	req.cause = fmt.Errorf("version %s failed its probation, and was rolled back%s: %w", bad.Version, takesBack(bad.source, req.version.Config), cause)
	req.reason = req.cause.Error()
	// The calls that died with a process are counted only after its end is seen.
	req.suspicion = func() *store.Suspicion {
		s := &store.Suspicion{Digest: bad.digest, Crash: crash, Excused: earlier.Excused}
		for _, h := range failing() {
			s.Handlers = append(s.Handlers, h.Handler)
		}
		// A try counts only if the restored version had shown that this could work.
		s.Retried = earlier.Retried && (earlier.Handlers != nil || s.Handlers == nil)
		return s
	}
	e.request = req
}

// guardsLocked reports whether the plugin is a guard, or one that a guard depends
// on. If failures could roll that back, any caller could bring back older rules.
func (r *Reconciler) guardsLocked(e *entry) bool {
	relied := r.withNeedsLocked(r.namesLocked(func(other *entry) bool {
		return other.present() && r.disabledByLocked(other) == "" && other.manifest().HasGuard()
	}))
	return relied[e.name] || e.lastGood.manifest.HasGuard()
}
