package registry

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/manifest"
)

func TestATableThatWasChangedEqualsOneMadeAnew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyName := func() string { return fmt.Sprint("p", random.IntN(6)) }
	firstMajor, _ := depgraph.ParseRange("^1.0.0")
	r := New(observe.New(), nil)
	anyVersion := func(name string) *Version {
		m := &manifest.Manifest{Name: name}
		m.Version, _ = depgraph.ParseVersion(fmt.Sprint(1+random.IntN(2), ".0.0"))
		if old := r.table.Load().versions[name]; old != nil && random.IntN(4) > 0 {
			m.Needs = old.Manifest.Needs
		} else if need := anyName(); need != name {
			m.Needs = []depgraph.Need{{Name: need, Range: firstMajor, Optional: random.IntN(2) == 0}}
		}
		for _, event := range []string{"before_work", "after_work", "other"} {
			if random.IntN(2) == 0 {
				m.Events = append(m.Events, manifest.Event{Name: event, Priority: random.IntN(2), Guard: random.IntN(3) == 0})
			}
		}
		version := r.newPlaceholder(m, nil)
		if random.IntN(4) == 0 {
			version.setGate(gateRefusing)
		}
		return version
	}
	for round := range 2000 {
		changes := map[string]*Version{}
		for range 1 + random.IntN(2) {
			name := anyName()
			if changes[name] = nil; random.IntN(10) > 0 {
				changes[name] = anyVersion(name)
			}
		}
		r.swapLocked(changes)

		got := r.table.Load()
		want := newTable(got.versions, got.policy)
		if !slices.Equal(got.order.names, want.order.names) || len(got.chains) != len(want.chains) {
			t.Fatalf("round %d: order %v with %d chains, want %v with %d", round, got.order.names, len(got.chains), want.order.names, len(want.chains))
		}
		for event, c := range want.chains {
			if !slices.Equal(got.chains[event].hooks, c.hooks) {
				t.Fatalf("round %d: %s runs %v, want %v", round, event, got.chains[event].hooks, c.hooks)
			}
		}
	}
}
