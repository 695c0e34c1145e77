package loader

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/sdk/plugin"
)

// Spec says what to start. Only Manifest, and either Digest with SourceDir or Code, are required.
type Spec struct {
	Manifest *manifest.Manifest
	// Digest names a captured version.
	Digest string
	// Previous is the digest of the plugin's last version, whose packages it keeps if it asks for the same.
	Previous string
	// Resolved is what [Loader.Resolved] gave for the version on another host. Exactly those packages are installed.
	Resolved []byte
	// SourceDir is the author's folder. Logs and errors name it in place of the working copy.
	SourceDir string
	// Code is a plugin registered in code. It runs in this process.
	Code *plugin.Plugin

	// Config is the manifest's defaults if it is nil.
	Config *manifest.Config
	// DataDir is the plugin's data folder in the state folder if it is "".
	DataDir string
	// Throwaway runs the version in a plain copy, which neither gets what the
	// plugin wrote earlier nor keeps what it writes. It does not affect DataDir.
	Throwaway bool
	// Sandbox is the operator's policy. Without one, a plugin is confined if it asks to be.
	Sandbox Sandbox
	// BuildTimeout bounds an installation of packages, and a compilation. It is DefaultBuildTimeout if it is 0.
	BuildTimeout time.Duration
	// Replaces is an instance whose working parts the new one must have too.
	Replaces *Instance
	// Secrets is redacted from the plugin's output, and holds the plugin's own secrets
	// until the instance is closed. If it is nil, only those are redacted.
	Secrets *redact.Set

	// Log receives the plugin's log, and must not block.
	Log func(wire.LogLine)
	// Progress is told of slow work, and gets "" when that is over.
	Progress func(text string)
	// Ask serves the plugin's requests that belong to no running call. If it is nil, they fail.
	Ask func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
	// Declare gets the whole set of what is known only at run time. It may be
	// called during Start, during on_load, or later.
	Declare func(Declared)

	debugger *launch.Debugger // see [Debugger.Start]
}

// Start builds and starts a plugin, and shakes hands with it within the
// manifest's timeout. It does not call on_load. ctx bounds only the start, and
// after a failure nothing is left behind. It touches the disk, and is the only
// function that makes an Instance.
//
// An error that is wire.Invalid or a manifest.Problems is a mistake in the
// plugin's files. One that is wire.Unavailable is an outage of another service.
func (l *Loader) Start(ctx context.Context, spec Spec) (*Instance, error) {
	s := l.newStarter(spec)
	if err := s.configure(); err != nil {
		return nil, err
	}
	s.lease = cmp.Or(s.Secrets, new(redact.Set)).Lease(s.Manifest.Name, append(launch.InheritedSecrets(), s.expanded.Secrets...))
	for _, warning := range s.expanded.Warnings {
		s.warn("%s", warning)
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	instance := &Instance{
		Handlers: map[string]wire.Func{},
		life:     s.life, end: s.end, manifest: s.Manifest, env: s.expanded.Env, dataDir: s.DataDir, lease: s.lease, reach: s.reach(), paths: s.paths,
	}
	if err := s.startBackend(ctx, instance); err != nil {
		s.lease.End()
		return nil, err
	}
	instance.Warning = l.skippedScripts(s.Digest)
	if err := instance.checkHandlers(); err != nil {
		instance.Close()
		return nil, err
	}
	return instance, nil
}

// A starter builds or starts one Spec, in which no function is nil.
type starter struct {
	Spec
	loader   *Loader
	expanded manifest.Expanded // what to run, with its references replaced
	lease    *redact.Lease
	life     context.Context // the backend's; its cause says how that ended
	end      context.CancelCauseFunc
	paths    *atomic.Pointer[strings.Replacer] // set once it has a working copy

	// These are set for a server that is one of a plugin's Parts.
	part       *manifest.Part
	sharedCopy func(context.Context) (*workcopy.Copy, error) // its owner releases the copy
}

func (l *Loader) newStarter(spec Spec) starter {
	if spec.Log == nil {
		spec.Log = func(wire.LogLine) {}
	}
	if spec.Progress == nil {
		spec.Progress = func(string) {}
	}
	if spec.Declare == nil {
		spec.Declare = func(Declared) {}
	}
	if spec.Ask == nil {
		spec.Ask = func(_ context.Context, method string, _ json.RawMessage) (json.RawMessage, error) {
			return nil, wire.Errorf(wire.Unavailable, "there is no host to answer %s", method)
		}
	}
	return starter{Spec: spec, loader: l, paths: new(atomic.Pointer[strings.Replacer])}
}

func (s *starter) configure() (err error) {
	if s.Config == nil {
		if s.Config, err = s.Manifest.ParseConfig(manifest.ConfigFileName, nil, os.LookupEnv); err != nil {
			return err
		}
	}
	if s.DataDir == "" {
		if s.DataDir, err = s.loader.Dir.DataDir(s.Manifest.Name); err != nil {
			return err
		}
	}
	expanded, err := s.Manifest.Expand(s.Config, os.LookupEnv, s.DataDir)
	if err == nil {
		s.expanded = *expanded
	}
	return err
}

func (s starter) warn(format string, args ...any) {
	s.Log(wire.LogLine{Level: "warn", Message: fmt.Sprintf(format, args...)})
}
