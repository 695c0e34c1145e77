package hotreload

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// This file begins and ends the rollouts of a host's own folders. Such a rollout is a pin that is
// yet to be decided: it keeps the folder's code out, over restarts too, and lets edits of the
// config through. A promotion lifts it, and a drop makes it one like any other.

// CheckRollout says what is wrong with a plan, or returns nil.
func CheckRollout(plan inspect.Rollout) error { return rollout.Check(plan) }

// A promotion lets the code of one digest serve with no further rollout.
type promotion struct{ digest, reason, by string }

// rollout returns the one that is under way, be it the host's or the fleet's, or nil.
func (b *basis) rollout() *record.Rollout {
	if d := b.deployed(); d != nil {
		return d.Rollout()
	} else if b.pinned() {
		return b.record.Pin.Rollout
	}
	return nil
}

// beginRolloutLocked pins the last good version if the latest, which is not kept out yet, is to have a rollout.
func (r *Reconciler) beginRolloutLocked(e *entry, latest *release) bool {
	plan, chosen := r.settings.Rollouts[e.name]
	switch old := e.lastGood; {
	case !chosen, e.inProcess(), e.deployed() != nil, old == nil, old.code != nil, latest.sameCode(old), e.rejects(old):
		return false
	case latest.digest == e.promoted.digest, e.move != nil && e.move.to.sameCode(latest):
		return false
	case e.record.Suspicion != nil && e.record.Suspicion.Digest == latest.digest: // it has served, and returns
		return false
	case e.whyNoRollout(latest.manifest) != "":
		return false
	}
	e.record.Pin = e.pinFolder()
	e.record.Pin.Rollout = rollout.Begin(plan, rand.Text(), latest.digest)
	r.saveLaterLocked(e)
	return true
}

// whyNoRollout says why a version cannot run beside the last good one, as far as is known, or returns "".
func (e *entry) whyNoRollout(next *manifest.Manifest) string {
	const optIn = `; if two of its processes can run at once, set "reload": "overlap" in its manifest`
	switch old, running := e.lastGood, e.running(); {
	case next.WhyNoRollout() != "":
		return next.WhyNoRollout()
	case old != nil && old.manifest.HasGuard():
		return old.manifest.WhyNoRollout()
	case registry.Mode(next.Reload) == registry.Overlap:
		return ""
	case old != nil && old.exclusive():
		return old.manifest.WhyNoRollout()
	case e.built.written && !e.record.HadCandidate:
		return writesReason
	case running != nil && running.handsOver():
		return "it hands its state over" + optIn
	}
	return ""
}

const writesReason = "it has written beside its code, so one process of it runs at a time; have it keep its files in data_dir"

// wroteMeanwhile reports whether the plugin's first writes have come since a candidate ran. They
// may be that candidate's, which must not get itself, or the next, out of a rollout in this way.
func (e *entry) wroteMeanwhile(next *manifest.Manifest) bool {
	return e.built.written && e.record.HadCandidate && registry.Mode(next.Reload) != registry.Overlap
}

// noRolloutForLocked says why a version of a plugin that the settings name gets no rollout, or returns "".
func (r *Reconciler) noRolloutForLocked(e *entry, m *manifest.Manifest) string {
	if _, chosen := r.settings.Rollouts[e.name]; !chosen || m == nil || e.rollout() != nil {
		return ""
	} else if e.inProcess() {
		return "it is registered in code"
	}
	return e.whyNoRollout(m)
}

// warnOfRolloutsLocked tells of a name that may be misspelt, since the plugin that was meant would go without.
func (r *Reconciler) warnOfRolloutsLocked() {
	if r.rolloutsChecked || !r.started {
		return
	}
	r.rolloutsChecked = true
	for name := range r.settings.Rollouts {
		if _, err := r.findLocked(name); err != nil {
			r.observer.Queue(r.observer.Logger().Warn().Err(err), "the settings have a rollout for a plugin that is not there yet")
		}
	}
}

// Promote makes a plugin's candidate serve. If meant is set, it must name that.
func (r *Reconciler) Promote(ctx context.Context, name, meant string) error {
	if r.isDeployed(name) {
		return r.promoteInFleet(ctx, name, meant)
	}
	r.mu.Lock()
	defer r.unlock()
	e, err := r.awaitTurnLocked(ctx, name, false)
	if err != nil {
		return err
	}
	c := e.candidate
	if !e.hasCandidate() {
		return r.noCandidate(name, e.refusal())
	} else if err := r.checkIsCandidate(name, c.version, c.digest, meant); err != nil {
		return err
	} else if err := cmp.Or(c.err, c.unfit); err != nil {
		return r.errorf(wire.Conflict, name, "version %s of %q cannot be promoted: %v", c.version, name, err)
	}
	r.promoteLocked(e, promotedReason, CallerOf(ctx))
	if err := r.awaitSettledLocked(ctx, e); err != nil {
		return err
	} else if e.currentDigest() != c.digest && !e.decision.Idle {
		return r.errorf(wire.Conflict, name, "version %s of %q was not promoted: %v", c.version, name, cmp.Or(e.refusal(), errors.New("another change came first")))
	}
	return nil
}

