package loader

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/loader/internal/launch"
)

// ErrUnchecked is wrapped by an error that says why a plugin's syntax could not be checked.
var ErrUnchecked = launch.ErrUnchecked

// CheckSyntax returns, for each folder, the first syntax error in its entry or in a
// file of the folder that the entry imports, or [ErrUnchecked], or nil. It runs
// nothing from the folders. It touches the disk, and may run the system's Python.
func CheckSyntax(ctx context.Context, folders []*Folder) []error {
	launcher, found := launch.New(), make([]error, len(folders))
	var checks errgroup.Group
	checks.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, f := range folders {
		checks.Go(func() error {
			found[i] = f.checkSyntax(ctx, launcher)
			return nil
		})
	}
	_ = checks.Wait()
	return found
}

// CheckSyntax is [CheckSyntax] for one folder. What cannot be checked passes.
func (l *Loader) CheckSyntax(ctx context.Context, f *Folder) error {
	if err := f.checkSyntax(ctx, l.launcher); !errors.Is(err, ErrUnchecked) {
		return err
	}
	return nil
}

func (f *Folder) checkSyntax(ctx context.Context, launcher *launch.Launcher) error {
	if f.Manifest == nil {
		return nil
	}
	return launcher.CheckSyntax(ctx, f.Dir, f.Manifest.Entry)
}
