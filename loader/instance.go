package loader

import (
	"context"
	"os"
	"slices"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// Instance is a running version of a plugin. The loader sets its fields in
// [Loader.Start], and never changes them later.
type Instance struct {
	// Handlers holds every declared tool, hook and offer, and the optional
	// handlers that the plugin has, by their names in the plugin protocol.
	Handlers map[string]wire.Func
	// PID is the plugin's own process, or 0 if it has none.
	PID int
	// Confinement says in one line what is and is not enforced. It is "" for a plugin that is not confined.
	Confinement string
	// Trouble says which of the manifest's Parts do not serve, and why.
	Trouble error
	// Retryable says that one of those is a server that RetryParts may yet start.
	Retryable bool

	backend  backend
	life     context.Context
	end      context.CancelCauseFunc
	manifest *manifest.Manifest
	env      []string
	dataDir  string
	lease    *redact.Lease
}

// Done is closed once the process has ended, or, without one, by Close. It does not touch the disk.
func (i *Instance) Done() <-chan struct{} { return i.life.Done() }

// Err says how the instance ended, with its last output. It is nil until Done
// is closed. It does not touch the disk.
func (i *Instance) Err() error { return context.Cause(i.life) }

// Accepts reports whether config can be given to this instance through
// on_reload, without a restart. It does not touch the disk.
func (i *Instance) Accepts(config *manifest.Config) bool {
	if i.Handlers[wire.OnReload] == nil {
		return false
	}
	expanded, err := i.manifest.Expand(config, os.LookupEnv, i.dataDir)
	return err == nil && slices.Equal(expanded.Env, i.env)
}

// Abort cancels the running calls, which return wire.Unavailable at once.
// Later calls are served as usual. It does not touch the disk.
func (i *Instance) Abort() { i.backend.abort() }

// Close ends the process and its descendants in bounded time, and releases its
// working copy. It touches the disk, and is safe to call twice.
func (i *Instance) Close() {
	i.backend.close()
	i.end(errStopped)
	i.lease.End()
}
