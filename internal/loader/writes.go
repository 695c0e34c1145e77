package loader

import (
	"context"
	"fmt"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// checkOut returns a copy of a version to run in, with what the plugin has written so far.
func (l *Loader) checkOut(ctx context.Context, spec Spec) (*store.Copy, error) {
	use := store.Use{Digest: spec.Digest, Source: spec.SourceDir}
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
	return place, err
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
