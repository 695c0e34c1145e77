package plan

import (
	"slices"

	"github.com/plughost/plughost/depgraph"
)

func (p *planner) planStarts(resolution depgraph.Resolution) {
	for i, name := range resolution.Order {
		p.position[name] = i
	}
	for _, name := range resolution.Order {
		p.ready[name] = p.facts[name].Running != nil || p.Decisions[name].Idle && p.dependenciesReady(name, nil)
	}

	// Where none of a group runs, there is nothing to switch, and each starts in its turn.
	grouped := map[string]bool{}
	for _, group := range resolution.Joint {
		if slices.ContainsFunc(group, func(name string) bool { return p.facts[name].Running != nil }) {
			for _, name := range group {
				grouped[name] = true
			}
			p.startIfReady(group)
		}
	}
	for _, name := range resolution.Order {
		if !grouped[name] && p.Decisions[name].Due && !p.wouldBecomeBlocker(name) {
			p.startIfReady([]string{name})
		}
	}
}

func (p *planner) startIfReady(group []string) {
	for _, name := range group {
		if p.facts[name].Busy || p.inBackoff(name) || !p.dependenciesReady(name, group) || !p.suitsDependents(name, group) || p.closesCycle(name, group) {
			return
		}
	}
	p.Starts = append(p.Starts, group)
	for _, name := range group {
		p.facts[name].Becoming = p.Decisions[name].Target // two starts of one plan must not close a cycle between them
	}
}

// inBackoff reports whether the target has crashed, and may not start yet.
func (p *planner) inBackoff(name string) bool {
	f := p.facts[name]
	return f.Resting && p.Decisions[name].Target == f.Fallback
}

// dependenciesReady reports whether a target's dependencies outside its group are loaded.
func (p *planner) dependenciesReady(name string, group []string) bool {
	return !slices.ContainsFunc(p.Decisions[name].Target.Needs, func(need depgraph.Need) bool {
		switch {
		case slices.Contains(group, need.Name):
			return false
		case need.Optional:
			return group != nil && p.isAboutToStart(need.Name) && p.position[need.Name] < p.position[name]
		}
		return !p.meets(need)
	})
}

// isAboutToStart reports whether a plugin waits only for its turn in the load order.
// An optional dependency is waited for only then, so it cannot delay its dependent for long.
func (p *planner) isAboutToStart(name string) bool {
	v := p.Decisions[name]
	if v.Target == nil || !v.Due || p.facts[name].Running != nil || p.inBackoff(name) {
		return false
	}
	return !slices.ContainsFunc(v.Target.Needs, func(need depgraph.Need) bool {
		return !need.Optional && !p.meets(need) && !p.isAboutToStart(need.Name)
	})
}

// meets reports whether a dependency is in range now, and after its present step.
func (p *planner) meets(need depgraph.Need) bool {
	f := p.facts[need.Name]
	allows := func(r *Release) bool { return r == nil || need.Range.Allows(r.Version) }
	return p.ready[need.Name] && allows(f.Running) && allows(f.Becoming)
}

// suitsDependents reports whether all that is alive outside the group can work with a target.
func (p *planner) suitsDependents(name string, group []string) bool {
	return !slices.ContainsFunc(p.dependents[name], func(d dependent) bool {
		return d.forbids(p.Decisions[name].Target) && !slices.Contains(group, d.name)
	})
}

// closesCycle reports whether a target needs a plugin that, in a version that is
// still alive, needs it in turn. Neither could then be unloaded first.
func (p *planner) closesCycle(name string, group []string) bool {
	seen := map[string]bool{}
	var reaches func(release *Release) bool
	reaches = func(release *Release) bool {
		return slices.ContainsFunc(release.Needs, func(need depgraph.Need) bool {
			if need.Optional || seen[need.Name] || p.facts[need.Name] == nil {
				return false
			}
			if seen[need.Name] = true; slices.Contains(group, need.Name) {
				return need.Name == name || reaches(p.Decisions[need.Name].Target)
			}
			return slices.ContainsFunc(slices.Collect(p.facts[need.Name].alive), reaches)
		})
	}
	return reaches(p.Decisions[name].Target)
}
