package plan

import (
	"slices"

	"github.com/plughost/plughost/internal/depgraph"
)

func (p *planner) planStarts(resolution depgraph.Resolution) {
	for i, name := range resolution.Order {
		p.position[name] = i
	}
	for _, name := range resolution.Order {
		p.ready[name] = p.facts[name].Running != nil || p.Verdicts[name].Idle && p.hasItsNeeds(name, nil)
	}

	// Where none of a group runs, there is nothing to switch, and each starts in its turn.
	grouped := map[string]bool{}
	for _, group := range resolution.Joint {
		if slices.ContainsFunc(group, func(name string) bool { return p.facts[name].Running != nil }) {
			for _, name := range group {
				grouped[name] = true
			}
			p.consider(group)
		}
	}
	for _, name := range resolution.Order {
		if !grouped[name] && p.Verdicts[name].Due {
			p.consider([]string{name})
		}
	}
}

// untangle is for changes that all wait for each other, as when a joint upgrade
// needs a new plugin that needs a part of it. They then switch together, at the
// price that a plugin which was to be unloaded first is unloaded just after.
func (p *planner) untangle(order []string) {
	for name, f := range p.facts {
		if f.Busy || len(f.Leaving) > 0 || p.rests(name) {
			return
		}
	}
	if due := slices.DeleteFunc(order, func(name string) bool { return !p.Verdicts[name].Due }); len(due) > 0 {
		p.Starts = [][]string{due}
	}
}

func (p *planner) consider(group []string) {
	for _, name := range group {
		if p.facts[name].Busy || p.rests(name) || !p.hasItsNeeds(name, group) || !p.suitsDependents(name, group) || p.closesCycle(name, group) {
			return
		}
	}
	p.Starts = append(p.Starts, group)
}

func (p *planner) rests(name string) bool {
	f := p.facts[name]
	return f.Resting && p.Verdicts[name].Target == f.Fallback
}

// hasItsNeeds reports whether a target's dependencies outside its group are loaded.
func (p *planner) hasItsNeeds(name string, group []string) bool {
	return !slices.ContainsFunc(p.Verdicts[name].Target.Needs, func(need depgraph.Need) bool {
		switch {
		case slices.Contains(group, need.Name):
			return false
		case need.Optional:
			return group != nil && p.isAboutToStart(need.Name) && p.position[need.Name] < p.position[name]
		}
		return !p.meets(need)
	})
}

// isAboutToStart is false for a plugin that waits for anything but a free turn,
// so that an optional dependency cannot hold its dependent up for long.
func (p *planner) isAboutToStart(name string) bool {
	v := p.Verdicts[name]
	if v.Target == nil || !v.Due || p.facts[name].Running != nil || p.rests(name) {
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
	version := p.Verdicts[name].Target.Version
	return !slices.ContainsFunc(p.dependents[name], func(d dependent) bool {
		return !d.need.Optional && !d.need.Range.Allows(version) && !slices.Contains(group, d.name)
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
				return need.Name == name || reaches(p.Verdicts[need.Name].Target)
			}
			return slices.ContainsFunc(slices.Collect(p.facts[need.Name].alive), reaches)
		})
	}
	return reaches(p.Verdicts[name].Target)
}
