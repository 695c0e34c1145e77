package hotreload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/manifest"
)

// hooksLocked returns the manifest whose hooks apply while the plugin
// has no process, or nil. If nothing can run, the guards in its folder count even
// though they cannot be loaded.
func (r *Reconciler) hooksLocked(e *entry) *manifest.Manifest {
	m := e.manifest()
	if m.HasGuard() || e.target != nil || e.running() != nil || e.claim == nil {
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
	declared := r.entries[guards.DeclaredName]
	if slices.Contains(r.settings.Disabled, guards.DeclaredName) || declared != nil && declared != e && (declared.present() || declared.record.Disabled) {
		return m
	}
	return guards.Manifest
}

// refusing says which calls are refused because of the plugin, or returns "".
func (v *view) refusing() string {
	switch {
	case v.required && v.target == nil && v.running == nil:
		return "all calls are refused, because it is required"
	case !v.hooks.HasGuard():
		return ""
	case v.running != nil && v.running.Evidence.Degraded():
		return "its last three calls failed, and a call that a guard fails to check is refused"
	case !v.guardIsDown():
		return ""
	}
	var guarded []string
	for _, event := range v.hooks.Events {
		if event.Guard && event.Tools == nil {
			guarded = append(guarded, "every "+event.Name)
		} else if event.Guard {
			guarded = append(guarded, fmt.Sprintf("%s of %s", event.Name, strings.Join(event.Tools, ", ")))
		}
	}
	return "the calls that it guards are refused: " + strings.Join(guarded, "; ")
}

// guardIsDown reports whether the plugin is a guard that should serve, and has nothing that could.
func (v *view) guardIsDown() bool {
	return v.whyOff == "" && v.target == nil && v.running == nil && v.hooks.HasGuard()
}
