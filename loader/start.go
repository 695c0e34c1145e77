package loader

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/transcript"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/sdk/plugin"
)

// runtimes is what a Loader remembers between starts.
type runtimes = launch.Launcher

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
}

// Start builds and starts a plugin, and shakes hands with it within the
// manifest's timeout. It does not call on_load. ctx bounds only the start, and
// after a failure nothing is left behind.
func (l *Loader) Start(ctx context.Context, spec Spec) (*Instance, error) {
	env, secrets, err := spec.Manifest.Environment(spec.Config, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	instance := &Instance{manifest: spec.Manifest, env: env}
	if spec.Code != nil {
		instance.bind(wire.Program(*spec.Code))
	} else if err := l.spawn(ctx, instance, spec, secrets); err != nil {
		return nil, err
	}
	if err := instance.checkHandlers(); err != nil {
		instance.Close()
		return nil, err
	}
	return instance, nil
}

// spawn gives the instance a process that runs in a copy of the captured version.
func (l *Loader) spawn(ctx context.Context, instance *Instance, spec Spec, secrets []string) error {
	dir, removeCopy, err := l.store.Checkout(spec.Digest)
	if err != nil {
		return err
	}
	output := transcript.New(spec.Log, dir, spec.SourceDir, slices.Concat(secrets, spec.Config.Secrets))
	child := &child{output: output, removeCopy: removeCopy}
	if err := l.launch(ctx, child, spec, dir, instance.env); err != nil {
		removeCopy()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return errors.New(output.Clean(err.Error()))
	}
	if instance.Handlers, err = child.greet(ctx, spec); err != nil {
		child.close()
		return err
	}
	instance.body, instance.PID = child, child.process.PID()
	return nil
}

func (l *Loader) launch(ctx context.Context, child *child, spec Spec, dir string, env []string) (err error) {
	version := launch.Plugin{
		Entry:     spec.Manifest.Entry,
		Command:   spec.Manifest.Command,
		Env:       env,
		Dir:       dir,
		SourceDir: spec.SourceDir,
		Progress:  spec.Progress,
	}
	if version.CacheDir, err = l.store.CacheDir(spec.Digest); err != nil {
		return err
	}
	if version.SDKDir, err = l.store.SDKDir(); err != nil {
		return err
	}
	command, err := l.runtimes.Prepare(ctx, version)
	if err != nil {
		return err
	}
	return child.start(command, spec)
}
