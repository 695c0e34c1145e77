package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/hotreload/internal/plan"
)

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
		f.Running, f.Leaving = nil, []*plan.Release{f.Running}
		w.underWay = append(w.underWay, func() { f.Leaving, f.Busy = nil, false })
	}
	for _, group := range next.Starts {
		for _, name := range group {
			claim(name).Becoming = next.Verdicts[name].Target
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

// checkNeeds fails if anything that takes calls lacks a dependency in its range.
func (w *world) checkNeeds() {
	for _, f := range w.facts {
		for _, release := range append([]*plan.Release{f.Running}, f.Leaving...) {
			if release == nil {
				continue
			}
			for _, need := range release.Needs {
				if has := w.fact(need.Name).Running; !need.Optional && (has == nil || !need.Range.Allows(has.Version)) {
					w.Fatalf("%s needs %s %s, but that is %+v", f.Name, need.Name, need.Range, has)
				}
			}
		}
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
			if v := next.Verdicts[f.Name]; v.Due || v.Target != f.Running {
				for _, f := range w.facts {
					w.Logf("%s runs %v, and is to run %v", f.Name, f.Running, next.Verdicts[f.Name].Target)
				}
				w.Fatalf("nothing is under way, but %s is not at its target", f.Name)
			}
		}
		return
	}
	w.Fatal("the steps never end")
}

func TestStepsKeepDependenciesWholeAndConverge(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0))}
			for _, name := range []string{"a", "b", "c", "d", "e"} {
				w.facts = append(w.facts, plan.Fact{Name: name})
			}
			for range 60 {
				if len(w.underWay) > 0 && w.random.IntN(3) > 0 {
					w.endOneStep()
				} else {
					w.edit()
				}
				w.pass()
				w.checkNeeds()
			}
			w.settle()

			w.shutdown = true
			for i := range w.facts {
				w.facts[i].Wanted = nil
			}
			w.settle()
		})
	}
}

func TestLazyPluginIsIdleUntilDemanded(t *testing.T) {
	store := &plan.Release{Node: depgraph.Node{Name: "store"}, Lazy: true}
	app := &plan.Release{Node: depgraph.Node{Name: "app", Needs: []depgraph.Need{{Name: "store"}}}}
	facts := []plan.Fact{{Name: "app", Wanted: app}, {Name: "store", Wanted: store}}
	if got := plan.Make(facts, false); fmt.Sprint(got.Starts) != "[[app]]" || !got.Verdicts["store"].Idle {
		t.Errorf("got %+v", got)
	}
	facts[1].Demanded = true
	if got := plan.Make(facts, false); fmt.Sprint(got.Starts) != "[[store]]" {
		t.Errorf("got %+v", got)
	}
}
