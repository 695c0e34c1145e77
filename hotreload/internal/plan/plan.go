// Package plan decides what to start, replace and stop next. It is pure: facts
// go in, and steps come out. No step leaves a plugin that has a process without
// a required dependency in its range.
package plan

import (
	"math"
	"slices"

	"github.com/plughost/plughost/depgraph"
)

// Release is one version of a plugin with one config. Its address is its identity.
type Release struct {
	depgraph.Node
	// Rank orders a shutdown: lower ranks unload first, while higher ones still serve.
	Rank int
	Lazy bool
}

// Fact is what is known of one name.
type Fact struct {
	Name string
	// Wanted should run. It is nil if the plugin is removed, disabled or failed.
	Wanted *Release
	// Fallback serves or last served, and stays if Wanted is refused.
	Fallback *Release
	// Running takes calls, Becoming is being started, and Leaving are draining.
	Running, Becoming *Release
	Leaving           []*Release

	Busy     bool // no step may begin
	Restart  bool // Running is to be replaced even by itself
	Demanded bool // it is to start even if it is lazy
	Resting  bool // Fallback has crashed, and may not start yet
}

// idleWithoutNeeds reports whether the plugin is lazy, waits for its first call, and has no dependencies.
func (f *Fact) idleWithoutNeeds() bool {
	return f.Wanted != nil && f.Wanted.Lazy && len(f.Wanted.Needs) == 0 && (f.Fallback == nil || len(f.Fallback.Needs) == 0) &&
		f.Running == nil && f.Becoming == nil && len(f.Leaving) == 0 && !f.Demanded && !f.Busy && !f.Resting
}

func (f *Fact) releases(yield func(*Release) bool) {
	for _, r := range [...]*Release{f.Wanted, f.Fallback} {
		if r != nil && !yield(r) {
			return
		}
	}
	f.alive(yield)
}

// alive yields the releases that have a process, or are about to.
func (f *Fact) alive(yield func(*Release) bool) {
	for _, r := range [...]*Release{f.Running, f.Becoming} {
		if r != nil && !yield(r) {
			return
		}
	}
	slices.Values(f.Leaving)(yield)
}

type Decision struct {
	Target  *Release // what is to run, or nil
	Refused error    // why Target is Fallback, and not Wanted
	Blocked error    // why there is no Target, though one is wanted
	Idle    bool     // Target waits for its first call
	Due     bool     // a step is to be taken, now or later
}

// Plan is the next thing to do for every name.
type Plan struct {
	Decisions map[string]Decision
	// Starts are the groups to switch to their targets now, each in load order.
	Starts [][]string
	// Stops are the names whose running release is to be unloaded now. One that
	// has a Target is unloaded only to let other changes through, and starts after them.
	Stops []string
}

type planner struct {
	Plan
	facts map[string]*Fact // copies, which planning may change
	// dependents holds, for each name, the releases that are alive and depend on it.
	dependents map[string][]dependent
	ready      map[string]bool // it takes calls, or will as soon as it gets one
	position   map[string]int  // in load order, of those with a target
	blockers   map[string]bool // see findBlockers
}

type dependent struct {
	name string
	need depgraph.Need
}

func (d dependent) forbids(r *Release) bool {
	return !d.need.Optional && !d.need.Range.Allows(r.Version)
}

// Make plans from facts with distinct names. With shutdown, ranks order the stops.
func Make(facts []Fact, shutdown bool) Plan {
	decisions := make(map[string]Decision, len(facts))
	facts = withoutIsolatedIdle(facts, decisions)
	p := &planner{
		Plan:       Plan{Decisions: decisions},
		facts:      make(map[string]*Fact, len(facts)),
		dependents: map[string][]dependent{},
		ready:      make(map[string]bool, len(facts)),
		position:   make(map[string]int, len(facts)),
		blockers:   map[string]bool{},
	}
	plugins := make([]depgraph.Plugin, 0, len(facts))
	for i := range facts {
		f := &facts[i]
		p.facts[f.Name] = f
		for release := range f.alive {
			for _, need := range release.Needs {
				p.dependents[need.Name] = append(p.dependents[need.Name], dependent{f.Name, need})
			}
		}
		if f.Wanted != nil {
			plugins = append(plugins, f.plugin())
		}
	}
	resolution := depgraph.Resolve(plugins)
	for _, f := range p.facts {
		p.Decisions[f.Name] = f.decision(resolution)
	}
	p.findBlockers(resolution.Order)
	p.planStarts(resolution)
	p.planStops(facts, shutdown)
	if p.Starts == nil && p.Stops == nil {
		p.breakDeadlock(resolution.Order)
	}
	return p.Plan
}

// withoutIsolatedIdle decides the idle plugins that have neither dependencies nor
// dependents, and returns the rest. That keeps a plan cheap in a host of many lazy plugins.
func withoutIsolatedIdle(facts []Fact, decisions map[string]Decision) (rest []Fact) {
	needed := map[string]bool{}
	for i := range facts {
		for release := range facts[i].releases {
			for _, need := range release.Needs {
				needed[need.Name] = true
			}
		}
	}
	for i := range facts {
		if f := &facts[i]; f.idleWithoutNeeds() && !needed[f.Name] {
			decisions[f.Name] = Decision{Target: f.Wanted, Idle: true}
		} else {
			rest = append(rest, *f)
		}
	}
	return rest
}

func (f *Fact) plugin() depgraph.Plugin {
	plugin := depgraph.Plugin{Wanted: &f.Wanted.Node}
	if f.Fallback != nil {
		plugin.Current = &f.Fallback.Node
	}
	return plugin
}

func (f *Fact) decision(resolution depgraph.Resolution) Decision {
	v := Decision{Target: f.Wanted, Refused: resolution.Refused[f.Name], Blocked: resolution.Blocked[f.Name]}
	if v.Blocked != nil {
		v.Target = nil
	} else if v.Refused != nil {
		v.Target = f.Fallback
	}
	v.Idle = v.Target != nil && v.Target.Lazy && !f.Demanded && f.Running == nil && f.Becoming == nil
	v.Due = !v.Idle && (v.Target != f.Running || v.Target != nil && f.Restart && v.Refused == nil)
	return v
}

// planStops unloads dependents before what they depend on.
func (p *planner) planStops(facts []Fact, shutdown bool) {
	var departing []depgraph.Node
	rank := map[string]int{}
	for i := range facts {
		if f := &facts[i]; p.Decisions[f.Name].Target == nil {
			for release := range f.alive {
				departing, rank[f.Name] = append(departing, release.Node), release.Rank
				break
			}
		}
	}
	order := depgraph.Order(departing)
	position := make(map[string]int, len(order))
	for i, name := range order {
		position[name] = i
	}

	// An optional dependent that stays, or that loads first, is not waited for.
	unneeded := slices.DeleteFunc(order, func(name string) bool {
		return slices.ContainsFunc(p.dependents[name], func(d dependent) bool {
			return !d.need.Optional || position[d.name] > position[name]
		})
	})
	lowestRank := math.MaxInt
	for _, name := range unneeded {
		lowestRank = min(lowestRank, rank[name])
	}
	for _, name := range slices.Backward(unneeded) {
		if f := p.facts[name]; f.Running != nil && !f.Busy && (!shutdown || rank[name] == lowestRank) {
			p.Stops = append(p.Stops, name)
		}
	}
}
