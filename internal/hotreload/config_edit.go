package hotreload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// writeTries bounds how often a write starts over because the file changed under it.
const writeTries = 5

// edits is what the editors of one plugin's config share.
type edits struct {
	busy bool   // one edit at a time, so that each gets its own verdict
	key  string // of the revisions

	secrecy manifest.Secrecy
	stored  map[string]*manifest.Manifest // of the record's versions, by digest; nil if it is lost
}

// Saved says what became of an edit that was not refused.
type Saved struct {
	Config   json.RawMessage // as Config gives it, or nil
	Revision string
	// Reason says why the edit is not in force, and Failed that this is a failure.
	Reason string
	Failed bool
}

// EditConfig edits a plugin's config, if it is at that revision or revision is "",
// and waits for the effect. After an error the config is as it was. If ctx ends
// once the file is written, only the wait ends.
func (r *Reconciler) EditConfig(ctx context.Context, name string, edit manifest.Edit, revision string) (Saved, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.findLocked(name)
	if err == nil {
		err = r.awaitLocked(ctx, func() bool { return !e.edits.busy })
	}
	if err != nil {
		return Saved{}, err
	} else if r.closing {
		return Saved{}, r.errorf(wire.Unavailable, e, "the host is shutting down")
	}

	var saved Saved
	var editErr error
	done := false
	e.edits.busy = true
	r.tasks.Go(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		saved, editErr = r.editLocked(ctx, e, edit, revision)
		e.edits.busy, done = false, true
		r.reconcileLocked()
	})
	if err := r.awaitLocked(ctx, func() bool { return done }); err != nil {
		return Saved{}, err
	}
	if known, ok := errors.AsType[*wire.Error](editErr); ok {
		return Saved{}, r.errorf(known.Code, e, "%v", editErr)
	}
	return saved, editErr
}

func (r *Reconciler) editLocked(ctx context.Context, e *entry, edit manifest.Edit, revision string) (Saved, error) {
	for range writeTries {
		r.unlocked(func() { r.survey.Refresh(e.name) })
		if err := errors.Join(r.awaitLocked(ctx, func() bool { return !e.unsettled() }), ctx.Err()); err != nil {
			return Saved{}, err
		}
		if revision != "" && revision != e.configRevision() {
			return Saved{}, wire.Errorf(wire.Conflict, "the config of plugin %q has changed since it was read; read it again", e.name)
		}
		d, err := r.draftLocked(e, edit)
		switch {
		case err != nil:
			return Saved{}, err
		case d.release == nil:
			return r.savedLocked(e, e.running != nil), nil
		case e.code != nil:
			err = r.offerCodeLocked(r.life, e, d.release)
			return r.savedLocked(e, e.runs(d.release)), err
		}
		if saved, err := r.saveDraftLocked(e, d); !errors.Is(err, loader.ErrConfigChanged) {
			return saved, err
		}
	}
	return Saved{}, wire.Errorf(wire.Conflict, "the config.json of plugin %q keeps changing; try again", e.name)
}

// unlocked gives the lock up for work on the disk.
func (r *Reconciler) unlocked(work func()) {
	r.mu.Unlock()
	defer r.mu.Lock()
	work()
}

// runs reports whether the plugin serves with the config of rel.
func (e *entry) runs(rel *release) bool {
	return e.running != nil && bytes.Equal(e.running.release.config.JSON, rel.config.JSON)
}

