package hotreload

import (
	"context"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/sdk/plugin"
)

func (r *Reconciler) findLocked(name string) (*entry, error) {
	if e := r.entries[name]; e != nil && e.listed() {
		return e, nil
	}
	const maxName, maxTypos = 200, 2
	if len(name) > maxName {
		return nil, wire.Errorf(wire.NotFound, "no plugin has a name of %d bytes", len(name))
	}
	if other, ok := suggest.Nearest(name, r.namesLocked((*entry).listed), maxTypos); ok {
		return nil, wire.Errorf(wire.NotFound, "no plugin is named %q; did you mean %q?", name, other)
	}
	return nil, wire.Errorf(wire.NotFound, "no plugin is named %q", name)
}

func (e *entry) listed() bool { return e.present() || e.alive() }

// Register adds a plugin that runs in this process, or replaces one, and waits
// until it has settled. One that cannot load is taken out again.
func (r *Reconciler) Register(ctx context.Context, m *manifest.Manifest, config []byte, code plugin.Plugin) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entryLocked(m.Name)
	if r.closing {
		return r.errorf(wire.Unavailable, e, "the host is shutting down")
	}
	rel, err := r.newReleaseLocked(blueprint{manifest: m, source: config, code: &code}, "")
	if err != nil {
		return r.errorf(wire.Invalid, e, "%v", err)
	}
	return r.offerCodeLocked(ctx, e, rel)
}

func (r *Reconciler) offerCodeLocked(ctx context.Context, e *entry, rel *release) error {
	previous := e.code
	if e.code = e.intern(rel); previous == nil && e.running == nil {
		e.lastGood = nil // a folder's version is no stand-in for code
	}
	rel = e.code
	r.reviewLocked(e)
	if err := r.awaitLocked(ctx, func() bool { return !e.unsettled() }); err != nil {
		return err
	}
	refusal := e.refusal()
	if refusal == nil || e.code != rel || e.verdict.Blocked != nil {
		return nil
	}
	err := r.errorf(wire.Conflict, e, "plugin %q was refused: %v", e.name, refusal) // while its secrets are still known
	e.code = previous
	r.reviewLocked(e)
	r.reconcileLocked()
	return err
}

// SetEnabled enables or disables a plugin, over restarts too, and waits until
// that has taken effect.
func (r *Reconciler) SetEnabled(ctx context.Context, name string, enabled bool) error {
	if !enabled {
		flushing, cancel := context.WithTimeout(ctx, wire.Grace)
		defer cancel()
		_ = r.registry.FlushNotices(flushing, name) // a listener that hangs must not keep itself from being disabled
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.findLocked(name)
	switch {
	case err != nil:
		return err
	case r.closing:
		return r.errorf(wire.Unavailable, e, "the host is shutting down")
	case e.code != nil && !enabled:
		return r.errorf(wire.Conflict, e, "plugin %q is registered in code, so it cannot be disabled", name)
	}
	was := e.record.Disabled
	e.record.Disabled = !enabled
	if by := r.disabledByLocked(e); enabled && by != "" {
		e.record.Disabled = was
		return r.errorf(wire.Conflict, e, "plugin %q is disabled by %s; change it there", name, by)
	}
	if enabled {
		e.forgive()
	}
	r.mu.Unlock()
	saveErr := r.save(e)
	r.mu.Lock()
	if err := r.awaitLocked(ctx, func() bool { return !e.unsettled() }); err != nil {
		return err
	}
	return saveErr
}
