package manifest

import (
	"slices"
	"time"
)

// noTimeout is longer than any that a manifest can name, and still safe to add and double.
const noTimeout = 365 * 24 * time.Hour

// WithoutTimeouts returns a copy of m in which, in effect, nothing has a
// timeout, not even a tool that the plugin adds later. It is for debugging.
func (m *Manifest) WithoutTimeouts() *Manifest {
	c := *m
	c.Timeout = noTimeout
	c.Events = changeEach(m.Events, func(event *Event) { event.Timeout = noTimeout })
	c.Tools = changeEach(m.Tools, func(tool *Tool) { tool.Timeout = noTimeout })
	c.Offers = changeEach(m.Offers, func(offer *Offer) { offer.Timeout = noTimeout })
	c.Parts = changeEach(m.Parts, func(part *Part) {
		if part.Server != nil {
			part.Server = part.Server.WithoutTimeouts()
		}
	})
	return &c
}

func changeEach[T any](list []T, change func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		change(&list[i])
	}
	return list
}
