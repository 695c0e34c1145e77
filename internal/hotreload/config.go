package hotreload

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// Config returns a plugin's config in force, without its secrets.
func (r *Reconciler) Config(name string) (json.RawMessage, error) {
	rel, err := r.releaseInForce(name)
	if err != nil {
		return nil, err
	}
	return rel.config.Redacted, nil
}

// SharedConfig returns the part of a plugin's config that others may read.
func (r *Reconciler) SharedConfig(name string) (json.RawMessage, error) {
	rel, err := r.releaseInForce(name)
	if err != nil {
		return nil, err
	}
	return rel.manifest.Shared(rel.config), nil
}

func (r *Reconciler) releaseInForce(name string) (*release, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.findLocked(name)
	if err != nil {
		return nil, err
	}
	if rel := e.inForce(); rel != nil {
		return rel, nil
	}
	return nil, r.errorf(wire.Conflict, e, "plugin %q has no config in force: %v", name, e.refusal())
}

// SetConfig checks a config, writes it to the plugin's folder, and waits until it
// is in force. If the running plugin refuses it, the old file is put back.
func (r *Reconciler) SetConfig(ctx context.Context, name string, source []byte) error {
	r.survey.Refresh(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reconcileLocked()
	e, err := r.findLocked(name)
	if err != nil {
		return err
	}
	rel, err := r.checkEditLocked(e, source)
	if err != nil {
		return err
	}
	if e.code != nil {
		return r.offerCodeLocked(ctx, e, rel)
	}

	dir, previous := e.claim.Dir, e.claim.Config
	if e.pinned() && e.record.Pin.ConfigSum == sum(rel.source) {
		e.record.Pin.ConfigSum = "" // the rejected file is asked for after all
	}
	if err := r.writeConfigLocked(ctx, e, dir, rel.source); err != nil {
		return err
	}
	refusal := e.refusal()
	if refusal == nil || e.verdict.Blocked != nil {
		return nil
	}
	err = r.errorf(wire.Invalid, e, "plugin %q refused the config: %v", name, refusal)
	if e.running != nil {
		if undoErr := r.writeConfigLocked(ctx, e, dir, previous); undoErr != nil {
			return errors.Join(err, undoErr)
		}
	}
	return err
}

// checkEditLocked makes a release of an edited config, and the code that would get it.
func (r *Reconciler) checkEditLocked(e *entry, edit []byte) (*release, error) {
	var b blueprint
	switch {
	case r.closing:
		return nil, r.errorf(wire.Unavailable, e, "the host is shutting down")
	case e.code != nil:
		b = e.code.blueprint
	case e.pinned() && e.lastGood != nil:
		b = e.lastGood.blueprint
	case e.claim != nil && e.claim.Manifest != nil:
		b = blueprint{manifest: e.claim.Manifest, source: e.claim.Config}
	default:
		return nil, r.errorf(wire.Conflict, e, "plugin %q has no readable manifest to check a config against", e.name)
	}
	if shown := e.inForce(); shown != nil {
		b.source = shown.source
	}
	source, err := manifest.KeepSecrets(edit, b.source)
	var rel *release
	if err == nil {
		rel, err = r.withConfigLocked(e, b, source)
	}
	if err != nil {
		return nil, r.errorf(wire.Invalid, e, "%v", err)
	}
	return rel, nil
}

// writeConfigLocked gives the lock up to write config.json, and waits for the effect.
func (r *Reconciler) writeConfigLocked(ctx context.Context, e *entry, dir string, source []byte) error {
	r.mu.Unlock()
	err := loader.WriteConfig(dir, source)
	r.survey.Refresh(e.name)
	r.mu.Lock()
	if err != nil {
		return err
	}
	r.reviewLocked(e)
	return r.awaitLocked(ctx, func() bool { return !e.unsettled() })
}

// edits is what the editors of one plugin's config share.
type edits struct{}
