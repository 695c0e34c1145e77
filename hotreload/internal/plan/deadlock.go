package plan

import (
	"maps"
	"slices"

	"github.com/plughost/plughost/depgraph"
)

// findBlockers marks each plugin that is to be unloaded and whose range forbids
// a change that is due, and all that is alive and requires it, directly or not.
// The change waits until that plugin has gone, which waits for its dependents.
func (p *planner) findBlockers(order []string) {
	var mark func(name string)
	mark = func(name string) {
		p.blockers[name] = true
		for _, d := range p.dependents[name] {
			if !d.need.Optional && !p.blockers[d.name] {
				mark(d.name)
			}
		}
	}
	for _, name := range order {
		v := p.Decisions[name]
		for _, d := range p.dependents[name] {
			if v.Due && d.forbids(v.Target) && p.Decisions[d.name].Target == nil {
				mark(d.name)
			}
		}
	}
}

// wouldBecomeBlocker reports whether a plugin that does not run requires a blocker.
// Its start waits, or it would undo the stops of breakDeadlock.
func (p *planner) wouldBecomeBlocker(name string) bool {
	return p.facts[name].Running == nil && slices.ContainsFunc(p.Decisions[name].Target.Needs, func(need depgraph.Need) bool {
		return !need.Optional && p.blockers[need.Name]
	})
}

// breakDeadlock is for changes that all wait for each other, as when a joint
// upgrade needs a new plugin that needs a part of it. They switch together, once
// the blockers have been unloaded, dependents first.
func (p *planner) breakDeadlock(order []string) {
	for name, f := range p.facts {
		if f.Busy || len(f.Leaving) > 0 || p.inBackoff(name) {
			return
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.blockers)) {
		if !slices.ContainsFunc(p.dependents[name], func(d dependent) bool { return !d.need.Optional }) {
			p.Stops = append(p.Stops, name)
		}
	}
	due := slices.DeleteFunc(order, func(name string) bool { return !p.Decisions[name].Due })
	if len(p.blockers) == 0 && len(due) > 0 {
		p.Starts = [][]string{due}
	}
}
