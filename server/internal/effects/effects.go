// Package effects says what an action on a plugin stops or discards. The dashboard
// and the command line print its sentences as they are, before or after the action.
package effects

import (
	"fmt"
	"strings"

	"github.com/plughost/plughost/host"
)

// Effect is one consequence of an action.
type Effect struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Kind lets a program tell effects apart.
type Kind string

// The kinds of effect.
const (
	Stops     Kind = "stops"      // other plugins
	Refuses   Kind = "refuses"    // calls, from then on
	Unguards  Kind = "unguards"   // calls that were checked
	Unhooks   Kind = "unhooks"    // events that were heard
	Restores  Kind = "restores"   // a version
	Drops     Kind = "drops"      // stored versions
	TakesBack Kind = "takes_back" // settings
	Keeps     Kind = "keeps"      // what a rollback does not restore
	SetsAside Kind = "sets_aside" // files that the plugin wrote
	Unpins    Kind = "unpins"     // what a rollback restored
	Cancels   Kind = "cancels"    // running calls, or an upgrade
)

func effect(kind Kind, format string, args ...any) Effect {
	return Effect{kind, fmt.Sprintf(format, args...)}
}

// Reload returns the effects of reloading p.
func Reload(p host.Status, force bool) (effects []Effect) {
	if p.Pinned {
		effects = append(effects, effect(Unpins, "It undoes the rollback to %s, and loads what the folder holds.", p.Version))
	}
	if len(p.WouldSetAside) > 0 {
		effects = append(effects, effect(SetsAside, "It sets aside what the plugin wrote, for the folder's files: %s.", joined(p.WouldSetAside)))
	}
	return append(effects, forcing(p, force)...)
}

func forcing(p host.Status, force bool) []Effect {
	if !force {
		return nil
	}
	return []Effect{effect(Cancels, "It cancels the calls that run in %s (%d at this moment), which may leave their work half done. "+
		"If the plugin cannot hand over its state, it goes on from the state that was saved last.", p.Name, p.Counts.Running)}
}

func joined(names []string) string { return strings.Join(names, ", ") }
