package deployed

import (
	"fmt"
	"maps"
	"slices"

	"github.com/plughost/plughost/depgraph"
)

// A Mismatch is a deployed plugin whose deployed dependency is out of its range.
type Mismatch struct{ Dependent, Dependency, Range, Version string }

func (m *Mismatch) Error() string {
	return fmt.Sprintf("%q needs %q %s, which version %s is not", m.Dependent, m.Dependency, m.Range, m.Version)
}

// Mismatch returns one that involves a change, or nil. A host's proof cannot rule
// that out, since another host may be proving a change of the other plugin.
func (all Records) Mismatch(changes Records) *Mismatch {
	after := all.After(changes)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		needs := after[name].Current.Needs
		for _, need := range slices.Sorted(maps.Keys(needs)) {
			if after[name].Disabled || after[need] == nil || !all.moves(name, changes) && !all.moves(need, changes) {
				continue
			}
			allowed, _ := depgraph.ParseRange(needs[need]) // both come from manifests that were read
			version, _ := depgraph.ParseVersion(after[need].Current.Version)
			if !allowed.Allows(version) {
				return &Mismatch{name, need, needs[need], version.String()}
			}
		}
	}
	return nil
}

// moves reports whether changes give a plugin other code.
func (all Records) moves(name string, changes Records) bool {
	return changes[name] != nil && (all[name] == nil || all[name].Current.Digest != changes[name].Current.Digest)
}

// After returns the records as changes would leave them.
func (all Records) After(changes Records) Records {
	after := make(Records, len(all))
	maps.Copy(after, all)
	maps.Copy(after, changes)
	maps.DeleteFunc(after, func(_ string, r *Record) bool { return r == nil })
	return after
}

// Dependents returns the enabled plugins that cannot do without one.
func (all Records) Dependents(name string) (names []string) {
	for other, r := range all {
		if _, needs := r.Current.Needs[name]; needs && !r.Disabled {
			names = append(names, other)
		}
	}
	slices.Sort(names)
	return names
}

// RollBack is [Record.RollBack] for a plugin, and for those of the same deployment that it cannot go back without.
func (all Records) RollBack(name string, at int, c Change) Records {
	changes := Records{name: all[name].RollBack(at, c)}
	c.Reason = fmt.Sprintf("it was rolled back together with %q", name)
	all.takeAlong(changes, func(other *Record) *Record {
		if len(other.Stack) == 0 || !other.Current.Time.Equal(all[name].Current.Time) {
			return nil
		}
		return other.RollBack(0, c)
	})
	return changes
}

// LiftPin is [Record.LiftPin] for a plugin, and for those that were rolled back together with it.
func (all Records) LiftPin(name string, c Change) Records {
	changes := Records{name: all[name].LiftPin(c)}
	all.takeAlong(changes, func(other *Record) *Record {
		if other.Pin == nil || !other.Pin.Rejected.Time.Equal(all[name].Pin.Rejected.Time) {
			return nil
		}
		return other.LiftPin(c)
	})
	return changes
}

// takeAlong adds to changes the other side of each mismatch, for as long as change has a record for it.
func (all Records) takeAlong(changes Records, change func(*Record) *Record) {
	for m := all.Mismatch(changes); m != nil; m = all.Mismatch(changes) {
		other := m.Dependent
		if changes[other] != nil {
			other = m.Dependency
		}
		if changes[other] != nil {
			return
		}
		next := change(all[other])
		if next == nil {
			return
		}
		changes[other] = next
	}
}
