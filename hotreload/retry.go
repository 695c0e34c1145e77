package hotreload

import (
	"errors"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/plan"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

const (
	firstRetry  = 2 * time.Second
	longestWait = time.Minute
	// maxPauses is how many tries of one release may hold up the version that serves.
	maxPauses = 4
	// untestedRetry is the least wait for such a try, if it cannot have a dry run.
	untestedRetry = 15 * time.Second
)

// backoff returns the wait after the nth failure.
func backoff(first time.Duration, factor, n int) time.Duration {
	wait := first
	for ; n > 1 && wait < longestWait; n-- {
		wait *= time.Duration(factor)
	}
	return min(wait, longestWait)
}

type retry struct {
	at     time.Time // zero for never
	began  time.Time // the try that failed
	tries  int
	pauses int  // the tries that held up the version that serves
	ran    bool // it has failed with no other version in the way
}

// syntaxError is a failure that no second try can mend.
type syntaxError struct{ error }

// isFinal reports whether a failure lies in the files, or is the plugin's own refusal.
func isFinal(err error) bool {
	_, problems := errors.AsType[manifest.Problems](err)
	_, syntax := errors.AsType[syntaxError](err)
	_, refusal := errors.AsType[configRefusal](err)
	return problems || syntax || refusal || errors.Is(err, wire.Invalid)
}

// failLocked marks the move's release as failed, and says when to try it again.
func (m *move) failLocked(err error) {
	rel, s := m.to, m.step
	if !s.retry {
		rel.retry = retry{}
	}
	rel.failure, rel.retry.at = err, time.Time{}
	rel.retry.tries, rel.retry.began = rel.retry.tries+1, s.began
	wait := backoff(firstRetry, 2, rel.retry.tries)
	rel.retry.ran = rel.retry.ran || s.paused || m.from == nil
	if s.paused {
		if rel.retry.pauses++; rel.retry.pauses > 1 {
			wait = longestWait
		} else if !s.canDryRunLocked(m) {
			wait = max(wait, untestedRetry)
		}
	}
	if !isFinal(err) && rel.retry.pauses < maxPauses && !s.inTrial() {
		rel.retry.at = time.Now().Add(wait)
	}
}

// nextTry returns when the host will by itself try again what has failed, or zero.
func (e *entry) nextTry() (at time.Time) {
	times := []time.Time{e.desired.retryAt(), e.lastGood.retryAt(), e.newest().retryAt(), e.running().partsRetryAt()}
	if s := e.record.Suspicion; s != nil && !s.Retried {
		times = append(times, e.secondTry)
	}
	if e.running() == nil && e.target != nil && e.move == nil {
		times = append(times, e.retryAt)
	}
	for _, t := range times {
		if !t.IsZero() && (at.IsZero() || t.Before(at)) {
			at = t
		}
	}
	return at
}

// retryAt is zero unless rel, which may be nil, has failed and is to be tried again.
func (rel *release) retryAt() time.Time {
	if rel == nil || rel.failure == nil {
		return time.Time{}
	}
	return rel.retry.at
}

// partsRetryAt is zero unless i, which may be nil, has servers to try again.
func (i *instance) partsRetryAt() time.Time {
	if i == nil {
		return time.Time{}
	}
	return i.partsRetry.at
}

func due(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

// beginRetriesLocked begins the steps that the plan would have if the releases
// whose time has come had not failed. To all else they stay failed until one
// serves, so that no call, hook or dependent waits for a try.
func (r *Reconciler) beginRetriesLocked(now time.Time) {
	failures := map[*release]error{}
	for _, e := range r.entries {
		for _, rel := range [...]*release{e.desired, e.lastGood} {
			if due(rel.retryAt(), now) && r.mayRunLocked(e) && e.move == nil && !e.unsettled() {
				failures[rel], rel.failure = rel.failure, nil
			}
		}
	}
	if len(failures) == 0 {
		return
	}
	defer func() {
		for rel, failure := range failures {
			rel.failure = failure
		}
	}()
	next := plan.Make(r.factsLocked(now), false)
	targetOf := func(e *entry) *release { return r.targetLocked(e, next.Decisions[e.name]) }
	for _, group := range next.Starts {
		if slices.ContainsFunc(group, func(name string) bool { return failures[targetOf(r.entries[name])] != nil }) {
			r.beginStepLocked(group, targetOf, true)
		}
	}
}

// retryPartsLocked tries again the servers of a running plugin that did not start.
func (r *Reconciler) retryPartsLocked(i *instance, now time.Time) {
	switch {
	case !i.partsRetryable || r.closing || r.inTrial():
	case i.partsRetry.at.IsZero():
		i.partsRetry.tries++
		i.partsRetry.at = now.Add(backoff(firstRetry, 2, i.partsRetry.tries))
	case due(i.partsRetry.at, now):
		i.partsRetryable = false // while this try runs
		r.tasks.Go(func() {
			retryable, err := i.version.Instance.RetryParts()
			r.mu.Lock()
			defer r.unlock()
			if i.partsRetryable, i.partsErr, i.partsRetry.at = retryable, err, (time.Time{}); err == nil {
				r.journalLocked(observe.Transition{
					Plugin: i.entry.name, Version: i.release.Version.String(), State: inspect.Active, Reason: "its missing servers have started",
				})
			}
			r.passLocked()
		})
	}
}

// dryRun starts and loads a release in a throwaway host, if it has failed where
// a try holds up the version that serves. That is held up only if this goes well.
func (s *step) dryRun(m *move) error {
	s.mu.Lock()
	pauses := m.mode != registry.Overlap || len(s.moves) > 1
	needed := s.retry && pauses && m.to.failure != nil && m.to.retry.ran && s.canDryRunLocked(m)
	s.unlock()
	if !needed {
		return nil
	}
	err := s.runTrialOf(m, s.try)
	if err != nil && s.wanted.Err() == nil {
		return errUnchanged
	}
	return err
}

// errUnchanged says that a dry run failed, so the last real failure stands.
var errUnchanged = errors.New("it still does not load")

// canDryRunLocked is false if the release or what it needs cannot run twice.
func (s *step) canDryRunLocked(m *move) bool {
	if s.try == nil {
		return false
	}
	available, settings := s.trialLocked()
	for _, c := range membersOf(m.entry.name, available, settings.Required) {
		if c.code != nil || c.exclusive() {
			return false
		}
	}
	return m.from == nil || !m.old.exclusive()
}
