package hotreload

import (
	"cmp"
	"errors"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/record"
)

// This file has a host follow the record of a deployed plugin. That record says what is to run,
// and has the stack, the pin and the disabled mark. The host's own has what ran here, with its states.

// following is how far an entry has got with the fleet's changes.
type following struct {
	agreed    *deployed.Record // the last that was no mere proposal
	order     deployed.Change  // why the desired release is to run
	setAside  string           // what the last move for it has set aside
	reloadDue bool
	reload    *request // the last that the fleet asked for
	blamed    string   // the ID of the record whose version this host has found bad
	noting    bool     // the fleet is being told how the version has fared
}

// deployed returns the fleet's record, or nil if the plugin is the host's own.
func (b *basis) deployed() *deployed.Record {
	if b.claim == nil {
		return nil
	}
	return b.claim.Deployed
}

// current returns the version that a rollback would replace. There must be one.
func (b *basis) current() record.Version {
	if d := b.deployed(); d != nil {
		return d.Current.Stored()
	}
	return *b.record.Current
}

// stack returns the versions that a rollback can restore, newest first.
func (b *basis) stack() []record.Version {
	if d := b.deployed(); d != nil {
		return d.Earlier()
	}
	return b.record.Stack
}

// versions returns those that the host's record or the fleet's names.
func (b *basis) versions() []*record.Version {
	versions := b.record.Versions()
	for _, v := range b.deployed().Versions() {
		versions = append(versions, new(v.Stored()))
	}
	return versions
}

func (b *basis) hasServed(digest string) bool {
	return slices.ContainsFunc(b.record.Versions(), func(v *record.Version) bool { return v.Digest == digest })
}

// doubt returns what is open after an automatic rollback, or nil.
func (b *basis) doubt() *record.Suspicion {
	if d := b.deployed(); d != nil {
		return d.Suspicion
	}
	return b.record.Suspicion
}

// rolledBack reports whether a pin holds, be it the host's or the fleet's.
func (b *basis) rolledBack() bool {
	return b.pinned() && b.record.Pin.Rollout == nil || b.deployed() != nil && b.deployed().Pin != nil
}

func (b *basis) disabled() bool {
	if d := b.deployed(); d != nil {
		return d.Disabled
	}
	return b.record.Disabled
}

// rejects reports whether a release must not be started.
func (e *entry) rejects(rel *release) bool {
	if e.claim == nil || rel.sameCode(e.desired) {
		return false
	}
	return slices.Contains(e.claim.Rejected, rel.digest) || e.record.Current != nil && e.record.Current.Withdrawn && rel.digest == e.currentDigest()
}

// noteRejectionLocked has the host's record say whether the fleet has rejected
// what last served, since an undeploy makes the fleet forget that.
func (r *Reconciler) noteRejectionLocked(e *entry) {
	switch digest := e.currentDigest(); {
	case digest == e.agreed.Digest(), e.deployed() == nil && e.desired != nil && e.desired.digest == digest:
		r.setWithdrawnLocked(e, false)
	case e.agreed != nil && slices.Contains(e.agreed.Rejected, digest):
		r.setWithdrawnLocked(e, true)
	}
}

func (r *Reconciler) setWithdrawnLocked(e *entry, withdrawn bool) {
	if last := e.record.Current; last != nil && last.Withdrawn != withdrawn {
		last.Withdrawn = withdrawn
		r.saveLaterLocked(e)
	}
}

var errRejected = errors.New("the fleet has rolled this version back, so it is not started again")

// fallback returns the last good release, if that may serve in the desired one's place.
func (e *entry) fallback() *release {
	if !e.lastGood.usable() || e.rejects(e.lastGood) && e.running().releaseOrNil() != e.lastGood {
		return nil
	}
	return e.lastGood
}

