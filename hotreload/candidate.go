package hotreload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/canary"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// A candidate is this host's part in one rollout. It is no step, since it may last
// for days: meanwhile the old version is restarted, reconfigured or rolled back as ever.
type candidate struct {
	id, digest string
	since      time.Time
	ctx        context.Context // ends with it
	end        context.CancelFunc
	judgeDue   chan struct{}
	judged     atomic.Pointer[judgedState] // the last decision, for the status

	// These are guarded by Reconciler.mu.
	version  string
	state    *record.Rollout // as of the last pass
	release  *release        // the last that could be made
	err      error           // why that is not the one that is wanted
	unfit    error           // why it does not fit the other plugins
	off      bool            // the plugin is not to run
	obstacle string          // why it cannot run beside the old version at all

	instance *instance
	loadedAt time.Time // when its first process had loaded
	move     *move     // that starts it

	crashes, oldCrashes int64 // its own, and the entry's count when it began
	crash               string
	halted              bool // this host has found against it, whether or not the fleet knows yet

	tally      *canary.Tally // of this share
	comparison *comparison
}

type judgedState struct {
	state *record.Rollout
	rollout.Decision
}

// hasCandidate is false for one that has never loaded. That is a refused change like any other.
func (e *entry) hasCandidate() bool {
	c := e.candidate
	return c != nil && e.rollout().Key() == c.id && (e.rollout().Stage != "" || c.refusal() == nil || e.deployed() != nil)
}

// isBeingPromoted reports whether the candidate's rollout is over, and it is about to serve.
func (e *entry) isBeingPromoted() bool {
	c := e.candidate
	return c != nil && e.rollout() == nil && c.release != nil && c.release == e.target && c.release != e.running().releaseOrNil()
}

// refusal says why the candidate, which may be nil, does not run.
func (c *candidate) refusal() error {
	if c == nil {
		return nil
	} else if err := cmp.Or(c.err, c.unfit); err != nil || c.release == nil {
		return err
	}
	return c.release.failure
}

// isStarting is false for a nil candidate, and for one that is tried again in the background.
func (c *candidate) isStarting() bool {
	return c != nil && c.refusal() == nil && c.crash == "" && c.obstacle == "" && !c.off && !c.runs()
}

// resumeWait is how long a host that starts stays unready, so that the candidate's sessions do not meet the old version.
const resumeWait = 10 * time.Second

// resumesCanaryUntil is zero unless a candidate that has a share is starting.
func (e *entry) resumesCanaryUntil() time.Time {
	if !e.candidate.isStarting() || e.rollout() == nil || e.rollout().Stage != inspect.Canary {
		return time.Time{}
	}
	return e.candidate.since.Add(resumeWait)
}

// runs reports whether it has a process, with the config that is wanted.
func (c *candidate) runs() bool { return c.instance != nil && c.instance.release == c.release }

// longestPause is how long a candidate's tasks wait for the process that has its new config. Then they go to the old version.
const longestPause = 2 * time.Second

// pauseEnd is zero unless the calls of the candidate, which may be nil, are waiting.
func (c *candidate) pauseEnd() time.Time {
	if c == nil || c.instance == nil {
		return time.Time{}
	}
	return c.instance.pausedUntil
}

// chooseCandidateLocked follows chooseLocked. A candidate that has been promoted stays until it serves.
func (r *Reconciler) chooseCandidateLocked(e *entry) {
	state := e.rollout()
	if state == nil {
		return
	}
	if e.candidate == nil || e.candidate.id != state.ID {
		r.endCandidateLocked(e)
		c := &candidate{id: state.ID, digest: state.Digest, judgeDue: make(chan struct{}, 1), oldCrashes: e.allCrashes, since: time.Now()}
		if sample := r.sampleLocked(e); sample == nil || sample.Seen() == 0 {
			e.lateSample = true
		}
		c.ctx, c.end = context.WithCancel(r.life)
		if e.candidate = c; r.life.Err() == nil {
			r.tasks.Go(func() { r.watch(e, c) })
		}
	}
	c, wanted := e.candidate, e.built.latest
	if c.err = cmp.Or(e.claim.RootGone, e.built.latestErr); e.deployed() != nil {
		wanted, c.err, c.version = e.built.candidate, e.built.candidateErr, e.deployed().Candidate.Version.Version
	} else if e.claim.Manifest != nil {
		c.version = e.claim.Manifest.Version.String()
	}
	switch {
	case c.err != nil:
	case !wanted.same(c.release):
		c.release = new(*wanted)
	case c.release.claim != wanted.claim && errors.Is(c.release.failure, loader.ErrChanged):
		c.release.claim, c.release.failure = wanted.claim, nil
	default:
		c.release.claim = wanted.claim
	}
}

