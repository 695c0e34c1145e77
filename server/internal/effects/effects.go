// Package effects says what an action on a plugin stops or discards. The dashboard
// and the command line print its sentences as they are, before or after the action.
package effects

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

type Effect struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Kind lets a program tell effects apart.
type Kind string

// The kinds of effect.
const (
	Stops      Kind = "stops"       // other plugins
	Refuses    Kind = "refuses"     // calls, from then on
	Unguards   Kind = "unguards"    // calls that were checked
	Unhooks    Kind = "unhooks"     // events that were heard
	Restores   Kind = "restores"    // a version
	Drops      Kind = "drops"       // stored versions
	TakesBack  Kind = "takes_back"  // settings
	Keeps      Kind = "keeps"       // what a rollback does not restore
	SetsAside  Kind = "sets_aside"  // files that the plugin wrote
	Unpins     Kind = "unpins"      // what a rollback restored
	Cancels    Kind = "cancels"     // running calls, an upgrade or a rollout
	Skips      Kind = "skips"       // what is left of a rollout
	Restarts   Kind = "restarts"    // a rollout
	Uncovers   Kind = "uncovers"    // a folder that a deployment shadowed
	TakesAlong Kind = "takes_along" // plugins of the same deployment
	Unheard    Kind = "unheard"     // hosts have not been reached
	OneHost    Kind = "one_host"    // of a fleet is changed, and no other
)

func effect(kind Kind, format string, args ...any) Effect {
	return Effect{kind, fmt.Sprintf(format, args...)}
}

func Reload(p host.Status, force bool) (effects []Effect) {
	if p.Candidate != nil {
		effects = append(effects, restarting(p))
	}
	if p.Pinned && (p.Rollout.Compare > 0 || len(p.Rollout.Canary) > 0) {
		effects = append(effects, effect(Unpins, "It lifts the pin, and gives %s another rollout. Meanwhile %s serves on.", wanted(p), p.Version))
	} else if p.Pinned {
		effects = append(effects, effect(Unpins, "It undoes the rollback to %s, and loads %s.", p.Version, wanted(p)))
	}
	if p.PinnedWith != nil {
		effects = append(effects, effect(TakesAlong, "It also undoes the rollback of %s, since the versions would not fit otherwise.", joined(p.PinnedWith)))
	}
	if len(p.WouldSetAside) > 0 {
		effects = append(effects, effect(SetsAside, "It sets aside what the plugin wrote, for the folder's files: %s.", joined(p.WouldSetAside)))
	}
	return append(effects, forcing(p, force)...)
}

// wanted names what a reload loads.
func wanted(p host.Status) string {
	if p.Deployed {
		return "what was deployed last"
	}
	return "what the folder holds"
}

// OnOneHost is the effect of any change, in a fleet, of a plugin that is not deployed.
func OnOneHost(plugin, host string) Effect {
	return effect(OneHost, "%s is not deployed, so this holds on one host only: %s. Behind a balancer, the next request may reach another. "+
		"Deploy its folder, and changes hold on all.", plugin, host)
}

// OnSilentHosts is the effect of a change of a deployed plugin while these hosts are silent. There is none without any.
func OnSilentHosts(hosts []string) []Effect {
	if len(hosts) == 0 {
		return nil
	}
	return []Effect{effect(Unheard, "Nothing was heard from %s. A host that is cut off serves what it had, until it reaches the database again.", joined(hosts))}
}

