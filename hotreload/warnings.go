package hotreload

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/manifest"
)

// warnings says what is probably not as the plugin's author or operator meant it.
func (r *Reconciler) warnings(all views, v *view, tools []string) (warnings []string) {
	m := v.manifest
	if m == nil || v.target == nil {
		return nil
	}
	if v.probationNote != "" {
		warnings = append(warnings, v.probationNote)
	}
	for _, event := range m.Events {
		for _, glob := range event.Tools {
			if event.Guard && !r.mayMatch(all, glob) {
				warnings = append(warnings, fmt.Sprintf("its guard on %q matches no tool, so it guards nothing there", glob))
			}
		}
	}
	for _, tool := range m.Tools {
		if m.MCP != nil && v.running != nil && !slices.Contains(tools, tool.Name) {
			warnings = append(warnings, fmt.Sprintf("its manifest names the tool %q, which the server does not list", tool.Name))
		}
	}
	return slices.Compact(warnings)
}

// mayMatch reports whether a hook's glob matches a tool or an offer, or
// may once a plugin has started and listed its own.
func (r *Reconciler) mayMatch(all views, glob string) bool {
	hook := manifest.Event{Tools: []string{glob}}
	owner, _, qualified := strings.Cut(glob, "/")
	for name, v := range all {
		if named, _ := path.Match(owner, name); v.claim == nil || qualified && !named {
			continue
		}
		s := inspect.Status{Name: name}
		if r.registry.Describe(&s); v.running == nil || slices.ContainsFunc(s.Usage, func(use inspect.Usage) bool {
			return hook.Matches(name+"/"+use.Name) || use.Kind != "tool" && hook.Matches(name+"/"+use.Kind)
		}) {
			return true
		}
	}
	return false
}

func warnOfSetAside(s *inspect.Status) {
	if s.SetAside != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("its own %s was set aside for another; `plughost show %s` says where it is kept", s.SetAside[0].Path, s.Name))
	}
}
