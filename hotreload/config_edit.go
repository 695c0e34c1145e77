package hotreload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
)

// writeTries bounds how often a write starts over because the file changed under it.
const writeTries = 5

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
func (r *Reconciler) EditConfig(ctx context.Context, name string, edit configedit.Edit, revision string) (Saved, error) {
	r.mu.Lock()
	defer r.unlock()
	e, err := r.findLocked(name)
	if err == nil {
		err = r.awaitLocked(ctx, func() bool { return !e.editing })
	}
	if err != nil {
		return Saved{}, err
	} else if r.closing {
		return Saved{}, r.errClosing(name)
	} else if r.entries[name] != e {
		return Saved{}, r.errorf(wire.Conflict, name, "plugin %q has been removed", name)
	}

	var saved Saved
	var editErr error
	done := false
	e.editing = true
	r.tasks.Go(func() {
		r.mu.Lock()
		defer r.unlock()
		saved, editErr = r.editLocked(ctx, e, edit, revision)
		e.editing, done = false, true
		r.passLocked()
	})
	if err := r.awaitLocked(ctx, func() bool { return done }); err != nil {
		return Saved{}, err
	}
	if known, ok := errors.AsType[*wire.Error](editErr); ok {
		return Saved{}, r.errorf(known.Code, name, "%v", editErr)
	}
	return saved, editErr
}

func (r *Reconciler) editLocked(ctx context.Context, e *entry, edit configedit.Edit, revision string) (Saved, error) {
	// In a fleet each further try means that another host's edit has been made.
	for try := 0; try < writeTries || e.deployed() != nil; try++ {
		if err := r.awaitLatestLocked(ctx, e); err != nil {
			return Saved{}, err
		}
		if revision != "" && revision != r.revision(new(r.viewLocked(e))) {
			return Saved{}, wire.Errorf(wire.Conflict, "the config of plugin %q has changed since it was read; read it again", e.name)
		}
		d, err := r.draftLocked(e, edit)
		if err != nil {
			return Saved{}, err
		}
		if d.release == nil {
			return r.savedLocked(e, e.running() != nil), nil
		}
		save := r.saveDraftLocked
		if d.claim.Deployed != nil {
			save = r.saveDraftInFleetLocked
		}
		if saved, err := save(ctx, e, d); !errors.Is(err, loader.ErrChanged) {
			return saved, err
		}
	}
	return Saved{}, wire.Errorf(wire.Conflict, "the config.json of plugin %q keeps changing; try again", e.name)
}

// awaitLatestLocked waits until a plugin has settled on what its source has now.
func (r *Reconciler) awaitLatestLocked(ctx context.Context, e *entry) (err error) {
	if e.deployed() != nil {
		r.unlocked(func() { err = r.catchUp(ctx) })
	} else {
		r.unlocked(func() { r.sources.Refresh(e.name) })
	}
	if err != nil {
		return err
	}
	proposed := func() bool { return e.claim != nil && e.claim.Proposed && !r.closing }
	return errors.Join(r.awaitLocked(ctx, func() bool { return !e.unsettled() && !proposed() }), ctx.Err())
}

// runs reports whether the plugin serves with the config of rel.
func (e *entry) runs(rel *release) bool {
	return e.running() != nil && bytes.Equal(e.running().release.config.JSON, rel.config.JSON)
}

// saveDraftLocked writes a draft, and takes it back if the code that serves will not have it.
func (r *Reconciler) saveDraftLocked(ctx context.Context, e *entry, d *configDraft) (saved Saved, err error) {
	serving, by := e.running().releaseOrNil(), CallerOf(ctx)
	e.by = by
	defer func() { e.by = "" }()
	if r.unlocked(func() { err = d.write() }); err != nil {
		return Saved{}, err
	}
	var pinBefore record.Pin
	pin := e.record.Pin
	if pin != nil {
		pinBefore = *pin
	}
	if e.pinned() {
		pin.Config, pin.ConfigSum, pin.Edited = d.after, sum(d.after), d.release.configText
	}
	r.refreshLocked(e)
	written := func() bool { return e.present() && bytes.Equal(e.claim.Config, d.after) }
	desired := e.desired
	if !written() {
		desired = nil // it is somebody else's
	}
	took := false
	err = r.awaitLocked(r.life, func() bool {
		took = took || e.runs(d.release)
		return !e.unsettled()
	})
	if err != nil || took || desired == nil || desired.failure == nil || !desired.sameCode(serving) && desired.code == nil {
		if saved = r.savedLocked(e, took); !took && !written() {
			saved.Reason, saved.Failed = "config.json was changed again before it could take effect", true
		}
		if !took { // no transition has told of it
			r.journalIdleEditLocked(e, by)
		}
		return saved, nil
	}

	refusal := d.refusal(e, desired.failure)
	if pin != nil {
		pin.Config, pin.ConfigSum, pin.Edited = pinBefore.Config, pinBefore.ConfigSum, pinBefore.Edited
	}
	if r.unlocked(func() { err = d.undo() }); err != nil {
		refusal.Message += fmt.Sprintf("\nthe edit is still in the file, as it could not be taken back: %v", err)
	}
	r.refreshLocked(e)
	_ = r.awaitSettledLocked(r.life, e) // only a shutdown ends it
	return Saved{}, refusal
}

