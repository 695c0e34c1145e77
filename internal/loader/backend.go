package loader

import (
	"context"
	"errors"

	"github.com/plughost/plughost/internal/wire"
)

// A backend is where an instance's handlers run. Its methods are those of [Instance].
//
// To add a kind of plugin, write a backend in a file like backend_child.go, and
// give it a case in startBackend. A new language needs no backend, only a
// runtime: see internal/launch/runtimes.go.
type backend interface {
	done() <-chan struct{}
	err() error // called only once done is closed
	abort()
	close()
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

// lifetime gives a backend its done and err. The first cause given to end counts.
type lifetime struct {
	life context.Context
	end  context.CancelCauseFunc
}

func newLifetime() lifetime {
	life, end := context.WithCancelCause(context.Background())
	return lifetime{life, end}
}

func (l lifetime) done() <-chan struct{} { return l.life.Done() }
func (l lifetime) err() error            { return context.Cause(l.life) }

var errStopped = errors.New("the plugin was stopped")

func errAborted() *wire.Error {
	return wire.Errorf(wire.Unavailable, "the call was cancelled, because its plugin is being stopped by force")
}
