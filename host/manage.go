package host

import (
	"context"
	"strings"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/sdk/plugin"
)

// Register adds a plugin that runs in this process, given the texts of its
// manifest, which has no "entry", and its config, which may be empty. It waits
// until the plugin serves, is idle, or is blocked for want of a dependency. One
// that cannot load is an error, and is not kept.
//
// Registering a name again replaces that plugin, as an edit of a folder would.
// No file can disable or shadow a registered plugin.
func (h *Host) Register(ctx context.Context, manifestJSON, config string, code plugin.Plugin) error {
	m, err := manifest.Parse([]byte(manifestJSON))
	if err != nil {
		return wire.Errorf(Invalid, "%v", err)
	}
	return h.reconciler.Register(ctx, m, []byte(config), code)
}

// ReloadOptions are the options of [Host.Reload].
type ReloadOptions struct {
	// Force cancels running calls instead of waiting for them, ends the old
	// process before the new one starts, and goes ahead if on_unload fails.
	Force bool
}

// Reload loads what a plugin's folder holds and lifts its pin. If nothing has
// changed it restarts the plugin. After an error the old version serves on.
// If ctx ends, the wait ends, but not the reload.
func (h *Host) Reload(ctx context.Context, name string, options ReloadOptions) error {
	return h.reconciler.Reload(ctx, name, options.Force)
}

// RollbackOptions are the options of [Host.Rollback].
type RollbackOptions struct {
	// To is a version, or the start of a digest, in the plugin's history. The
	// default is the version that was replaced last.
	To string
	// Candidate is as in [PromoteOptions]. With it, a drop that comes too late is refused, and restores nothing.
	Candidate string
	// Reason says why, in at most 500 bytes. The pin and the journal keep it.
	Reason string
	// Force is as in [ReloadOptions].
	Force bool
}

// Rollback restores an earlier version with its config, and pins the plugin there
// until a file is edited or added, or it is reloaded. It never writes to the
// plugin's folder. If ctx ends, the wait ends, but not the rollback.
func (h *Host) Rollback(ctx context.Context, name string, options RollbackOptions) error {
	const maxReason = 500
	if len(options.Reason) > maxReason {
		return wire.Errorf(Invalid, "the reason has %d bytes, and may have %d", len(options.Reason), maxReason)
	}
	options.Reason = strings.Join(strings.Fields(options.Reason), " ")
	return h.reconciler.Rollback(ctx, name, hotreload.RollbackOptions(options))
}

// PromoteOptions are the options of [Host.Promote].
type PromoteOptions struct {
	// Candidate, if set, is the version, or the start of the digest, that the candidate must have.
	Candidate string
}

// Promote makes a plugin's candidate serve, whatever its stage. [Host.Rollback] drops it.
// If ctx ends, the wait ends, but not the promotion.
func (h *Host) Promote(ctx context.Context, name string, options PromoteOptions) error {
	return h.reconciler.Promote(ctx, name, options.Candidate)
}

// Change is a file that is "added", "removed" or "changed".
type Change = inspect.Change

// Diff lists what a rollback to a version would change. See [RollbackOptions] for to.
func (h *Host) Diff(name, to string) ([]Change, error) { return h.reconciler.Diff(name, to) }

// Disable unloads a plugin, and before it those that depend on it. That holds
// over restarts, until [Host.Enable].
func (h *Host) Disable(ctx context.Context, name string) error {
	return h.reconciler.SetEnabled(ctx, name, false)
}

// Enable undoes [Host.Disable], and waits until the plugin has had its try at starting.
func (h *Host) Enable(ctx context.Context, name string) error {
	return h.reconciler.SetEnabled(ctx, name, true)
}
