package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/transcript"
)

// program is a plugin's process, whatever protocol it speaks. It runs in a
// working copy of a captured version, confined as its Spec says.
type program struct {
	*process.Process
	output         *transcript.Transcript
	confinement    string
	releaseCopy    func()
	shareDatabases func()   // to be called before and after each call; see workcopy.Copy
	temporary      []string // its TMPDIR, and any link to that
	supervisor     sync.WaitGroup
}

// startProgram starts the plugin's process. The caller must then supervise it, and close it in the end.
func (s starter) startProgram(ctx context.Context) (_ *program, err error) {
	if err := s.loader.Build(ctx, s.Spec); err != nil {
		return nil, err
	}
	p := &program{releaseCopy: func() {}, shareDatabases: func() {}}
	var work *workcopy.Copy
	if s.sharedCopy != nil {
		work, err = s.sharedCopy(ctx)
	} else if work, err = s.checkOut(ctx); err == nil {
		p.releaseCopy = work.Release
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	p.output = transcript.New(s.Log, work.Dir, s.SourceDir, s.lease)
	if hint := s.loader.skippedScripts(s.Digest); hint != "" {
		p.output.Print([]byte(hint)) // so it is among the last lines, should the start fail
	}
	if err := s.launch(ctx, p, work); err != nil {
		p.cleanUp()
		return nil, cmp.Or(ctx.Err(), errors.New(p.output.Clean(err.Error())))
	}
	return p, nil
}

func (s starter) launch(ctx context.Context, p *program, work *workcopy.Copy) error {
	version, confinement, err := s.describe(work)
	if err != nil {
		return err
	}
	if version.Sandbox == nil { // a confined process cannot reach the plugin's other copies
		p.shareDatabases = work.ShareDatabases()
	} else if version.Sandbox.Access != nil {
		dir, err := s.loader.Dir.Scratch()
		if err != nil {
			return err
		}
		version.TempDir = launch.ShortPath(dir)
		p.temporary = []string{dir, version.TempDir}
	}
	p.confinement = confinement
	command, err := s.loader.launcher.Prepare(ctx, version)
	if err != nil {
		return err
	}
	if p.Process, err = process.Start(command); err != nil {
		return launch.Explain(command.Path, err)
	}
	s.debugger.AwaitUser(version, p.PID())
	return nil
}

// describe says how the version is to run in a working copy, and how it is confined.
func (s starter) describe(work *workcopy.Copy) (version launch.Plugin, confinement string, err error) {
	version = launch.Plugin{
		Entry:     s.Manifest.Entry,
		Command:   s.expanded.Command,
		Env:       s.expanded.Env,
		Dir:       work.Dir,
		ReadOnly:  work.Linked,
		SourceDir: s.SourceDir,
		Relocate:  s.loader.relocation(s.Spec, work.Dir).Text,
		Progress:  s.Progress,
		Debugger:  s.debugger,
	}
	if work.Dir != "" && disk.Exists(filepath.Join(work.Dir, ".venv")) {
		attached, _ := s.loader.Versions.Attached(s.Digest) // its copy has just been made from them
		version.BuiltVenv = slices.ContainsFunc(attached, func(built versions.Built) bool { return built.Packages[".venv"] != "" })
		if version.VenvCacheDir, err = s.loader.Versions.PackageCacheDir(s.Digest, ".venv", s.Manifest.Name); err != nil {
			return version, "", err
		}
	}
	if launch.Compiled(version.Entry) {
		exactly, err := parseResolved(s.Resolved)
		if version.Modules = exactly.GoModules; err != nil {
			return version, "", err
		}
	}
	if server := s.expanded.Server; server != nil {
		version.Command, version.WorkDir = append([]string{server.Command}, server.Args...), server.Dir
	}
	if s.part != nil {
		if err := expandPartVariables(&version, s.part.Env, s.DataDir); err != nil {
			return version, "", err
		}
	}
	expandPluginDir(&version)
	if confinement, err = s.loader.confine(&version, s.Spec); err != nil || version.Entry == "" {
		return version, confinement, err
	}
	if version.CacheDir, err = s.loader.Versions.CacheDir(s.Digest); err == nil {
		version.SDKDir, err = s.loader.Dir.SDKDir()
	}
	return version, confinement, err
}

// expandPluginDir replaces ${plugin_dir}, which is known only once there is a copy.
func expandPluginDir(p *launch.Plugin) {
	dir := func(string) (string, error) { return realpath.Of(p.Dir), nil }
	references := reference.Expander{Lookups: reference.Lookups{reference.PluginDir: dir}}
	expand := func(texts ...string) (expanded []string) {
		for _, text := range texts {
			text, _ = references.Expand(text, reference.PluginDir) // past the limit no process would start either
			expanded = append(expanded, text)
		}
		return expanded
	}
	p.Command, p.Env, p.WorkDir = expand(p.Command...), expand(p.Env...), expand(p.WorkDir)[0]
}

// expandPartVariables tells a server where its copy and its data are, as Agent Plugins specifies.
func expandPartVariables(p *launch.Plugin, env []string, dataDir string) error {
	root, data := realpath.Of(p.Dir), realpath.Of(dataDir)
	expand := strings.NewReplacer("${PLUGIN_ROOT}", root, "${PLUGIN_DATA}", data).Replace
	for i, arg := range p.Command[1:] {
		p.Command[i+1] = expand(arg)
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		p.Env = append(p.Env, name+"="+expand(value))
	}
	p.Env = append(p.Env, "PLUGIN_ROOT="+root, "PLUGIN_DATA="+data)
	below, inData := strings.CutPrefix(p.WorkDir, "${PLUGIN_DATA}")
	if p.WorkDir = expand(p.WorkDir); !inData {
		return nil
	}
	folder, err := os.OpenRoot(data) // the server could have left a link there
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.MkdirAll(filepath.Join(".", below), 0o700)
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
		ended(fmt.Errorf("the plugin's process ended (%s)%s", how, p.output.LastOutput()))
	})
}

// close ends the program and its descendants, and releases its copy.
func (p *program) close() {
	p.Stop()
	p.supervisor.Wait()
	p.cleanUp()
}

func (p *program) cleanUp() {
	p.releaseCopy()
	for _, path := range p.temporary {
		_ = os.RemoveAll(path) // the next host tries again
	}
}
