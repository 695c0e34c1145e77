package loader

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"sync"

	"github.com/plughost/plughost/internal/loader/internal/launch"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/internal/loader/internal/transcript"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/redact"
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
	// Secrets, which may be nil, holds those of all plugins. The instance's own
	// stay in it until the instance is closed.
	Secrets *redact.Set

	lease *redact.Lease
}

// transcript returns the transcript of a process that runs in copyDir.
func (s Spec) transcript(copyDir string) *transcript.Transcript {
	return transcript.New(s.Log, copyDir, s.SourceDir, s.lease)
}

// Start builds and starts a plugin, and shakes hands with it within the
// manifest's timeout. It does not call on_load. ctx bounds only the start, and
// after a failure nothing is left behind.
//
// An error that is wire.Invalid or a manifest.Problems lies in the files. One
// that is wire.Unavailable lies with another service.
func (l *Loader) Start(ctx context.Context, spec Spec) (*Instance, error) {
	if spec.Log == nil {
		spec.Log = func(wire.LogLine) {}
	}
	if spec.Progress == nil {
		spec.Progress = func(string) {}
	}
	m := spec.Manifest
	expanded, err := m.Expand(spec.Config, os.LookupEnv, spec.DataDir)
	if err != nil {
		return nil, err
	}
	spec.lease = cmp.Or(spec.Secrets, new(redact.Set)).Lease(m.Name, append(launch.InheritedSecrets(), expanded.Secrets...))
	instance := &Instance{manifest: m, env: expanded.Env, dataDir: spec.DataDir, secrets: spec.lease}
	call := invocation{command: expanded.Command, env: expanded.Env}
	for _, warning := range expanded.Warnings {
		spec.Log(wire.LogLine{Level: "warn", Message: warning.String()})
	}
	switch {
	case spec.Code != nil:
		instance.bind(spec)
	case m.Parts != nil:
		err = l.assemble(ctx, instance, spec)
	case m.MCP != nil:
		err = l.connect(ctx, instance, spec, call)
	default:
		err = l.spawn(ctx, instance, spec, call)
	}
	if err != nil {
		spec.lease.End()
		return nil, err
	}
	if err := instance.checkHandlers(); err != nil {
		instance.Close()
		return nil, err
	}
	return instance, nil
}
