package hotreload

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/manifest"
)

// warningsLocked says what is probably not as the plugin's author or operator meant it.
func (r *Reconciler) warningsLocked(e *entry, s *inspect.Status) (warnings []string) {
	m := e.manifest()
	if m == nil || e.target == nil {
		return nil
	}
	if note := e.probationNote(); note != "" {
		warnings = append(warnings, note)
	}
	for _, event := range m.Events {
		for _, glob := range event.Tools {
			if event.Guard && !r.mayMatchLocked(glob) {
				warnings = append(warnings, fmt.Sprintf("its guard on %q matches no tool, so it guards nothing there", glob))
			}
		}
	}
	for _, tool := range m.Tools {
		if m.MCP != nil && e.running != nil && !slices.Contains(s.Tools, tool.Name) {
			warnings = append(warnings, fmt.Sprintf("its manifest names the tool %q, which the server does not list", tool.Name))
		}
	}
	return slices.Compact(warnings)
}

// mayMatchLocked reports whether a hook's glob matches a tool or an offer, or
// may once a plugin has started and listed its own.
func (r *Reconciler) mayMatchLocked(glob string) bool {
	hook := manifest.Event{Tools: []string{glob}}
	owner, _, qualified := strings.Cut(glob, "/")
	for name, e := range r.entries {
		if named, _ := path.Match(owner, name); !e.present() || qualified && !named {
			continue
		}
		if e.running == nil || slices.ContainsFunc(e.running.unit.Usage(), func(use inspect.Usage) bool {
			return hook.Matches(name+"/"+use.Name) || use.Kind != "tool" && hook.Matches(name+"/"+use.Kind)
		}) {
			return true
		}
	}
	return false
}

// addSetAside reads from disk, so it is called without the lock.
func (r *Reconciler) addSetAside(s *inspect.Status) {
	if s.SetAside = r.loader.SetAside(s.Name); s.SetAside != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("its own %s was set aside for another; `plughost show %s` says where it is kept", s.SetAside[0].Path, s.Name))
	}
}
