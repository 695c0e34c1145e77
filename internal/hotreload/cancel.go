package hotreload

import (
	"context"
	"fmt"
	"time"
)

// incoming returns new code that will take the place of the last good version
// with no further edit, or nil. It may be starting, or wait for its turn or its
// first call. One that has failed does not count: whoever then asks for a
// rollback knows which version serves, and wants the one before it.
func (e *entry) incoming() *release {
	if e.code != nil || e.claim == nil || e.record.Current == nil || !e.lastGood.usable() {
		return nil
	}
	if m := e.move; m != nil && m.upgrade && m.to.failure == nil && !m.cancelled && !m.to.sameCode(e.lastGood) {
		return m.to
	}
	if e.offer == nil || e.offer.sameCode(e.lastGood) || e.target != e.offer {
		return nil
	}
	return e.offer
}

// cancels reports whether a rollback to this version only calls off an upgrade.
func (e *entry) cancels(to string) bool {
	return e.incoming() != nil && isNamed(*e.record.Current, to)
}

// cancelUpgradeLocked pins the last good version, and waits until the incoming one is gone.
func (r *Reconciler) cancelUpgradeLocked(ctx context.Context, e *entry, force bool) error {
	reason := fmt.Sprintf("a rollback cancelled the upgrade to %s", e.incoming().Version)
	if force {
		r.hurryLocked(e)
	}
	if e.move != nil && e.move.upgrade {
		e.move.cancelled = true
	}
	e.request, e.probationUntil = nil, time.Time{}
	e.record.Pin, e.record.Suspicion = e.pinFolder(), nil
	e.deployment.end(e.claim.Files)
	r.reviewLocked(e)
	r.reconcileLocked()

	r.mu.Unlock()
	saveErr := r.save(e)
	r.mu.Lock()
	if err := r.awaitLocked(ctx, func() bool { return e.move == nil && !e.unsettled() }); err != nil {
		return err
	}
	r.enterLocked(e, e.manifest(), e.label.state, reason)
	return saveErr
}

// cancelledLocked returns an error if a rollback has called off a part of the step.
// Unlike a newer edit, that counts up to the commit.
func (s *step) cancelledLocked() error {
	for _, m := range s.moves {
		if m.cancelled {
			return context.Canceled
		}
	}
	return nil
}
