package effects

import (
	"fmt"

	"github.com/plughost/plughost/host"
)

// Rollback returns the effects of rolling p back to the version at a place in its history.
func Rollback(p host.Status, at int, force bool) (effects []Effect) {
	effects = append(effects, effect(Restores, "It restores %s.", label(p.History[at].Version, p.History[at].Digest)))
	var dropped []string
	// Otherwise the folder holds the version in force, and a reload brings it back.
	if p.Pinned || p.Incoming != "" || p.Error != "" && p.Digest != "" {
		dropped = append(dropped, label(p.Version, p.Digest))
	}
	for _, past := range p.History[:at] {
		dropped = append(dropped, label(past.Version, past.Digest))
	}
	if dropped != nil {
		effects = append(effects, effect(Drops, "It drops these versions, which no rollback can then restore: %s.", joined(dropped)))
	}
	if keys := p.History[at].Settings; len(keys) > 0 {
		effects = append(effects, effect(TakesBack, "It takes back these settings: %s.", joined(keys)))
	}
	for _, what := range p.History[at].NotRestored {
		effects = append(effects, effect(Keeps, "Not restored: %s", what))
	}
	if len(p.Written) > 0 {
		effects = append(effects, effect(Keeps, "The files that %s wrote are its data, and are not taken back.", p.Name))
	}
	return append(effects, forcing(p, force)...)
}

// CancelUpgrade returns the effects of a rollback while another version is on its way.
func CancelUpgrade(p host.Status, force bool) []Effect {
	return append([]Effect{effect(Cancels, "It cancels the upgrade to %s, and keeps the version that served last.", p.Incoming)}, forcing(p, force)...)
}

// label tells apart the edits that have one version number.
func label(version, digest string) string { return fmt.Sprintf("%s (%.8s)", version, digest) }
