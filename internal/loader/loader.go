// Package loader turns a plugin folder into a running instance. Scan finds the
// folders, Look reads one, Capture stores it as a version, and Start runs that.
package loader

import (
	"context"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

// ErrChanged means that a folder no longer has the digest that Look found.
var ErrChanged = store.ErrChanged

// Loader stores and starts versions in one state folder. It is safe for concurrent use.
type Loader struct {
	store    *store.Store
	runtimes *runtimes
	// throwaway says that plugins neither get nor keep writes.
	throwaway bool
}

// New returns a Loader that keeps its files in state.
func New(state *store.Store) *Loader { return &Loader{store: state, runtimes: &runtimes{}} }

// Throwaway returns a Loader for a trial. It starts the same stored versions,
// but each in a plain copy that is deleted with all that was written in it.
func (l *Loader) Throwaway() *Loader {
	return &Loader{store: l.store, runtimes: l.runtimes, throwaway: true}
}

// Capture stores the folder as the version f.Digest, and is quick if that is
// stored already. It fails with ErrChanged if the folder has changed since Look.
func (l *Loader) Capture(ctx context.Context, f *Folder) error {
	if f.tree == nil {
		return errors.Join(fmt.Errorf("%s cannot be captured", f.Dir), f.Err)
	}
	return l.store.Put(ctx, f.tree, func() error {
		if Look(f.Dir, f).Digest != f.Digest {
			return ErrChanged
		}
		return nil
	})
}

// Stored returns the manifest of a stored version. Its errors name shownDir.
func (l *Loader) Stored(digest, shownDir string) (*manifest.Manifest, error) {
	dir, err := l.store.Files(digest)
	if err != nil {
		return nil, err
	}
	return manifest.Read(dir, shownDir)
}
