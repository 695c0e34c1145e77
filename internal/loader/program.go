package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/loader/internal/launch"
	"github.com/plughost/plughost/internal/loader/internal/process"
	"github.com/plughost/plughost/internal/loader/internal/transcript"
)

// program is a plugin's process, whatever protocol it speaks. It runs in a copy
// of a captured version, confined as its Spec says.
type program struct {
	*process.Process
	output      *transcript.Transcript
	confinement string
	removeCopy  func()
	supervisor  sync.WaitGroup
}

// invocation is how a program is called, with all references expanded.
type invocation struct {
	command []string // nil: the manifest's entry
	env     []string
	secrets []string // in command and env, besides the config's
	dir     string
	// adapt, if set, completes the call once the copy is made.
	adapt func(*launch.Plugin) error
}

// run starts a program. The caller must then supervise it, and close it in the end.
func (l *Loader) run(ctx context.Context, spec Spec, call invocation) (*program, error) {
	dir, removeCopy, err := l.store.Checkout(spec.Digest)
	if err != nil {
		return nil, err
	}
	output := transcript.New(spec.Log, dir, spec.SourceDir, slices.Concat(call.secrets, spec.Config.Secrets))
	p := &program{output: output, removeCopy: removeCopy}
	if err := l.launch(ctx, p, spec, call, dir); err != nil {
		removeCopy()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, errors.New(output.Clean(err.Error()))
	}
	return p, nil
}

func (l *Loader) launch(ctx context.Context, p *program, spec Spec, call invocation, dir string) (err error) {
	version := launch.Plugin{
		Entry:     spec.Manifest.Entry,
		Command:   call.command,
		Env:       call.env,
		Dir:       dir,
		WorkDir:   call.dir,
		SourceDir: spec.SourceDir,
		Progress:  spec.Progress,
	}
	if call.adapt != nil {
		if err := call.adapt(&version); err != nil {
			return err
		}
	}
	if p.confinement, err = l.confine(&version, spec); err != nil {
		return err
	}
	if version.Entry != "" {
		if version.CacheDir, err = l.store.CacheDir(spec.Digest); err != nil {
			return err
		}
		if version.SDKDir, err = l.store.SDKDir(); err != nil {
			return err
		}
	}
	command, err := l.runtimes.launcher.Prepare(ctx, version)
	if err != nil {
		return err
	}
	if p.Process, err = process.Start(command); err != nil {
		return launch.Explain(command.Path, err)
	}
	return nil
}

// supervise gives the program's output to read, which must go on to its end,
// and tells ended how the program ended. The program is stopped when read returns.
func (p *program) supervise(read func(io.Reader), ended func(cause error)) {
	p.supervisor.Go(func() {
		state, forced := p.Run(read, p.output.Read)
		how := state.String()
		if forced {
			how = "its connection was closed, and it had to be killed"
		}
		ended(fmt.Errorf("the plugin's process ended (%s)%s", how, p.output.Postscript()))
	})
}

// close ends the program and its descendants, and removes its copy.
func (p *program) close() {
	p.Stop()
	p.supervisor.Wait()
	p.removeCopy()
}
