package plan

import (
	"math"
	"slices"

	"github.com/plughost/plughost/depgraph"
)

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