const promotedReason = "it was promoted"

func (r *Reconciler) noCandidate(name string, refusal error) error {
	if refusal != nil {
		return r.errorf(wire.Conflict, name, "plugin %q has no candidate to promote, as its last change was refused: %v", name, refusal)
	}
	return r.errorf(wire.Conflict, name, "plugin %q has no candidate to promote", name)
}

// checkIsCandidate keeps a promotion from falling on a version that nobody has looked at.
func (r *Reconciler) checkIsCandidate(name, version, digest, meant string) error {
	if (inspect.PastVersion{Version: version, Digest: digest}).IsNamed(meant) {
		return nil
	}
	return r.errorf(wire.Conflict, name, "nothing was promoted, because the candidate of %q is %s (%.12s), and not %.64q", name, version, digest, meant)
}

func (r *Reconciler) candidateGone(name, meant string) error {
	return r.errorf(wire.Conflict, name, "nothing was dropped or rolled back, because %.12q is not, or no longer, the candidate of %q", meant, name)
}

func (r *Reconciler) promoteLocked(e *entry, reason, by string) {
	e.promoted, e.record.Pin = promotion{e.rollout().Digest, reason, by}, nil
	r.chooseLocked(e)
}

// dropLocked keeps the candidate out, until an edit or a reload.
func (r *Reconciler) dropLocked(e *entry, reason, by string) {
	pin := *e.record.Pin
	pin.Rollout, pin.Dropped, pin.Files = nil, true, e.claim.Files
	e.record.Pin, e.record.Suspicion = &pin, nil
	r.explainLocked(e.record.Pin, reason, by)
	r.chooseLocked(e)
}

func (r *Reconciler) dropByHandLocked(ctx context.Context, e *entry, why string) error {
	r.dropLocked(e, droppedReason(e.candidate.version, why), CallerOf(ctx))
	r.passLocked()
	return r.saveLocked(e)
}

// dropNotice is how long after an automatic drop a bare rollback is taken to have been meant for that
// candidate. Its errors are what makes a person type one, and the old version is not to go as well.
const dropNotice = 30 * time.Second

func (r *Reconciler) justDropped(name, reason string) error {
	return r.errorf(wire.Conflict, name, "nothing more of %q was rolled back, because a candidate has just been dropped. To go back further, name a version with --to.\nThe pin says: %s", name, reason)
}

func droppedReason(version, why string) string {
	return fmt.Sprintf("its candidate %s was dropped%s", version, why)
}

// drops reports whether a rollback to this version only drops the candidate.
func (e *entry) drops(to string) bool {
	return e.hasCandidate() && pastVersion(e.current()).IsNamed(to)
}

// reloadRolloutLocked is a reload of a folder whose code has to prove itself. It reports false for any other.
func (r *Reconciler) reloadRolloutLocked(ctx context.Context, e *entry, latest *release, before *view, force bool) (bool, error) {
	plan, chosen := r.settings.Rollouts[e.name]
	if !chosen && e.rollout() == nil {
		return false, nil
	}
	switch state := e.rollout(); {
	case state == nil:
		if e.record.Suspicion = nil; !r.beginRolloutLocked(e, latest) {
			return false, nil
		}
	case before != nil && before.claim != nil && before.claim.Digest == state.Digest: // or else this reload has begun it
		// The old version's restart comes first, as it may be what was meant.
		if old := cmp.Or(e.desired, e.lastGood); state.Stage != "" && old != nil {
			if err := r.askLocked(ctx, e, &request{release: old, reason: reloadReason}, force); err != nil {
				return true, err
			}
		}
		if state = e.rollout(); state != nil {
			if !chosen {
				plan = rollout.PlanOf(state)
			}
			e.record.Pin.Rollout = rollout.Begin(plan, rand.Text(), state.Digest)
			r.saveLaterLocked(e)
		}
	}
	r.chooseLocked(e)
	if err := r.awaitLocked(ctx, func() bool { return r.closing || !e.unsettled() && !e.awaitsCandidate() }); err != nil {
		return true, err
	} else if e.refusal() != nil {
		return true, r.errorf(wire.Conflict, e.name, "plugin %q was not reloaded: %v", e.name, e.refusal())
	}
	return true, nil
}

// awaitsCandidate reports whether it is yet to show if the folder's code runs as a candidate, fails, or gets no rollout.
func (e *entry) awaitsCandidate() bool {
	c := e.candidate
	return c.isStarting() || c != nil && c.obstacle != "" && !c.off && e.rollout() != nil && e.rollout().Stage == ""
}
