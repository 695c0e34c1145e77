package loader

import (
	"context"
	"encoding/json"
	"os"
	"sync"

	"github.com/plughost/plughost/internal/loader/internal/launch"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/sdk/plugin"
)

// runtimes is what a Loader remembers between starts.
type runtimes struct {
	launcher launch.Launcher
	probe    sync.Once
	probed   sandbox.System
}

// system is found out only when a plugin needs it.
func (r *runtimes) system() sandbox.System {
	r.probe.Do(func() { r.probed = sandbox.Probe() })
	return r.probed
}

// Spec says what to start.
type Spec struct {
	Manifest *manifest.Manifest
	Config   *manifest.Config
	Digest   string         // a captured version, or
	Code     *plugin.Plugin // a plugin registered in code
	// SourceDir is the author's folder. It stands for the copy in logs and errors.
	SourceDir string
	DataDir   string
	// Log receives the plugin's log, and must not block.
	Log func(wire.LogLine)
	// Progress is told of slow work, and gets "" when that is over.
	Progress func(text string)
	// Ask serves the plugin's requests that belong to no running call.
	Ask func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
	// Declare, which may be nil, gets the whole set of what is known only at
	// run time. It may be called during Start, during on_load, or later.
	Declare func(Declared)
	Sandbox Sandbox
	// Replaces, if set, is the instance whose working parts this one must not lose.
	Replaces *Instance
}

// Start builds and starts a plugin, and shakes hands with it within the
// manifest's timeout. It does not call on_load. ctx bounds only the start, and
// after a failure nothing is left behind.
func (l *Loader) Start(ctx context.Context, spec Spec) (*Instance, error) {
	if spec.Log == nil {
		spec.Log = func(wire.LogLine) {}
	}
	if spec.Progress == nil {
		spec.Progress = func(string) {}
	}
	env, secrets, err := spec.Manifest.Environment(spec.Config, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	instance := &Instance{manifest: spec.Manifest, env: env}
	switch {
	case spec.Code != nil:
		instance.bind(spec)
	case spec.Manifest.Parts != nil:
		err = l.assemble(ctx, instance, spec)
	case spec.Manifest.MCP != nil:
		err = l.connect(ctx, instance, spec, invocation{env: env, secrets: secrets})
	default:
		err = l.spawn(ctx, instance, spec, invocation{command: spec.Manifest.Command, env: env, secrets: secrets})
	}
	if err != nil {
		return nil, err
	}
	if err := instance.checkHandlers(); err != nil {
		instance.Close()
		return nil, err
	}
	return instance, nil
}
