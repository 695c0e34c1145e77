package hotreload

import (
	"errors"
	"fmt"
	"time"

	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

const (
	crashesToFail = 5
	healthyRun    = time.Minute // a process that lasts this long starts the count of crashes afresh
	firstBackoff  = 100 * time.Millisecond
	backoffFactor = 3
)

// superviseLocked acts on what has happened to a plugin since the last pass.
func (r *Reconciler) superviseLocked(e *entry, now time.Time) {
	i := e.running()
	if i == nil {
		e.demanded = e.demanded || r.registry.Demanded(e.name)
		return
	}
	switch health := i.version.Health(); {
	case i.version.Instance.SignInLost().Err() != nil && e.move == nil:
		// That is no crash. The next start shows whether the plugin is blocked.
		r.stopLocked(e, signInLost, "", false)
	case health.Crash == nil && !health.Stuck && health.Lost == nil:
		if e.move == nil || !e.move.step.paused {
			r.judgeLocked(e, now)
			r.retryPartsLocked(i, now)
		}
	case e.move != nil:
		// A new version that is about to start takes over. Any other step ends, and the crash is then dealt with.
		if takesOver := e.move.upgrade && !e.move.to.slow && !e.move.step.retry && health.Crash != nil; !takesOver && !e.move.step.paused {
			e.move.step.supersede()
		}
	case health.Lost != nil:
		reason := health.Lost.Error()
		if r.unneededLocked(e) {
			_, reason = r.whyStoppedLocked(e)
		}
		r.stopLocked(e, reason, "", true)
	default:
		cause := health.Crash
		if i.stuck = cause == nil; i.stuck {
			cause = i.whyStuck()
		}
		if now.Sub(i.since) >= healthyRun {
			e.crashes = 0
		}
		e.by = ""
		r.stopLocked(e, cause.Error(), observe.Crashed, true)
		r.noteCrashLocked(e, cause)
		r.judgeCrashLocked(e, i, cause, now)
	}
}

func (i *instance) whyStuck() error {
	return errors.Join(fmt.Errorf("a handler was still running %s after its deadline, so the plugin was ended", wire.Grace), i.version.Evidence.LastFault())
}

func (r *Reconciler) countCrashLocked(e *entry, cause error) {
	e.allCrashes++
	e.lastCrash = cause
	r.observer.Queue(r.observer.Logger().Warn().Str("plugin", e.name).Str("error", r.observer.Redact(cause.Error())), "crash")
}

// noteCrashLocked says when the plugin is started again. After five crashes its
// calls no longer wait for that.
func (r *Reconciler) noteCrashLocked(e *entry, cause error) {
	e.crashes++
	r.countCrashLocked(e, cause)
	at := time.Now().Add(backoff(firstBackoff, backoffFactor, e.crashes))
	if e.crashes < crashesToFail || e.lastGood == nil {
		e.pastError, e.retryAt = cause, at
		return
	}
	e.pastError, e.retryAt, e.lastGood.retry = nil, time.Time{}, retry{at: at, began: time.Now()}
	e.lastGood.failure = fmt.Errorf("it crashed %d times (`plughost reload %s` tries again at once); the last time: %w", e.crashes, e.name, cause)
}
