package depgraph

import (
	"cmp"
	"slices"
)

// Need is one plugin's dependency on another.
type Need struct {
	// Name is that of the other plugin.
	Name string
	// Range holds the versions of it that will do.
	Range Range
	// Optional says that the plugin also runs without the other.
	Optional bool
}

// Node is one version of a plugin.
type Node struct {
	Name    string
	Version Version
	Needs   []Need
}

// Order returns the names of nodes in load order: dependencies first, and
// otherwise by name. It lists every name once, whether or not its needs are met;
// [Resolve] checks those. Of nodes with the same name, only the first counts.
//
// A need does not affect the order if its plugin is missing, if it is optional
// and out of range, or if it would close a cycle. A cycle is broken at an
// optional need if it has one.
func Order(nodes []Node) []string {
	nodes = slices.SortedStableFunc(slices.Values(nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	nodes = slices.CompactFunc(nodes, func(a, b Node) bool { return a.Name == b.Name })
	index := indexByName(nodes)
	required := graphOf(nodes, index, isRequired)
	optional := graphOf(nodes, index, func(need Need, found Node) bool {
		return need.Optional && need.Range.Allows(found.Version)
	})
	names := make([]string, 0, len(nodes))
	for _, i := range acyclicUnion(required, optional).sorted() {
		names = append(names, nodes[i].Name)
	}
	return names
}

func indexByName(nodes []Node) map[string]int {
	index := make(map[string]int, len(nodes))
	for i, node := range nodes {
		index[node.Name] = i
	}
	return index
}

func isRequired(need Need, _ Node) bool { return !need.Optional }

// graphOf makes a graph of the needs that count.
func graphOf(nodes []Node, index map[string]int, counts func(need Need, found Node) bool) graph {
	g := make(graph, len(nodes))
	for from, node := range nodes {
		for _, need := range node.Needs {
			if to, ok := index[need.Name]; ok && counts(need, nodes[to]) {
				g[from] = append(g[from], to)
			}
		}
		slices.Sort(g[from])
	}
	return g
}
