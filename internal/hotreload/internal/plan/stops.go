package plan

import (
	"math"
	"slices"

	"github.com/plughost/plughost/internal/depgraph"
)

// planStops unloads dependents before what they depend on.
func (p *planner) planStops(facts []Fact, shutdown bool) {
	var going []depgraph.Node
	rank := map[string]int{}
	for i := range facts {
		if f := &facts[i]; p.Verdicts[f.Name].Target == nil {
			for release := range f.alive {
				going, rank[f.Name] = append(going, release.Node), release.Rank
				break
			}
		}
	}
	order := depgraph.Order(going)
	position := make(map[string]int, len(order))
	for i, name := range order {
		position[name] = i
	}

	// An optional dependent that stays, or that loads first, is not waited for.
	free := slices.DeleteFunc(order, func(name string) bool {
		return slices.ContainsFunc(p.dependents[name], func(d dependent) bool {
			return !d.need.Optional || position[d.name] > position[name]
		})
	})
	lowest := math.MaxInt
	for _, name := range free {
		lowest = min(lowest, rank[name])
	}
	for _, name := range slices.Backward(free) {
		if f := p.facts[name]; f.Running != nil && !f.Busy && (!shutdown || rank[name] == lowest) {
			p.Stops = append(p.Stops, name)
		}
	}
}
