package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/loader/internal/launch"
	"github.com/plughost/plughost/internal/loader/internal/process"
	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/loader/internal/transcript"
	"github.com/plughost/plughost/internal/store"
)

// program is a plugin's process, whatever protocol it speaks. It runs in a copy
// of a captured version, confined as its Spec says.
type program struct {
	*process.Process
	output      *transcript.Transcript
	confinement string
	releaseCopy func()
	meet        func() // see store.Copy.Join
	tempDir     string
	supervisor  sync.WaitGroup
}

// invocation is how a program is called, with all references expanded.
type invocation struct {
	command []string // nil: the manifest's entry
	env     []string
	dir     string
	// shared, if set, returns the copy to run in, which the caller releases.
	shared func() (*store.Copy, error)
	// adapt, if set, completes the call once the copy is made.
	adapt func(*launch.Plugin) error
}

// Build does what can be done for a version without starting it, which is to
// compile a Go plugin. It leaves the plugin's writes alone, so it may run
// beside the plugin's process.
func (l *Loader) Build(ctx context.Context, spec Spec) error {
	if spec.Code != nil || !launch.Compiled(spec.Manifest.Entry) {
		return nil
	}
	if spec.Progress == nil {
		spec.Progress = func(string) {}
	}
	// The compiler gets a copy of its own: it edits go.mod, and must not take in what the plugin wrote.
	version, _, err := l.describe(spec, invocation{}, &store.Copy{})
	if err != nil || l.runtimes.launcher.Built(version) {
		return err
	}
	plain, err := l.Throwaway().checkOut(ctx, spec)
	if err != nil {
		return err
	}
	defer plain.Release()
	if version, _, err = l.describe(spec, invocation{}, plain); err == nil {
		err = l.runtimes.launcher.Build(ctx, version)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New(strings.NewReplacer(realpath.Of(plain.Dir), spec.SourceDir, plain.Dir, spec.SourceDir).Replace(err.Error()))
}

// run starts a program. The caller must then supervise it, and close it in the end.
func (l *Loader) run(ctx context.Context, spec Spec, call invocation) (_ *program, err error) {
	if err := l.Build(ctx, spec); err != nil {
		return nil, err
	}
	p := &program{releaseCopy: func() {}, meet: func() {}}
	var place *store.Copy
	if call.shared != nil {
		place, err = call.shared()
	} else if place, err = l.checkOut(ctx, spec); err == nil {
		p.releaseCopy = place.Release
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	p.output = spec.transcript(place.Dir)
	if err := l.launch(ctx, p, spec, call, place); err != nil {
		p.cleanUp()
		return nil, cmp.Or(ctx.Err(), errors.New(p.output.Clean(err.Error())))
	}
	return p, nil
}

// describe says how a version is to run in a copy, and how it is confined.
func (l *Loader) describe(spec Spec, call invocation, place *store.Copy) (version launch.Plugin, confinement string, err error) {
	version = launch.Plugin{
		Entry:     spec.Manifest.Entry,
		Command:   slices.Clone(call.command),
		Env:       call.env,
		Dir:       place.Dir,
		ReadOnly:  place.Linked,
		WorkDir:   call.dir,
		SourceDir: spec.SourceDir,
		Relocate:  l.relocation(spec, place.Dir).Text,
		Progress:  spec.Progress,
	}
	if call.adapt != nil {
		if err := call.adapt(&version); err != nil {
			return version, "", err
		}
	}
	if confinement, err = l.confine(&version, spec); err != nil || version.Entry == "" {
		return version, confinement, err
	}
	if version.CacheDir, err = l.store.CacheDir(spec.Digest); err == nil {
		version.SDKDir, err = l.store.SDKDir()
	}
	return version, confinement, err
}

func (l *Loader) launch(ctx context.Context, p *program, spec Spec, call invocation, place *store.Copy) error {
	version, confinement, err := l.describe(spec, call, place)
	if err != nil {
		return err
	}
	if version.Sandbox != nil {
		if p.tempDir, err = l.store.Scratch(); err != nil {
			return err
		}
	} else {
		p.meet = place.Join()
	}
	p.confinement, version.TempDir = confinement, p.tempDir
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

// close ends the program and its descendants, and lets go of its copy.
func (p *program) close() {
	p.Stop()
	p.supervisor.Wait()
	p.cleanUp()
}

func (p *program) cleanUp() {
	p.releaseCopy()
	_ = os.RemoveAll(p.tempDir) // the next start of the host tries again
}
