package loader

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/sandbox"
	"github.com/plughost/plughost/manifest"
)

// A backend is where an instance's handlers run. If it ends by itself, it gives
// the cause to its starter's end.
//
// To add a kind of plugin, write a backend in a file like backend_child.go, and
// give it a case in startBackend. A new language needs no backend, only a
// runtime: see internal/launch/runtimes.go.
type backend interface {
	abort() // see [Instance.Abort]
	close() // see [Instance.Close]; it may be called twice
}

// startBackend starts the backend for the plugin's kind, and gives it and its
// handlers to the instance. After a failure it leaves nothing running.
func (s starter) startBackend(ctx context.Context, instance *Instance) error {
	switch {
	case s.Code != nil:
		return s.startCode(instance)
	case s.Manifest.Parts != nil:
		return s.startParts(ctx, instance)
	case s.Manifest.MCP != nil:
		return s.startMCP(ctx, instance)
	}
	return s.startChild(ctx, instance)
}

var errStopped = errors.New("the plugin was stopped")

func errAborted() *wire.Error {
	return wire.Errorf(wire.Unavailable, "the call was cancelled, because its plugin is being stopped by force")
}

// inflight gives a backend its abort, by tracking the calls that run in it.
type inflight struct {
	// cause tells this backend's abort from one that reached a call through its caller.
	cause   error
	running sync.Map // its keys are *context.CancelCauseFunc
}

func newInflight() *inflight { return &inflight{cause: errAborted()} }

// abortable lets abort end the wait for a bounded handler, and checks its result.
func (i *inflight) abortable(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		i.running.Store(&cancel, nil)
		defer i.running.Delete(&cancel)
		out, err := f(ctx, c, in)
		switch {
		case err != nil && context.Cause(ctx) == i.cause:
			return nil, errAborted()
		case err == nil && len(out) > 0 && !json.Valid(out):
			return nil, wire.Errorf(wire.PluginFault, "the result of %s is not valid JSON", c.Info.Event)
		}
		return out, err
	}
}

func (i *inflight) abort() {
	for cancel := range i.running.Range {
		(*cancel.(*context.CancelCauseFunc))(i.cause)
	}
}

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
	// Warning says what its packages may lack, or is "".
	Warning string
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
	reach    *sandbox.Reach
	paths    *atomic.Pointer[strings.Replacer]
}

// WithAuthorsPaths returns text with the author's folder in place of the working copy, which is another for each process.
func (i *Instance) WithAuthorsPaths(text string) string {
	if paths := i.paths.Load(); paths != nil {
		return paths.Replace(text)
	}
	return text
}

// Done is closed once the process has ended, or, without one, by Close. It does not touch the disk.
func (i *Instance) Done() <-chan struct{} { return i.life.Done() }

// Err says how the instance ended, with its last output, or is nil before Done. It does not touch the disk.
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
