package loader

import (
	"context"
	"errors"

	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/transcript"
)

// CheckSyntax returns the first syntax error in a folder's entry, or in a file of
// the folder that the entry imports. It runs none of the plugin's code, and what
// cannot be checked passes. It touches the disk, and may run an interpreter.
func (l *Loader) CheckSyntax(ctx context.Context, f *Folder) error {
	if f.Manifest == nil {
		return nil
	}
	return l.launcher.CheckSyntax(ctx, f.Dir, f.Manifest.Entry, f.Manifest.Permissions == nil)
}

// Build compiles a version that needs it, which Start would otherwise do. It
// leaves the plugin's writes alone, so it may run beside the plugin's process.
// It touches the disk.
func (l *Loader) Build(ctx context.Context, spec Spec) error {
	if spec.Code != nil || !launch.Compiled(spec.Manifest.Entry) {
		return nil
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
		err = l.launcher.Build(ctx, version)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New(transcript.AuthorsPaths(work.Dir, s.SourceDir).Replace(err.Error()))
}
