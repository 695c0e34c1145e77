package loader

import (
	"context"
	"errors"

	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/transcript"
)

// ErrUnchecked is wrapped by an error that says why a plugin's syntax could not be checked.
var ErrUnchecked = launch.ErrUnchecked

// CheckSyntax returns, for each folder, the first syntax error in its entry or in a
// file of the folder that the entry imports, or [ErrUnchecked], or nil. It runs
// nothing from the folders. It touches the disk, and may run the system's Python.
func CheckSyntax(ctx context.Context, folders []*Folder) (found []error) {
	var plugins []launch.Source
	for _, f := range folders {
		plugins = append(plugins, f.source())
	}
	byPlugin := launch.New().CheckSyntax(ctx, plugins)
	for _, f := range folders {
		found = append(found, f.shown(byPlugin[f.source()]))
	}
	return found
}

// CheckSyntax is [CheckSyntax] for one folder. What cannot be checked passes.
func (l *Loader) CheckSyntax(ctx context.Context, f *Folder) error {
	if err := l.launcher.CheckSyntax(ctx, []launch.Source{f.source()})[f.source()]; !errors.Is(err, ErrUnchecked) {
		return f.shown(err)
	}
	return nil
}

// shown has a syntax error name Dir in place of a stored version.
func (f *Folder) shown(err error) error {
	if err == nil || !f.stored || errors.Is(err, ErrUnchecked) {
		return err
	}
	return errors.New(transcript.AuthorsPaths(f.filesDir(), f.Dir).Replace(err.Error()))
}

func (f *Folder) source() launch.Source {
	if f.Manifest == nil {
		return launch.Source{Dir: f.Dir}
	}
	return launch.Source{Dir: f.filesDir(), Entry: f.Manifest.Entry}
}
