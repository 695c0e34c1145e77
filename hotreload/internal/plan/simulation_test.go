package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/hotreload/internal/plan"
)

var seeds = flag.Uint64("seeds", 300, "how many seeds each simulation runs")

// world plays the reconciler: it takes the planned steps, and ends them in any order.
type world struct {
	*testing.T
	random   *rand.Rand
	facts    []plan.Fact
	underWay []func()
	shutdown bool
}

func (w *world) fact(name string) *plan.Fact {
	return &w.facts[slices.IndexFunc(w.facts, func(f plan.Fact) bool { return f.Name == name })]
}

func (w *world) edit() {
	f := &w.facts[w.random.IntN(len(w.facts))]
	if w.random.IntN(6) == 0 {
		f.Wanted = nil
		return
	}
	version, _ := depgraph.ParseVersion(fmt.Sprint(1 + w.random.IntN(2)))
	f.Wanted = &plan.Release{Node: depgraph.Node{Name: f.Name, Version: version}, Rank: w.random.IntN(3)}
	for _, other := range w.facts {
		if other.Name != f.Name && w.random.IntN(5) == 0 {
			allowed, _ := depgraph.ParseRange([]string{"^1", "^2", "*"}[w.random.IntN(3)])
			f.Wanted.Needs = append(f.Wanted.Needs, depgraph.Need{Name: other.Name, Range: allowed, Optional: w.random.IntN(4) == 0})
		}
	}
}

// deploy changes most plugins at once, to releases whose ranges allow each other.
func (w *world) deploy() {
	var deployed []*plan.Release
	for _, i := range w.random.Perm(len(w.facts)) {
		f := &w.facts[i]
		switch w.random.IntN(5) {
		case 0:
			f.Wanted = nil
			continue
		case 1:
			continue
		}
		f.Wanted = release(fmt.Sprint(f.Name, " ", 1+w.random.IntN(2)))
		for _, other := range deployed {
			if w.random.IntN(2) == 0 {
				allowed, _ := depgraph.ParseRange([]string{"*", "^" + other.Version.String()}[w.random.IntN(2)])
				f.Wanted.Needs = append(f.Wanted.Needs, depgraph.Need{Name: other.Name, Range: allowed, Optional: w.random.IntN(6) == 0})
			}
		}
		deployed = append(deployed, f.Wanted)
	}
}

func (w *world) pass() plan.Plan {
	next := plan.Make(w.facts, w.shutdown)
	claim := func(name string) *plan.Fact {
		f := w.fact(name)
		if f.Busy {
			w.Fatalf("%s is in two steps at once", name)
		}
		f.Busy = true
		return f
	}
	for _, name := range next.Stops {
		f := claim(name)
		if f.Running == nil {
			w.Fatalf("%s is to be stopped, but does not run", name)
		}
		f.Running, f.Leaving = nil, []*plan.Release{f.Running}
		w.underWay = append(w.underWay, func() { f.Leaving, f.Busy = nil, false })
	}
	for _, group := range next.Starts {
		for _, name := range group {
			claim(name).Becoming = next.Decisions[name].Target
		}
		fails := w.random.IntN(8) == 0
		w.underWay = append(w.underWay, func() {
			for _, name := range group {
				f := w.fact(name)
				if !fails {
					f.Running, f.Fallback = f.Becoming, f.Becoming
				} else if f.Wanted == f.Becoming && f.Fallback != nil {
					f.Wanted = f.Fallback
				}
				f.Becoming, f.Busy = nil, false
			}
		})
	}
	return next
}

func (w *world) endOneStep() {
	i := w.random.IntN(len(w.underWay))
	w.underWay[i]()
	w.underWay = slices.Delete(w.underWay, i, i+1)
}

// checkNeeds fails if anything that takes calls lacks a dependency in its range, or is in a cycle.
func (w *world) checkNeeds() {
	for _, f := range w.facts {
		w.checkAcyclic(f.Name)
		for _, r := range append([]*plan.Release{f.Running}, f.Leaving...) {
			if r == nil {
				continue
			}
			for _, need := range r.Needs {
				if has := w.fact(need.Name).Running; !need.Optional && (has == nil || !need.Range.Allows(has.Version)) {
					w.Fatalf("%s needs %s %s, but that is %+v", f.Name, need.Name, need.Range, has)
				}
			}
		}
	}
}

// checkAcyclic fails if the running plugins require each other, so that none could be unloaded first.
func (w *world) checkAcyclic(path ...string) {
	f := w.fact(path[len(path)-1])
	if f.Running == nil {
		return
	}
	for _, need := range f.Running.Needs {
		if need.Optional {
			continue
		}
		if slices.Contains(path, need.Name) {
			w.Fatalf("a cycle runs: %v", append(path, need.Name))
		}
		w.checkAcyclic(append(path, need.Name)...)
	}
}

// settle fails unless the steps come to an end with every target running.
func (w *world) settle() {
	for range 1000 {
		next := w.pass()
		w.checkNeeds()
		if len(w.underWay) > 0 {
			w.endOneStep()
			continue
		}
		for _, f := range w.facts {
			if v := next.Decisions[f.Name]; v.Due || v.Target != f.Running {
				for _, f := range w.facts {
					w.Logf("%s runs %v, and is to run %v", f.Name, f.Running, next.Decisions[f.Name].Target)
				}
				w.Fatalf("nothing is under way, but %s is not at its target", f.Name)
			}
		}
		return
	}
	w.Fatal("the steps never end")
}

// simulate plays each seed in a world of five plugins, and then shuts it down.
func simulate(t *testing.T, play func(*world), more ...uint64) {
	for seed := range *seeds {
		more = append(more, seed)
	}
	for _, seed := range more {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0))}
			for _, name := range []string{"a", "b", "c", "d", "e"} {
				w.facts = append(w.facts, plan.Fact{Name: name})
			}
			play(w)
			w.settle()

			w.shutdown = true
			for i := range w.facts {
				w.facts[i].Wanted = nil
			}
			w.settle()
		})
	}
}

func TestStepsKeepDependenciesWholeAndConverge(t *testing.T) {
	// In these, an upgrade and the unloading of a plugin that forbids it wait for each other.
	deadlocks := []uint64{4438, 14954, 19854, 23653, 26990, 28485, 28534}
	simulate(t, func(w *world) {
		for range 60 {
			if len(w.underWay) > 0 && w.random.IntN(3) > 0 {
				w.endOneStep()
			} else {
				w.edit()
			}
			w.pass()
			w.checkNeeds()
		}
	}, deadlocks...)
}

// Single edits seldom make changes wait for each other. Whole deployments often do.
func TestDeploymentsKeepDependenciesWholeAndConverge(t *testing.T) {
	simulate(t, func(w *world) {
		for range 4 {
			w.deploy()
			w.settle()
		}
	}, 686, 2229) // in these, two starts of one plan would close a cycle
}