// saveDraftLocked writes a draft, and takes it back if the code that serves will not have it.
func (r *Reconciler) saveDraftLocked(e *entry, d *configDraft) (saved Saved, err error) {
	dir, serving := e.dir(), e.running.itsRelease()
	if !bytes.Equal(d.before, d.after) {
		if r.unlocked(func() { err = loader.ReplaceConfig(dir, d.before, d.after) }); err != nil {
			return Saved{}, err
		}
	}
	pin, pinBefore := e.record.Pin, clone(e.record.Pin)
	if e.pinned() {
		pin.Config, pin.ConfigSum, pin.Edited = d.after, sum(d.after), d.release.source
	}
	r.rereadLocked(e)
	offer := e.offer
	if !bytes.Equal(e.configFile(), d.after) {
		offer = nil // it is somebody else's
	}
	took := false
	err = r.awaitLocked(r.life, func() bool {
		took = took || e.runs(d.release)
		return !e.unsettled()
	})
	if err != nil || took || offer == nil || offer.failure == nil || !offer.sameCode(serving) {
		if saved = r.savedLocked(e, took); !took && !bytes.Equal(e.configFile(), d.after) {
			saved.Reason, saved.Failed = "config.json was changed again before it could take effect", true
		}
		return saved, nil
	}

	refusal := d.refusal(e, offer)
	if pin != nil {
		pin.Config, pin.ConfigSum, pin.Edited = pinBefore.Config, pinBefore.ConfigSum, pinBefore.Edited
	}
	if r.unlocked(func() { err = d.undo(dir) }); err != nil {
		refusal.Message += fmt.Sprintf("\nthe edit is still in the file, as it could not be taken back: %v", err)
	}
	r.rereadLocked(e)
	_ = r.awaitLocked(r.life, func() bool { return !e.unsettled() }) // only a shutdown ends it
	return Saved{}, refusal
}

// rereadLocked has what an edit wrote count at once, and makes its part in a pin durable.
func (r *Reconciler) rereadLocked(e *entry) {
	pinned := e.record.Pin != nil
	r.unlocked(func() {
		if r.survey.Refresh(e.name); pinned {
			r.saveOrLog(e)
		}
	})
	r.reconcileLocked()
	r.reviewLocked(e)
}

func (d *configDraft) refusal(e *entry, offer *release) *wire.Error {
	verdict := "did not start with the config, so it keeps the one it has"
	if _, refused := errors.AsType[configRefusal](offer.failure); refused {
		verdict = "refused the config"
	}
	if d.shared {
		return wire.Errorf(wire.Conflict, "config.json has another change that is not in force, and with both edits plugin %q %s: %v", e.name, verdict, offer.failure)
	}
	return wire.Errorf(wire.Invalid, "plugin %q %s: %v", e.name, verdict, offer.failure)
}

// undo takes the edit out of the file, and leaves what others have written since.
func (d *configDraft) undo(dir string) (err error) {
	for range writeTries {
		var now []byte
		if now, err = loader.ReadConfig(dir); err != nil || now == nil || bytes.Equal(now, d.before) {
			return err
		}
		restored, ok := d.before, true
		if !bytes.Equal(now, d.after) {
			restored, ok = jsondoc.Undo(d.before, d.after, now)
		}
		if !ok {
			return loader.ErrConfigChanged
		}
		if err = loader.ReplaceConfig(dir, now, restored); !errors.Is(err, loader.ErrConfigChanged) {
			break
		}
	}
	return err
}

func (r *Reconciler) savedLocked(e *entry, inForce bool) Saved {
	saved := Saved{Config: e.shownConfig(), Revision: e.configRevision()}
	refusal := cmp.Or(e.refusal(), e.syntaxError())
	switch {
	case inForce:
	case r.closing || r.disabledByLocked(e) != "" || e.verdict.Blocked != nil:
		_, reason := r.whyStoppedLocked(e)
		saved.Reason = "the plugin does not run: " + reason
	case e.running != nil:
		saved.Failed = true
		saved.Reason = fmt.Sprintf("version %s serves on with the config it has, as what the folder holds does not load: %v", e.running.release.Version, e.problem())
	case e.verdict.Idle && refusal != nil:
		saved.Reason, saved.Failed = fmt.Sprintf("what the folder holds does not load: %v", refusal), true
	case e.verdict.Idle:
		saved.Reason = "the plugin is idle, and gets it at its first call"
	default:
		saved.Reason, saved.Failed = fmt.Sprintf("the plugin did not start: %v", e.problem()), true
	}
	saved.Reason = r.observer.Redact(saved.Reason)
	return saved
}
