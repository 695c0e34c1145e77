package hotreload

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wire"
)

// RollbackOptions are described in package host.
type RollbackOptions struct {
	To, Candidate, Reason string
	Force                 bool
}

// Rollback drops the candidate, or cancels the upgrade that is on its way, or else restores an earlier version.
func (r *Reconciler) Rollback(ctx context.Context, name string, options RollbackOptions) error {
	to, meant, why, force := options.To, options.Candidate, options.Reason, options.Force
	if why != "" {
		why = ": " + why
	}
	if r.isDeployed(name) {
		if dropped, err := r.dropInFleet(ctx, name, to, meant, why); dropped {
			return err
		}
		return r.rollBackFleet(ctx, name, to, why, force)
	}
	r.mu.Lock()
	defer r.unlock()
	for {
		e, err := r.awaitTurnLocked(ctx, name, force)
		if err != nil {
			return err
		}
		if c := e.candidate; meant != "" && !(e.hasCandidate() && inspect.PastVersion{Version: c.version, Digest: c.digest}.IsNamed(meant)) {
			return r.candidateGone(name, meant)
		} else if e.drops(to) {
			return r.dropByHandLocked(ctx, e, why)
		} else if pin := e.pinStatus(); to == "" && pin.Dropped && time.Since(e.droppedAt) < dropNotice {
			return r.justDropped(name, pin.Reason)
		} else if e.cancels(to) {
			return r.cancelUpgradeLocked(ctx, e, why, force)
		}
		version, err := r.chooseVersionLocked(e, to)
		if err != nil {
			return err
		}
		req, current, claim, sandbox := r.newRollbackLocked(e, version), e.record.Current, e.claim, r.settings.Sandbox
		if r.unlocked(func() { req.release, err = r.recall(e.name, version, claim, sandbox) }); err != nil {
			req.unhold()
			return r.errorf(wire.Conflict, name, "cannot roll back %q to %s: %v", name, version.Version, err)
		}
		unchanged := e.record.Current == current && e.claim == claim && req.release.checkedAgainst(rulesOf(r.settings.Sandbox, name))
		if unchanged && (force || e.request == nil) {
			r.explainLocked(req.pin, rollbackReason(*current, version)+why, CallerOf(ctx))
			req.reason += why
			return r.askLocked(ctx, e, req, force)
		}
		req.unhold() // something came between, so the choice is made again
	}
}

func rollbackReason(from, to record.Version) string {
	if from.Version == to.Version {
		return fmt.Sprintf("it was rolled back from %s (%.12s) to %s (%.12s)", from.Version, from.Digest, to.Version, to.Digest)
	}
	return fmt.Sprintf("it was rolled back from %s to %s", from.Version, to.Version)
}

// newRollbackLocked returns a request that still lacks its release.
func (r *Reconciler) newRollbackLocked(e *entry, version record.Version) *request {
	files, state := r.store.Versions.Hold(version.Digest), r.store.Records.Keep(version.State)
	return &request{
		restoring: true, version: version, pin: e.pinFolder(), unhold: func() { files(); state() },
		reason: "it was rolled back" + takesBack(e.record.Current.Config, version.Config),
	}
}

func (r *Reconciler) chooseVersionLocked(e *entry, to string) (record.Version, error) {
	stack := e.stack()
	if e.inProcess() || len(stack) == 0 {
		return record.Version{}, r.errorf(wire.Conflict, e.name, "plugin %q has nothing left to roll back to", e.name)
	}
	at, err := r.findOnStack(e.name, stack, to)
	return stack[at], err
}

func (r *Reconciler) findOnStack(name string, stack []record.Version, to string) (at int, _ error) {
	var kept []string
	for at, v := range stack {
		if pastVersion(v).IsNamed(to) {
			return at, nil
		}
		kept = append(kept, fmt.Sprintf("%s (%.12s)", v.Version, v.Digest))
	}
	return 0, r.errorf(wire.NotFound, name, "plugin %q cannot roll back to %q; it keeps %s", name, to, strings.Join(kept, ", "))
}

// Diff lists the files that a rollback to the same version would change.
func (r *Reconciler) Diff(name, to string) (changes []inspect.Change, err error) {
	r.mu.Lock()
	defer r.unlock()
	e, err := r.findLocked(name)
	var version record.Version
	if err == nil && (e.drops(to) || e.cancels(to)) {
		version = e.current()
	} else if err == nil {
		version, err = r.chooseVersionLocked(e, to)
	}
	if err != nil {
		return nil, err
	}
	current := e.current()
	defer r.store.Versions.Hold(current.Digest)()
	defer r.store.Versions.Hold(version.Digest)()
	r.unlocked(func() { changes, err = r.loader.Diff(current.Digest, version.Digest) })
	if !bytes.Equal(current.Config, version.Config) {
		changes = append(changes, inspect.Change{Path: "config.json", Kind: "changed"})
	}
	return changes, err
}

