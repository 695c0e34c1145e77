package hotreload

import (
	"context"

	"github.com/plughost/plughost/internal/wire"
)

// Promote makes a plugin's candidate serve.
func (r *Reconciler) Promote(_ context.Context, name string) error {
	if _, _, err := r.published.find(name); err != nil {
		return err
	}
	return r.errorf(wire.Conflict, name, "plugin %q has no candidate to promote", name)
}
