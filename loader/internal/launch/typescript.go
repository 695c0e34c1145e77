package launch

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/loader/internal/transpile"
)

const transpileTimeout = 2 * time.Minute

// typeScriptCommand leaves the copy as it is: Node loads each file from its own
// path, and hooks hand it the JavaScript, which is kept with the version.
func (l *Launcher) typeScriptCommand(ctx context.Context, p Plugin) (command, error) {
	c, err := l.nodeCommand(ctx, p)
	if err != nil {
		return c, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, transpileTimeout, fmt.Errorf("it did not finish within %v", transpileTimeout))
	defer cancel()
	modules, err := transpile.Run(ctx, p.Dir, p.Entry, filepath.Join(p.CacheDir, "typescript"), p.Sandbox)
	if err != nil {
		return c, fmt.Errorf("transpile its TypeScript: %w", err)
	}
	c.Args = slices.Concat([]string{"--enable-source-maps", p.preload("typescript.mjs", url.Values{"modules": {modules}})}, c.Args)
	c.read = append(c.read, modules)
	return c, nil
}