// incoming returns new code that will take the place of the last good version
// with no further edit, or nil. It may be starting, or wait for its turn or its
// first call. One that has failed does not count: whoever then asks for a
// rollback knows which version serves, and wants the one before it.
func (e *entry) incoming() *release {
	if e.inProcess() || e.claim == nil || e.deployed() != nil || e.record.Current == nil || !e.lastGood.usable() {
		return nil
	}
	if m := e.move; m != nil && m.upgrade && m.to.failure == nil && !m.cancelled && !m.to.sameCode(e.lastGood) {
		return m.to
	}
	if e.desired == nil || e.desired.sameCode(e.lastGood) || e.target != e.desired {
		return nil
	}
	return e.desired
}

// cancels reports whether a rollback to this version only calls off an upgrade.
func (e *entry) cancels(to string) bool {
	return e.incoming() != nil && pastVersion(*e.record.Current).IsNamed(to)
}

// cancelUpgradeLocked pins the last good version, and waits until the incoming one is gone.
func (r *Reconciler) cancelUpgradeLocked(ctx context.Context, e *entry, why string, force bool) error {
	reason := fmt.Sprintf("a rollback cancelled the upgrade to %s%s", e.incoming().Version, why)
	if force {
		r.hurryLocked(e)
	}
	if e.move != nil && e.move.upgrade {
		e.move.cancelled = true
	}
	e.request, e.probationUntil = nil, time.Time{}
	e.record.Pin, e.record.Suspicion = e.pinFolder(), nil
	r.explainLocked(e.record.Pin, reason, CallerOf(ctx))
	e.deployment.end(e.claim.Files)
	r.chooseLocked(e)
	r.passLocked()
	saveErr := r.saveLocked(e)
	if err := r.awaitLocked(ctx, func() bool { return e.move == nil && !e.unsettled() }); err != nil {
		return err
	}
	t := transition(e, e.label.state, reason)
	t.By = CallerOf(ctx)
	r.enterLocked(e, t)
	r.passLocked()
	return saveErr
}

// pinned reports whether the folder still holds what a rollback rejected. A
// missing file is no edit, since copying a folder back in passes through that.
func (b *basis) pinned() bool {
	if b.record.Pin == nil || !b.present() || b.inProcess() || b.deployed() != nil {
		return false
	} else if rollout := b.record.Pin.Rollout; rollout != nil {
		return rollout.Digest == b.claim.Digest
	}
	for path, now := range b.claim.Files {
		if now != b.record.Pin.Files[path] {
			return false
		}
	}
	return true
}

func (b *basis) pinFolder() *record.Pin {
	return &record.Pin{Files: b.claim.Files, ConfigSum: sum(b.claim.Config), Config: b.claim.Config}
}

// pinnedConfig returns the config for a restored version: its own, with what has
// been edited since. The rest of config.json belongs to the version in the folder.
func (b *basis) pinnedConfig() []byte {
	pin, own, file := b.record.Pin, b.lastGood.configText, b.claim.Config
	if pin.Edited != nil {
		own = pin.Edited
	}
	if pin.ConfigSum == sum(file) {
		return own
	}
	// A pin that has only the sum cannot tell what was edited.
	known := pin.Config != nil || pin.ConfigSum == sum(nil)
	if carried, ok := jsondoc.Carry(pin.Config, file, own); ok && known {
		return carried
	}
	return file
}

// choosePinnedLocked returns the restored version with its config, and notes in
// the pin when an edit of config.json has come into force.
func (r *Reconciler) choosePinnedLocked(e *entry) (*release, error) {
	pin, file := e.record.Pin, e.claim.Config
	if e.claim.Err != nil && file == nil {
		return e.lastGood, nil // the file may only be unreadable
	}
	if err := cmp.Or(e.claim.RootGone, e.checkConfigLoss()); err != nil {
		return nil, err
	}
	desired, err := e.built.edited, e.built.editedErr
	switch text := e.pinnedConfig(); {
	case e.built.editedDigest == e.lastGood.digest && bytes.Equal(text, e.built.editedText):
	case bytes.Equal(text, e.lastGood.configText):
		desired, err = e.lastGood, nil
	default:
		r.rereadLocked(e)
		return e.lastGood, nil
	}
	if err == nil && desired.same(e.lastGood) && (pin.Edited != nil || !bytes.Equal(pin.Config, file)) {
		pin.Config, pin.ConfigSum, pin.Edited = file, sum(file), nil
		r.saveLaterLocked(e)
	}
	return desired, err
}