// tendCandidateLocked is a pass's part in a rollout: it starts and stops the candidate, and gives it its share.
func (r *Reconciler) tendCandidateLocked(e *entry, now time.Time) {
	if c := e.candidate; c != nil {
		switch state := e.rollout(); {
		case state.Key() == c.id:
			r.followStageLocked(e, c, state)
			r.runCandidateLocked(e, c, now)
			wakeup.Signal(c.judgeDue)
		case e.isBeingPromoted():
			if r.superviseCandidateLocked(e, c); !c.runs() {
				c.instance = nil
			}
		default:
			r.endCandidateLocked(e)
		}
	}
	for _, i := range e.instances {
		if i.isCandidate && !i.retiring && (e.candidate == nil || e.candidate.instance != i) && (e.move == nil || e.move.promotes != i) {
			i.retireLocked()
		}
	}
}

func (r *Reconciler) endCandidateLocked(e *entry) {
	c := e.candidate
	if c == nil {
		return
	}
	c.end()
	t := transition(e, e.label.state, fmt.Sprintf("its candidate %s is no longer wanted", c.version))
	switch {
	case c.state == nil, c.digest == e.currentDigest(), e.desired != nil && e.desired.digest == c.digest:
	case e.deployed() != nil && e.order.ID != e.deployed().ID(): // it was only proposed
	case e.rolledBack() && e.rollout() == nil:
		pin := e.pinStatus()
		t.Reason, t.By, t.Outcome = pin.Reason, pin.By, observe.Refused
		r.journalLocked(t)
	case e.rollout() == nil && e.present():
		r.journalLocked(t)
	}
	e.candidate = nil
}

// followStageLocked begins new counts with each share, and tells the journal.
func (r *Reconciler) followStageLocked(e *entry, c *candidate, state *record.Rollout) {
	was := c.state
	if c.state = state; state.SameStage(was) {
		return
	}
	news := "starts"
	c.halted = false
	switch state.Stage {
	case inspect.Comparing:
		news = "is compared with the version that serves"
	case inspect.Held:
		news = fmt.Sprintf("is held; `plughost show %s` says why", e.name)
	case inspect.Canary:
		news, c.tally = fmt.Sprintf("takes %d%% of the tasks", state.Share), new(canary.Tally)
	}
	r.journalLocked(transition(e, cmp.Or(e.label.state, inspect.Starting), fmt.Sprintf("its candidate %s %s", c.version, news)))
}

func (r *Reconciler) runCandidateLocked(e *entry, c *candidate, now time.Time) {
	r.superviseCandidateLocked(e, c)
	c.off = !r.mayRunLocked(e)
	if c.release != nil {
		c.obstacle, c.unfit = r.fitLocked(e, c.release)
		if c.obstacle = cmp.Or(e.whyNoRollout(c.release.manifest), c.obstacle); e.wroteMeanwhile(c.release.manifest) && !r.isDownLocked(e) {
			c.obstacle = writesReason
		}
		if c.obstacle != "" {
			c.unfit = nil // an ordinary step finds that
		}
	}
	// No process runs on with a config or a grant that is no longer the wanted one.
	barred := c.err != nil || c.unfit != nil || c.obstacle != "" || c.crash != "" || !r.enabledLocked(e) || r.unneededLocked(e)
	if barred || !c.runs() && (c.refusal() != nil || c.off || due(c.pauseEnd(), now)) {
		c.instance = nil
	} else if c.instance != nil && !c.runs() && c.pauseEnd().IsZero() {
		c.instance.pausedUntil = now.Add(longestPause)
		c.instance.version.Pause()
	}
	if m := c.move; m != nil && (barred || c.off || m.to != c.release) {
		m.step.supersede()
	} else if !barred && r.mayStartLocked(e, c, now) {
		r.startCandidateLocked(e, c)
	}
	r.tendComparisonLocked(e, c)
	if c.instance == nil {
		return
	}
	routed := registry.Candidate{Version: c.instance.version, Digest: c.digest}
	if c.state.Stage == inspect.Canary && !c.halted {
		routed.Share, routed.Tally = c.state.Share, c.tally
	}
	r.registry.SetCandidate(routed)
}

// superviseCandidateLocked holds a crash against a candidate, unless the old version has crashed as often meanwhile.
func (r *Reconciler) superviseCandidateLocked(e *entry, c *candidate) {
	i := c.instance
	if i == nil {
		return
	}
	health := i.version.Health()
	cause := health.Crash
	if cause == nil && health.Stuck {
		cause = i.whyStuck()
	}
	if cause == nil {
		return
	}
	i.version.Hurry()
	if c.instance = nil; !errors.Is(cause, wire.TooLarge) {
		c.crashes++
	}
	if c.crashes > e.allCrashes-c.oldCrashes {
		c.crash = r.observer.Redact("it crashed: " + cause.Error())
	}
}
