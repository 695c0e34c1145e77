package loader

import (
	"context"

	"github.com/plughost/plughost/internal/loader/internal/launch"
)

// SyntaxChecker finds syntax errors without running a plugin. Its zero value is ready to use.
type SyntaxChecker struct{ launcher launch.Launcher }

// Check returns the first syntax error in a folder's entry, or in a file of the
// folder that this imports. What cannot be checked passes.
func (c *SyntaxChecker) Check(ctx context.Context, f *Folder) error {
	if f.Manifest == nil || f.Manifest.Entry == "" {
		return nil
	}
	return c.launcher.CheckSyntax(ctx, f.Dir, f.Manifest.Entry, f.Manifest.Permissions == nil)
}