// takeOrderLocked notes what a new claim asks for beyond a release.
func (r *Reconciler) takeOrderLocked(e *entry, claim *source.Claim) {
	if claim == nil || claim.Deployed == nil {
		if e.following = (following{}); claim == nil && e.deployed() != nil {
			r.setWithdrawnLocked(e, true)
		} else if e.deployed() != nil && e.hasServed(claim.Digest) { // to go back to that waits for no rollout
			e.promoted = promotion{digest: claim.Digest}
		}
		return
	}
	if r.started && !e.present() { // a first deployment that fails must not bring back what had gone
		r.setWithdrawnLocked(e, true)
	}
	was, is := e.deployed(), claim.Deployed
	switch {
	case is.ID() == was.ID():
	case is.ID() == e.agreed.ID():
		e.order, e.reloadDue, e.reload = deployed.Change{Reason: "the fleet has not taken the change"}, false, nil
	default:
		e.setAside = ""
		e.order, e.reloadDue, e.reload = is.Last, was != nil && is.Reloads > was.Reloads, nil
		if e.clearFailure(); r.started {
			e.by = is.Last.By
		}
		if is.Last.Force {
			r.hurryLocked(e)
		}
	}
	if !claim.Proposed {
		e.agreed = is
	}
}

// beginReloadLocked restarts a deployed plugin whose release stays the same, if
// the fleet has asked for that, or has other packages for it than were installed here.
func (r *Reconciler) beginReloadLocked(e *entry) {
	if e.deployed() == nil || e.request != nil {
		return
	}
	otherPackages := e.reload == nil && e.built.latest != nil && e.built.latest.slow && e.desired != nil && !e.desired.slow && e.move == nil
	if (e.reloadDue || otherPackages) && e.desired != nil && e.desired == e.running().releaseOrNil() && r.mayRunLocked(e) {
		e.reload = &request{release: e.desired, reason: e.order.Reason, by: e.order.By, force: e.order.Force}
		e.request = e.reload
	}
	e.reloadDue = false
}

// requestFor returns the request that a move to a release carries out, or nil.
func (e *entry) requestFor(to *release, retry bool) *request {
	d := e.deployed()
	if e.request != nil || d == nil || to != e.desired || to == e.lastGood {
		return e.request
	}
	req := &request{release: to, reason: e.order.Reason, by: e.order.By, force: e.order.Force && !retry, standing: true}
	if e.record.Current == nil || to.digest == e.currentDigest() {
		return req
	}
	// To go back from what the fleet lacks is a rollback too, as after a proposal that came to nothing.
	at := slices.IndexFunc(e.record.Stack, func(v record.Version) bool { return v.Digest == to.digest })
	lacks := !slices.ContainsFunc(d.Stack, func(v deployed.Version) bool { return v.Digest == e.currentDigest() })
	if req.restoring, req.version = d.Pin != nil || at >= 0 && lacks, d.Current.Stored(); at >= 0 {
		req.version = e.record.Stack[at]
	}
	if req.restoring && e.order.Automatic {
		req.cause = errors.New(e.order.Reason)
	}
	return req
}

// lagLocked says why a deployed plugin is not as the fleet wants it, or returns nil.
func (r *Reconciler) lagLocked(e *entry) error {
	switch running := e.running(); {
	case e.deployed() == nil, r.disabledByLocked(e) != "" && running == nil:
		return nil
	case e.reload != nil && e.reload.err != nil:
		return e.reload.err
	case e.runsDesired() && r.enabledLocked(e):
		return running.partsErr
	case e.desired.usable() && e.decision.Idle && e.target == e.desired:
		return nil
	}
	return cmp.Or(e.refusal(), e.pastError, errUnderWay)
}

func (e *entry) runsDesired() bool {
	return e.desired.usable() && e.running().releaseOrNil() == e.desired
}

// standingLocked says what other hosts are to know of a plugin. What this host is proving is none of their concern.
func (r *Reconciler) standingLocked(e *entry) (lag string, changing bool) {
	if e.claim != nil && e.claim.Proposed {
		return "", e.agreed != nil && e.lastGood != nil && e.lastGood.digest != e.agreed.Digest()
	}
	return errorText(r.lagLocked(e)), e.unsettled() || e.request != nil
}

var errUnderWay = errors.New("the change is under way")
