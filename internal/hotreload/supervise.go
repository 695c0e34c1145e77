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
		r.judgeLocked(e, now)
		r.mendLocked(e.running, now)
	case e.move != nil && e.move.ended: // by the step
	case e.move != nil:
		e.move.step.supersede() // the crash is dealt with once the step has let go
	default:
		cause := e.running.Err()
		if e.running.stuck = cause == nil; e.running.stuck {
			cause = fmt.Errorf("a handler was still running %s after its deadline, so the plugin was ended", wire.Grace)
			cause = errors.Join(cause, e.running.unit.Evidence.LastFault())
		}
		if now.Sub(e.running.since) >= healthySpell {
			e.crashes = 0
		}
		crashed := e.running
		r.stopLocked(e, cause.Error(), true)
		r.noteCrashLocked(e, cause)
		r.judgeCrashLocked(e, crashed, cause, now)
	}
}

func (r *Reconciler) countCrashLocked(e *entry, cause error) {
	e.crashCount++
	e.lastCrash = cause
	r.observer.Logger().Warn().Str("plugin", e.name).Str("error", r.observer.Redact(cause.Error())).Msg("crash")
}

// noteCrashLocked says when the plugin is started again. After five crashes its
// calls no longer wait for that.
func (r *Reconciler) noteCrashLocked(e *entry, cause error) {
	e.crashes++
	r.countCrashLocked(e, cause)
	at := time.Now().Add(backoff(firstBackoff, backoffFactor, e.crashes))
	if e.crashes < crashesToFail || e.lastGood == nil {
		e.trouble, e.retryAt = cause, at
		return
	}
	e.trouble, e.retryAt, e.lastGood.retry = nil, time.Time{}, retry{at: at}
	e.lastGood.failure = fmt.Errorf("it crashed %d times (`plughost reload %s` tries again at once); the last time: %w", e.crashes, e.name, cause)
}