func (r *Reconciler) journalIdleEditLocked(e *entry, by string) {
	t := transition(e, e.label.state, "its config was edited, which is not in force yet")
	t.By = by
	r.journalLocked(t)
}

// refreshLocked has what an edit wrote count at once, and makes its part in a pin durable.
func (r *Reconciler) refreshLocked(e *entry) {
	if r.unlocked(func() { r.sources.Refresh(e.name) }); e.record.Pin != nil {
		r.saveOrLogLocked(e)
	}
	r.rereadLocked(e)
	_ = r.awaitLocked(r.life, func() bool { return e.reading == 0 }) // only a shutdown ends it
}

func (d *configDraft) refusal(e *entry, failure error) *wire.Error {
	what := "did not start with the config, so it keeps the one it has"
	if _, refused := errors.AsType[configRefusal](failure); refused {
		what = "refused the config"
	}
	switch {
	case d.claim.Code != nil:
		return wire.Errorf(wire.Conflict, "plugin %q was refused: %v", e.name, failure)
	case d.shared:
		return wire.Errorf(wire.Conflict, "config.json has another change that is not in force, and with both edits plugin %q %s: %v", e.name, what, failure)
	}
	return wire.Errorf(wire.Invalid, "plugin %q %s: %v", e.name, what, failure)
}

// write fails with loader.ErrChanged if the config is no longer what the draft was made from.
func (d *configDraft) write() error {
	if bytes.Equal(d.before, d.after) {
		return nil
	}
	return d.claim.EditConfig(func(now []byte) ([]byte, error) {
		if !bytes.Equal(now, d.before) {
			return nil, loader.ErrChanged
		}
		return d.after, nil
	})
}

// undo takes the edit out of the file, and leaves what others have written since.
func (d *configDraft) undo() (err error) {
	for range writeTries {
		err = d.claim.EditConfig(func(now []byte) ([]byte, error) {
			switch {
			case now == nil || bytes.Equal(now, d.before):
				return now, nil
			case bytes.Equal(now, d.after):
				return d.before, nil
			}
			if restored, ok := jsondoc.Undo(d.before, d.after, now); ok {
				return restored, nil
			}
			return nil, errors.New("config.json was changed by someone else")
		})
		if !errors.Is(err, loader.ErrChanged) {
			break
		}
	}
	return err
}

func (r *Reconciler) savedLocked(e *entry, inForce bool) Saved {
	v := new(r.viewLocked(e))
	saved := Saved{Config: v.shownConfig(), Revision: r.revision(v)}
	refusal := cmp.Or(e.refusal(), e.syntaxError())
	switch {
	case inForce:
	case r.closing || r.disabledByLocked(e) != "" || e.decision.Blocked != nil:
		_, reason := r.whyStoppedLocked(e)
		saved.Reason = "the plugin does not run: " + reason
	case e.running() != nil:
		saved.Failed = true
		saved.Reason = fmt.Sprintf("version %s serves on with the config it has, as what the folder holds does not load: %v", e.running().release.Version, e.problem())
	case e.decision.Idle && refusal != nil:
		saved.Reason, saved.Failed = fmt.Sprintf("what the folder holds does not load: %v", refusal), true
	case e.decision.Idle:
		saved.Reason = "the plugin is idle, and gets it at its first call"
	default:
		saved.Reason, saved.Failed = fmt.Sprintf("the plugin did not start: %v", e.problem()), true
	}
	saved.Reason = r.observer.Redact(saved.Reason)
	return saved
}