// Rollback returns the effects of rolling p back to the version that to names, or why that would be refused.
func Rollback(p host.Status, to string, force bool) (effects []Effect, err error) {
	at := slices.IndexFunc(p.History, func(past inspect.PastVersion) bool { return past.IsNamed(to) })
	switch serving := (inspect.PastVersion{Version: p.Version, Digest: p.Digest}); {
	case p.Candidate != nil && serving.IsNamed(to):
		return []Effect{dropping(p.Candidate), effect(Keeps, "It keeps %s, which serves, and pins it.", label(p.Version, p.Digest))}, nil
	case p.Incoming != "" && serving.IsNamed(to):
		effects = append(effects, effect(Cancels, "It cancels the upgrade to %s, and keeps the version that served last.", p.Incoming))
		return append(effects, forcing(p, force)...), nil
	case len(p.History) == 0:
		return nil, wire.Errorf(wire.Conflict, "plugin %q has nothing left to roll back to", p.Name)
	case at < 0:
		return nil, wire.Errorf(wire.NotFound, "plugin %q cannot roll back to %q; `plughost show %[1]s` lists its versions", p.Name, to)
	}
	target := p.History[at]
	if target.Obstacle != "" {
		return nil, wire.Errorf(wire.Conflict, "cannot roll back %q to %s: %s", p.Name, target.Version, target.Obstacle)
	}
	effects = append(effects, effect(Restores, "It restores %s.", label(target.Version, target.Digest)))
	if p.Candidate != nil {
		effects = append(effects, dropping(p.Candidate))
	}
	if target.With != nil {
		effects = append(effects, effect(TakesAlong, "It also rolls back %s, since the versions would not fit otherwise.", joined(target.With)))
	}
	var dropped []string
	// Otherwise the folder holds the version in force, and a reload brings it back.
	displaced := p.Pinned || p.Candidate != nil
	if p.Deployed && displaced && p.Digest != target.Digest || !p.Deployed && (displaced || p.Incoming != "" || p.Error != "" && p.Digest != "") {
		dropped = append(dropped, label(p.Version, p.Digest))
	}
	for _, past := range p.History[:at] {
		dropped = append(dropped, label(past.Version, past.Digest))
	}
	if dropped != nil {
		effects = append(effects, effect(Drops, "It drops these versions, which no rollback can then restore: %s.", joined(dropped)))
	}
	if len(target.Settings) > 0 {
		effects = append(effects, effect(TakesBack, "It takes back these settings: %s.", joined(target.Settings)))
	}
	for _, what := range target.NotRestored {
		effects = append(effects, effect(Keeps, "Not restored: %s", what))
	}
	if len(p.Written) > 0 && len(p.SetAside) == 0 {
		effects = append(effects, effect(Keeps, "The files that %s wrote are its data, and are not taken back.", p.Name))
	} else if len(p.Written) > 0 {
		effects = append(effects, effect(Keeps, "The files that %s wrote are its data, and are kept. But one that was set aside "+
			"for a file of this version's comes back, and what was written in its place is set aside.", p.Name))
	}
	return append(effects, forcing(p, force)...), nil
}

// label tells apart the edits that have one version number.
func label(version, digest string) string { return fmt.Sprintf("%s (%.8s)", version, digest) }

func forcing(p host.Status, force bool) []Effect {
	if !force {
		return nil
	}
	return []Effect{effect(Cancels, "It cancels the calls that run in %s (%d at this moment), which may leave their work half done. "+
		"If the plugin cannot hand over its state, it goes on from the state that was saved last.", p.Name, p.Counts.Running)}
}

func joined(names []string) string { return strings.Join(names, ", ") }

func Disable(p host.Status, plugins []host.Status, hooks map[string][]host.HookInfo) []Effect {
	return stopping(p, "enabled", plugins, hooks)
}

// Undeploy returns the effects of undeploying p, or why that would be refused.
func Undeploy(p host.Status, plugins []host.Status, hooks map[string][]host.HookInfo) ([]Effect, error) {
	if !p.Deployed {
		return nil, wire.Errorf(wire.Conflict, "plugin %q is not deployed; to stop it, disable it or remove its folder", p.Name)
	}
	drops := effect(Drops, "It drops the deployed versions, the config and any disabled mark, which no rollback can then restore.")
	if len(p.Shadowed) > 0 {
		return []Effect{drops, effect(Uncovers, "On a host that has a folder of its name, that folder serves again, after a rollout if its code is new and has one: %s.", joined(p.Shadowed))}, nil
	}
	for _, other := range plugins {
		if _, needs := other.Dependencies[p.Name]; needs && other.Deployed && other.State != inspect.Disabled {
			return nil, wire.Errorf(wire.Conflict, "plugin %q is needed by %s: undeploy or disable that first", p.Name, other.Name)
		}
	}
	return append([]Effect{drops}, stopping(p, "deployed again", plugins, hooks)...), nil
}

// stopping returns the effects of stopping p until it is enabled, or the like.
func stopping(p host.Status, until string, plugins []host.Status, hooks map[string][]host.HookInfo) (effects []Effect) {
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
			effects = append(effects, effect(Refuses, "%s is required: all calls are refused until %s is %s. "+
				"Meanwhile the host is not ready, and a balancer will not reach it: use its own address.", name, p.Name, until))
		case !stopped.Guard && len(stopped.Events) > 0:
			effects = append(effects, effect(Unhooks, "Calls go on without the hooks of %s: %s.", name, joined(stopped.Events)))
		case !stopped.Guard:
		case name == p.Name: // a guard that is disabled guards nothing, while one that is blocked fails closed
			effects = append(effects, effect(Unguards, "%s is a guard: it checks no call until it is %s%s.", name, until, scopeOf(name, hooks)))
		default:
			effects = append(effects, effect(Refuses, "%s is a guard: the calls that it guards are refused until %s is %s%s.", name, p.Name, until, scopeOf(name, hooks)))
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
