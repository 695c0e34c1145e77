package loader

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// checkOut returns a copy of a version to run in, with what the plugin has written so far.
func (l *Loader) checkOut(ctx context.Context, spec Spec) (*store.Copy, error) {
	use := store.Use{Digest: spec.Digest, Source: spec.SourceDir, Program: programOf(spec.Manifest)}
	use.Adapt = func(dir string, contents []store.Content) map[string][]byte {
		return l.relocation(spec, dir).Files(contents)
	}
	if !l.throwaway {
		use.Name = spec.Manifest.Name
	}
	known := l.SetAside(use.Name)
	place, err := l.store.Checkout(ctx, use)
	for _, aside := range l.SetAside(use.Name) {
		if !slices.Contains(known, aside) {
			spec.Log(wire.LogLine{Level: "warn", Message: fmt.Sprintf(
				"the plugin had written %q, and another file has taken that path: what it wrote is kept at %q", aside.Path, aside.KeptAt)})
		}
	}
	if err != nil {
		return nil, err
	}
	for _, stray := range place.Strays {
		spec.Log(wire.LogLine{Level: "warn", Message: fmt.Sprintf(
			"the folder's %q is not used: it looks left over from a run by hand, and the plugin has its own. To use it, disable the plugin, move %q away, and enable it",
			stray, path.Join(place.Dir, stray))})
	}
	return place, nil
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
	paths = []string{path.Clean(command[0])}
	if len(command) > 1 && store.IsScript(command[1]) {
		paths = append(paths, path.Clean(command[1]))
	}
	return paths
}

// Written returns the paths beside its code that a plugin has created, changed
// or deleted, in running processes too: sorted, and at most store.ListLimit.
// It costs a stat for each file of the plugin, packages included.
func (l *Loader) Written(name string) []string {
	if l.throwaway {
		return nil
	}
	return l.store.Written(name)
}

// WouldSetAside returns the plugin's files that would give way to a folder's, were it loaded now.
func (l *Loader) WouldSetAside(name string, folder *Folder) []string {
	if l.throwaway || folder == nil || folder.Err != nil || folder.tree == nil {
		return nil
	}
	return l.store.WouldSetAside(name, folder.tree, programOf(folder.Manifest))
}

// Behind reports whether an older process of a plugin has written something
// that its newest running one has not got. That one must then be closed and
// started again, with no other left running.
func (l *Loader) Behind(name string) bool { return !l.throwaway && l.store.Behind(name) }

// SetAside lists those of a plugin's writes that gave way to another file, newest first.
func (l *Loader) SetAside(name string) (list []inspect.SetAside) {
	if l.throwaway {
		return nil
	}
	for _, aside := range l.store.SetAside(name) {
		list = append(list, inspect.SetAside(aside))
	}
	return list
}
