package depgraph

import (
	"cmp"
	"slices"
)

// Need is one plugin's dependency on another.
type Need struct {
	Name     string
	Range    Range
	Optional bool
}

// Node is one release of a plugin.
type Node struct {
	Name    string
	Version Version
	Needs   []Need
}

// Order returns the load order of nodes with distinct names: dependencies
// first, then by name. Every node is listed. A need is passed over if its
// plugin is missing, if it is optional and out of range, or if it would close
// a cycle; optional needs give way before required ones.
func Order(nodes []Node) []string {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	index := indexByName(nodes)
	required := link(nodes, index, isRequired)
	optional := link(nodes, index, func(need Need, found Node) bool {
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

// link makes a graph of the needs that count.
func link(nodes []Node, index map[string]int, counts func(need Need, found Node) bool) graph {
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
