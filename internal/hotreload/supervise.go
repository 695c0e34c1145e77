package hotreload

import (
	"errors"
	"fmt"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

const (
	crashesToFail = 5
	healthySpell  = time.Minute // a process that lasts this long starts the count of crashes afresh
	firstBackoff  = 100 * time.Millisecond
	backoffFactor = 3
)

// superviseLocked acts on what has happened to a plugin since the last pass.
func (r *Reconciler) superviseLocked(e *entry, now time.Time) {
	if e.unit != nil && e.unit.Health().Wanted {
		e.demanded = true
	}
	if e.running == nil {
		return
	}
	health := e.running.unit.Health()
	switch {
	case !e.running.ended() && !health.Stuck:
		if health.Tripped {
			r.failProbationLocked(e, now, fmt.Errorf("three faults in a row; the last: %w", e.running.unit.LastFault()))
		}
		if !e.provenAt.IsZero() && !now.Before(e.provenAt) {
			e.provenAt, e.record.Current.Proven = time.Time{}, true
			r.tasks.Go(func() { r.saveOrLog(e) })
		}
	case e.move != nil:
		e.move.step.supersede() // the crash is dealt with once the step has let go
	default:
		cause := e.running.Err()
		if e.running.stuck = cause == nil; e.running.stuck {
			cause = fmt.Errorf("a handler was still running %s after its deadline, so the plugin was ended", wire.Grace)
			cause = errors.Join(cause, e.running.unit.LastFault())
		}
		if now.Sub(e.running.since) >= healthySpell {
			e.crashes = 0
		}
		r.stopLocked(e, cause.Error(), true)
		r.noteCrashLocked(e, cause)
	}
}

func (r *Reconciler) countCrashLocked(e *entry, cause error) {
	e.tally.crashes++
	e.lastCrash = cause
	r.registry.Logger().Warn().Str("plugin", e.name).Str("error", r.registry.Scrub(cause.Error())).Msg("crash")
}

// noteCrashLocked decides between a rollback, a restart and giving up.
func (r *Reconciler) noteCrashLocked(e *entry, cause error) {
	now := time.Now()
	e.crashes++
	e.trouble = cause
	r.countCrashLocked(e, cause)

	backoff := firstBackoff
	for range e.crashes - 1 {
		backoff *= backoffFactor
	}
	e.retryAt = now.Add(backoff)
	if e.crashes >= crashesToFail && e.lastGood != nil {
		e.trouble, e.retryAt = nil, time.Time{}
		e.lastGood.failure = fmt.Errorf("it crashed %d times (`plughost reload %s` tries again); the last time: %w", e.crashes, e.name, cause)
	}
	r.failProbationLocked(e, now, cause)
}

// failProbationLocked rolls new code back, once. Newer code in the folder goes
// first, as it may be the fix.
func (r *Reconciler) failProbationLocked(e *entry, now time.Time, cause error) {
	bad := e.lastGood
	if !now.Before(e.probationUntil) || len(e.record.Stack) == 0 || bad == nil || bad.folder == nil || e.request != nil ||
		e.claim == nil || e.target != nil && !e.target.sameCode(bad) {
		return
	}
	e.probationUntil, e.provenAt = time.Time{}, time.Time{}
	req, err := r.rollbackRequestLocked(e, e.record.Stack[0])
	if err != nil {
		e.trouble = fmt.Errorf("it failed its probation (%w), but cannot be rolled back: %w", cause, err)
		return
	}
	req.pin.Files = bad.folder.Files
	req.cause = fmt.Errorf("version %s failed its probation, and was rolled back: %w", bad.Version, cause)
	req.reason = req.cause.Error()
	e.request = req
}
