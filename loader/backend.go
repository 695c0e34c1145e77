package loader

import (
	"context"
	"errors"

	"github.com/plughost/plughost/internal/wire"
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
