package effects

import (
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

// Disable returns the effects of disabling p, given all plugins and their hooks.
func Disable(p host.Status, plugins []host.Status, hooks map[string][]host.HookInfo) (effects []Effect) {
	if p.State == inspect.Disabled {
		return nil
	}
	dependents, names := stoppedWith(p.Name, plugins)
	if len(dependents) > 0 {
		effects = append(effects, effect(Stops, "What depends on it stops too: %s.", joined(names)))
	}
	for _, stopped := range append([]host.Status{p}, dependents...) {
		switch name := stopped.Name; {
		case stopped.Required:
			effects = append(effects, effect(Refuses, "%s is required: all calls are refused until %s is enabled.", name, p.Name))
		case !stopped.Guard && len(stopped.Events) > 0:
			effects = append(effects, effect(Unhooks, "Calls go on without the hooks of %s: %s.", name, joined(stopped.Events)))
		case !stopped.Guard:
		case name == p.Name: // a guard that is disabled guards nothing, while one that is blocked fails closed
			effects = append(effects, effect(Unguards, "%s is a guard: it checks no call until it is enabled%s.", name, scopeOf(name, hooks)))
		default:
			effects = append(effects, effect(Refuses, "%s is a guard: the calls that it guards are refused until %s is enabled%s.", name, p.Name, scopeOf(name, hooks)))
		}
	}
	return effects
}

// stoppedWith returns the plugins that serve now and need name, directly or not, and their names.
func stoppedWith(name string, plugins []host.Status) (stopped []host.Status, names []string) {
	neededBy := map[string][]string{}
	for _, p := range plugins {
		for need := range p.Dependencies {
			neededBy[need] = append(neededBy[need], p.Name)
		}
	}
	reached := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, neededBy[queue[0]]...)
		}
	}
	for _, p := range plugins {
		down := p.State == inspect.Disabled || p.State == inspect.Blocked || p.State == inspect.Failed
		if reached[p.Name] && p.Name != name && !down {
			stopped, names = append(stopped, p), append(names, p.Name)
		}
	}
	return stopped, names
}

// scopeOf says in brackets what a plugin guards.
func scopeOf(plugin string, hooks map[string][]host.HookInfo) string {
	var guarded []string
	for _, event := range slices.Sorted(maps.Keys(hooks)) {
		for _, hook := range hooks[event] {
			switch {
			case hook.Plugin != plugin || !hook.Guard:
			case len(hook.Tools) == 0:
				guarded = append(guarded, "every "+event)
			default:
				guarded = append(guarded, event+" of "+joined(hook.Tools))
			}
		}
	}
	if guarded == nil {
		return ""
	}
	return " (" + strings.Join(guarded, "; ") + ")"
}
