package hotreload

import (
	"cmp"
	"fmt"
	"time"

	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
)

const (
	// A candidate is judged whenever there is news, but no more often than the first, and at least as often as the second.
	leastJudgeGap, judgeInterval = 20 * time.Millisecond, 200 * time.Millisecond
	// Looking for a plugin's first writes takes at most one part in this many of the time.
	lookingShare = 50
)

// watch judges a candidate, and acts on the verdict, until the candidate ends.
func (r *Reconciler) watch(e *entry, c *candidate) {
	var pool evidencePool
	for nextLook := time.Now(); wakeup.Sleep(c.ctx, leastJudgeGap); {
		r.mu.Lock()
		state, own, deployed := c.state, r.evidenceLocked(e, c), e.deployed() != nil
		agreed := state != nil && e.rollout().Key() == c.id && (!deployed || e.agreed.Rollout().Key() == c.id) && !r.closing
		r.unlock()

		switch {
		case !agreed:
		case deployed:
			r.judgeInFleet(e, c, &pool, state, own)
		default:
			r.act(e, c, state, c.note(state, rollout.Decide(*state, []rollout.Evidence{own})))
		}
		if began := time.Now(); agreed && state.Stage != inspect.Held && began.After(nextLook) {
			r.lookForWrites(e)
			nextLook = began.Add(lookingShare * time.Since(began))
		}
		wakeup.Await(c.ctx, c.judgeDue, judgeInterval)
	}
}

// note keeps a decision for the status.
func (c *candidate) note(state *record.Rollout, d rollout.Decision) rollout.Decision {
	c.judged.Store(&judgedState{state, d})
	return d
}

func (r *Reconciler) evidenceLocked(e *entry, c *candidate) rollout.Evidence {
	own := rollout.Evidence{Crash: c.crash, OldDown: r.isDownLocked(e) && e.hasFailedSince(c.loadedAt)}
	switch {
	case !r.enabledLocked(e):
		_, own.Off = r.whyStoppedLocked(e)
	case c.obstacle != "":
		own.Obstacle, own.Suspect = c.obstacle, e.wroteMeanwhile(c.release.manifest)
	case c.refusal() != nil:
		own.Problem = r.observer.Redact(c.refusal().Error())
	case c.move != nil && c.move.progress != "":
		own.Starting = "it is starting: " + r.observer.Redact(c.move.progress)
	case !c.runs():
		own.Starting = "it is starting"
	}
	if old := e.running(); old != nil && c.instance != nil {
		if tool := old.version.ToolMissingFrom(c.instance.version); tool != "" {
			own.Lacks = fmt.Sprintf("it lacks the tool `%s`, which callers may be using", tool)
		}
	}
	if c.comparison != nil {
		own.Comparison = c.comparison.progress
		own.Comparison.Late, own.Comparison.Young = e.lateSample, time.Since(e.sampledSince) < rollout.YoungFor
	}
	if c.tally != nil {
		own.Share, own.Counts = c.state.Share, c.tally.Counts()
	}
	return own
}

// act carries out a decision about the host's own folder, unless something has come between.
func (r *Reconciler) act(e *entry, c *candidate, state *record.Rollout, d rollout.Decision) {
	if d.Waits() {
		return
	}
	r.mu.Lock()
	defer r.unlock()
	if e.candidate != c || !state.SameStage(e.rollout()) || r.closing || e.request.restores() || !d.Stops() && (e.request != nil || e.editing || e.reading > 0) {
		return
	}
	switch d.Action {
	case rollout.Promote:
		r.promoteLocked(e, promotionReason(d), "")
		r.passLocked()
		return
	case rollout.Drop:
		r.dropLocked(e, droppedReason(c.version, ": "+d.Reason), "")
		e.droppedAt = time.Now()
	case rollout.Advance:
		e.record.Pin.Rollout = d.Next
	}
	r.passLocked()
	r.saveOrLogLocked(e)
}

func promotionReason(d rollout.Decision) string { return promotedReason + ", since " + d.Reason }

// lookForWrites ends the running of two processes that would each keep their own copy of the plugin's files.
func (r *Reconciler) lookForWrites(e *entry) {
	written := len(r.store.Copies.Written(e.name)) > 0
	r.mu.Lock()
	defer r.unlock()
	if written != e.built.written && r.entries[e.name] == e {
		e.built.written = written
		r.passLocked()
	}
}

// describe returns the status of a candidate in this state.
func (c *candidate) describe(version string, state *record.Rollout) *inspect.Candidate {
	last := *cmp.Or(c.judged.Load(), &judgedState{})
	if !state.SameStage(last.state) { // what was compared still holds
		last.Decision = rollout.Decision{Findings: last.Findings}
	}
	return rollout.Describe(version, *state, last.Decision)
}
