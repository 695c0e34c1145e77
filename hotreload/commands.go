package hotreload

import (
	"context"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/sdk/plugin"
)

func (r *Reconciler) findLocked(name string) (*entry, error) {
	if e := r.entries[name]; e != nil && e.listed() {
		return e, nil
	}
	return nil, notFound(name, r.namesLocked((*entry).listed))
}

func notFound(name string, known []string) error {
	const maxName, maxTypos = 200, 2
	if len(name) > maxName {
		return wire.Errorf(wire.NotFound, "no plugin has a name of %d bytes", len(name))
	}
	if other, ok := suggest.Nearest(name, known, maxTypos); ok {
		return wire.Errorf(wire.NotFound, "no plugin is named %q; did you mean %q?", name, other)
	}
	return wire.Errorf(wire.NotFound, "no plugin is named %q", name)
}

func (r *Reconciler) errClosing(plugin string) error {
	return r.errorf(wire.Unavailable, plugin, "the host is shutting down")
}

// Register adds a plugin that runs in this process, or replaces one, and waits
// until it has settled. One that cannot load is taken out again.
func (r *Reconciler) Register(ctx context.Context, m *manifest.Manifest, config []byte, code plugin.Plugin) error {
	claim := &source.Claim{Folder: &loader.Folder{Manifest: m, Config: config}, Code: &code}
	_, invalid := r.newRelease(specOf(claim), claim, loader.Sandbox{})
	r.mu.Lock()
	defer r.unlock()
	if r.closing {
		return r.errClosing(m.Name)
	} else if invalid != nil {
		return r.errorf(wire.Invalid, m.Name, "%v", invalid)
	}
	undo := r.memory.Set(m.Name, claim)
	settled := func() bool { e := r.entries[m.Name]; return e == nil || !e.unsettled() }
	if err := r.awaitLocked(ctx, settled); err != nil {
		return err
	}
	e := r.entries[m.Name]
	if r.closing && (e == nil || e.lastGood == nil || e.lastGood.code != claim.Code) {
		return r.errClosing(m.Name)
	}
	if e == nil || !e.present() || e.claim.Code != claim.Code || e.refusal() == nil || e.decision.Blocked != nil {
		return nil
	}
	refusal := r.errorf(wire.Conflict, m.Name, "plugin %q was refused: %v", m.Name, e.refusal()) // while its secrets are still known
	undo()
	_ = r.awaitLocked(r.life, func() bool { return true }) // only a shutdown ends it
	return refusal
}

// SetEnabled enables or disables a plugin, over restarts too, and waits until
// that has taken effect.
func (r *Reconciler) SetEnabled(ctx context.Context, name string, enabled bool) error {
	if !enabled {
		flushing, cancel := context.WithTimeout(ctx, wire.Grace)
		defer cancel()
		_ = r.registry.FlushNotices(flushing, name) // a listener that hangs must not keep itself from being disabled
	}
	if r.isDeployed(name) {
		return r.setEnabledInFleet(ctx, name, enabled)
	}
	r.mu.Lock()
	defer r.unlock()
	e, err := r.findLocked(name)
	switch {
	case err != nil:
		return err
	case r.closing:
		return r.errClosing(name)
	case e.inProcess() && !enabled:
		return r.errorf(wire.Conflict, name, "plugin %q is registered in code, so it cannot be disabled", name)
	}
	was := e.record.Disabled
	e.record.Disabled = !enabled
	if by := r.disabledByLocked(e); enabled && by != "" {
		e.record.Disabled = was
		return r.errorf(wire.Conflict, name, "plugin %q is disabled by %s; change it there", name, by)
	}
	if enabled {
		e.clearFailure()
	}
	e.by = CallerOf(ctx)
	saveErr := r.saveLocked(e)
	if err := r.awaitSettledLocked(ctx, e); err != nil {
		return err
	}
	return saveErr
}
