package hotreload

import (
	"cmp"
	"fmt"

	"github.com/plughost/plughost/internal/hotreload/internal/survey"
	"github.com/plughost/plughost/internal/loader"
)

func (r *Reconciler) takeClaimLocked(name string, claim *survey.Claim) {
	e := r.entryLocked(name)
	if claim != nil && claim.Warning != "" && (e.claim == nil || e.claim.Warning != claim.Warning) {
		r.observer.Logger().Warn().Str("plugin", name).Msg(claim.Warning)
	}
	if claim == nil {
		r.noteRemovalLocked(e)
	}
	e.claim, e.stale = claim, false
	if e.offer != nil && e.offer.failure == loader.ErrChanged {
		e.offer.failure = nil
	}
	switch {
	case claim == nil:
		e.described = nil
		e.forgive()
	case claim.Manifest != nil:
		e.described = claim.Manifest
	}
	r.observer.SetDebug(name, claim != nil && claim.Debug)
	r.reviewLocked(e)
}

// reviewLocked works out the offer again, after a change of the folder, the
// record or the sandbox.
func (r *Reconciler) reviewLocked(e *entry) {
	if last := e.lastGood; last != nil && last.code == nil && last.terms != termsOf(r.settings.Sandbox, e.name) {
		e.lastGood = nil // it has to ask the sandbox again
	}
	var recallErr error
	if e.lastGood == nil && e.record.Current != nil && e.claim != nil && e.code == nil {
		e.lastGood, recallErr = r.recallLocked(e, *e.record.Current)
	}
	var offer *release
	var err error
	switch {
	case e.code != nil:
		offer = e.code
	case e.claim == nil:
	case !e.pinned():
		offer, err = r.folderReleaseLocked(e)
	case e.lastGood == nil:
		err = fmt.Errorf("the version that it was rolled back to cannot be loaded (`plughost reload %s` loads the folder): %w", e.name, recallErr)
	default:
		offer, err = r.pinnedOfferLocked(e)
	}
	e.offer, e.offerErr = e.intern(offer), err
	r.learnSecretsLocked(e)

	// An edit that makes the folder hold the restored code takes no step, but ends the pin too.
	if e.record.Pin != nil && e.claim != nil && !e.pinned() && e.offer != nil && e.offer.sameCode(e.lastGood) && e.code == nil {
		e.record.Pin = nil
		r.saveLater(e)
	}
}

func (r *Reconciler) folderReleaseLocked(e *entry) (*release, error) {
	f := e.claim.Folder
	if err := cmp.Or(e.claim.Stranded, f.Err, e.checkConfigLoss()); err != nil {
		return nil, err
	}
	return r.newReleaseLocked(blueprint{manifest: f.Manifest, source: f.Config, digest: f.Digest, folder: f}, f.Dir)
}

// intern returns the known release that equals rel, if there is one. So equal
// content is no change, and what has failed is not tried again.
func (e *entry) intern(rel *release) *release {
	for _, known := range [...]*release{e.lastGood, e.offer} {
		if rel != nil && rel.same(known) {
			known.folder = rel.folder
			return known
		}
	}
	return rel
}

// pinned reports whether the folder still holds what a rollback rejected. A
// missing file is no edit, since copying a folder back in passes through that.
func (e *entry) pinned() bool {
	if e.record.Pin == nil || e.claim == nil || e.code != nil {
		return false
	}
	for path, now := range e.claim.Files {
		if now != e.record.Pin.Files[path] {
			return false
		}
	}
	return true
}
