package hotreload

import (
	"context"

	"github.com/plughost/plughost/loader"
)

// Debug has the trial's plugin start under a debugger. All members lose their
// timeouts, since any of them may be waiting for a paused call.
func (t *Trial) Debug(debugger *loader.Debugger) {
	for name, c := range t.members {
		c.manifest = c.manifest.WithoutTimeouts()
		t.members[name] = c
	}
	t.start = func(ctx context.Context, spec loader.Spec) (*loader.Instance, error) {
		if spec.Manifest.Name != t.Manifest.Name {
			return t.parent.start(ctx, spec)
		}
		return debugger.Start(ctx, t.parent.loader, spec)
	}
}
