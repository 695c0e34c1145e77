package hotreload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// standInManifestLocked returns the manifest whose hooks apply while the plugin
// has no process, or nil. If nothing can run, the guards in its folder count even
// though they cannot be loaded.
func (r *Reconciler) standInManifestLocked(e *entry) *manifest.Manifest {
	m := e.manifest()
	if m.HasGuard() || e.target != nil || e.running != nil || e.claim == nil {
		return m
	}
	if e.claim.Manifest.HasGuard() && !e.pinned() {
		return e.claim.Manifest
	}
	guards := e.claim.Guards
	if guards == nil || !guards.Enabled {
		return m
	}
	// A broken manifest goes by its folder's name. What holds for its own name holds for it too.
	meant := r.entries[guards.Meant]
	if slices.Contains(r.settings.Disabled, guards.Meant) || meant != nil && meant != e && (meant.present() || meant.record.Disabled) {
		return m
	}
	return guards.Manifest
}

// downLocked reports whether a plugin should serve, and has nothing that could.
func (r *Reconciler) downLocked(e *entry) bool {
	return e.present() && e.target == nil && e.running == nil && !r.closing && r.disabledByLocked(e) == ""
}

// refusingLocked says which calls are refused because of the plugin, or returns "".
func (r *Reconciler) refusingLocked(e *entry) string {
	if e.target == nil && e.running == nil && slices.Contains(r.settings.Required, e.name) {
		return "all calls are refused, because it is required"
	}
	m := r.standInManifestLocked(e)
	if !m.HasGuard() {
		return ""
	}
	if e.running != nil && e.running.unit.Evidence.Degraded() {
		return "its last three calls failed, and a call that a guard fails to check is refused"
	}
	if !r.downLocked(e) {
		return ""
	}
	var guarded []string
	for _, event := range m.Events {
		if event.Guard && event.Tools == nil {
			guarded = append(guarded, "every "+event.Name)
		} else if event.Guard {
			guarded = append(guarded, fmt.Sprintf("%s of %s", event.Name, strings.Join(event.Tools, ", ")))
		}
	}
	return "the calls that it guards are refused: " + strings.Join(guarded, "; ")
}

// checkGuardsLocked returns an error if calls are refused because a guard is down.
func (r *Reconciler) checkGuardsLocked() error {
	down := r.namesLocked(func(e *entry) bool { return r.downLocked(e) && r.standInManifestLocked(e).HasGuard() })
	if down == nil {
		return nil
	}
	err := wire.Errorf(wire.Unavailable, "guard %q is not serving, so the calls that it guards are refused; `plughost show %[1]s` says why", down[0])
	err.Plugin = down[0]
	return err
}
