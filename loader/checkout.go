package loader

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/packages"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/relocate"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/loader/internal/transcript"
	"github.com/plughost/plughost/manifest"
)

// checkOut returns a working copy of the version, with what the plugin has
// written so far, and logs each file that had to give way to another.
func (s starter) checkOut(ctx context.Context) (*workcopy.Copy, error) {
	copies := s.loader.Copies
	request := workcopy.Request{Digest: s.Digest, SourceDir: s.SourceDir, Program: programOf(s.Manifest)}
	request.Adapt = func(dir string, contents []versions.Item) map[string][]byte {
		return s.loader.relocation(s.Spec, dir).Files(contents)
	}
	if s.Throwaway {
		return copies.Checkout(ctx, request)
	}
	request.Name = s.Manifest.Name
	known := copies.SetAside(request.Name)
	work, err := copies.Checkout(ctx, request)
	for _, aside := range copies.SetAside(request.Name) {
		if !slices.Contains(known, aside) {
			s.warn("the plugin had written %q, and another file has taken that path: what it wrote is kept at %q", aside.Path, aside.KeptAt)
		}
	}
	if err != nil {
		return nil, err
	}
	s.paths.Store(transcript.AuthorsPaths(work.Dir, s.SourceDir))
	for _, stray := range work.Strays {
		s.warn("the folder's %q is not used: it looks left over from a run by hand, and the plugin has its own. To use it, disable the plugin, move %q away, and enable it",
			stray, path.Join(work.Dir, stray))
	}
	return work, nil
}

// programOf returns the paths in a plugin's folder at which its code may begin.
func programOf(m *manifest.Manifest) (paths []string) {
	command := m.Command
	if m.MCP != nil {
		command = append([]string{m.MCP.Command}, m.MCP.Args...)
	}
	if len(command) == 0 {
		return []string{m.Entry}
	}
	inFolder := func(word string) string { return path.Clean(strings.TrimPrefix(word, "${plugin_dir}/")) }
	paths = []string{inFolder(command[0])}
	if len(command) > 1 && workcopy.IsScript(command[1]) {
		paths = append(paths, inFolder(command[1]))
	}
	return paths
}

// relocation turns paths into the author's folder into paths into a copy. It leaves
// alone those that no version holds, and those that the plugin may write to.
func (l *Loader) relocation(spec Spec, copyDir string) relocate.Map {
	m, own := spec.Manifest, realpath.Of(spec.SourceDir)
	kept := []string{realpath.Of(l.Dir.Path())}
	writable := spec.Sandbox.Grants[m.Name].Write
	if m.Permissions != nil {
		writable = m.Permissions.Write
	}
	for _, path := range writable {
		if !filepath.IsAbs(path) {
			path = filepath.Join(own, path)
		}
		kept = append(kept, realpath.Of(path))
	}
	kept = slices.DeleteFunc(kept, func(path string) bool { return !realpath.Within(path, own) })
	return relocate.New(copyDir, func(relative string) bool {
		return snapshot.LeavesOut(relative, ignoreRules{manifest: m}.ignores) || realpath.Within(filepath.Join(own, relative), kept...)
	}, spec.SourceDir, own).Also(packages.Home)
}

// Build is Install, and compiles a version that needs it, which Start would otherwise do. It
// leaves the plugin's writes alone, so it may run beside the plugin's process.
// It touches the disk.
func (l *Loader) Build(ctx context.Context, spec Spec) error {
	if err := l.Install(ctx, spec); err != nil || spec.Code != nil || !launch.Compiled(spec.Manifest.Entry) {
		return err
	}
	// The compiler gets a copy of its own: it edits go.mod, and must not see what the plugin wrote.
	spec.Throwaway = true
	s := l.newStarter(spec)
	version, _, err := s.describe(&workcopy.Copy{})
	if err != nil || launch.Built(version) {
		return err
	}
	work, err := s.checkOut(ctx)
	if err != nil {
		return err
	}
	defer work.Release()
	if version, _, err = s.describe(work); err == nil {
		bounded, cancel := spec.withBuildTimeout(ctx)
		defer cancel()
		err = l.launcher.Build(bounded, version)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New(transcript.AuthorsPaths(work.Dir, s.SourceDir).Replace(err.Error()))
}
