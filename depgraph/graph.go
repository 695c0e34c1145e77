package depgraph

import (
	"cmp"
	"slices"
)

// graph lists, for each vertex, the vertices that it depends on.
type graph [][]int

// components finds the strongly connected components, by Tarjan's algorithm.
// Two vertices get the same label if they lie on a common cycle, and order
// lists every component after those it depends on.
func (g graph) components() (label, order []int) {
	label = make([]int, len(g))
	entered := make([]int, len(g))
	var stack []int
	var clock int
	var visit func(v int) (low int)
	visit = func(v int) int {
		clock++
		entered[v] = clock
		low, base := clock, len(stack)
		stack = append(stack, v)
		for _, w := range g[v] {
			if entered[w] == 0 {
				low = min(low, visit(w))
			} else if label[w] == 0 {
				low = min(low, entered[w])
			}
		}
		if low == entered[v] {
			for _, w := range stack[base:] {
				label[w] = low
			}
			order = append(order, stack[base:]...)
			stack = stack[:base]
		}
		return low
	}
	for v := range g {
		if entered[v] == 0 {
			visit(v)
		}
	}
	return label, order
}

// path returns a shortest path between two vertices, both included, or nil.
func (g graph) path(from, to int) []int {
	cameFrom := map[int]int{from: from}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if v == to {
			path := []int{v}
			for v != from {
				v = cameFrom[v]
				path = append(path, v)
			}
			slices.Reverse(path)
			return path
		}
		for _, w := range g[v] {
			if _, seen := cameFrom[w]; !seen {
				cameFrom[w] = v
				queue = append(queue, w)
			}
		}
	}
	return nil
}

// acyclicUnion takes the edges of first and then of second, and leaves out
// each one that would close a cycle.
func acyclicUnion(first, second graph) graph {
	all := make(graph, len(first))
	for v := range all {
		all[v] = slices.Concat(first[v], second[v])
	}
	label, _ := all.components()
	union := make(graph, len(all))
	for _, g := range []graph{first, second} {
		for v, edges := range g {
			for _, w := range edges {
				// Only an edge inside a component can close a cycle, so most need no search.
				if label[v] != label[w] || union.path(w, v) == nil {
					union[v] = append(union[v], w)
				}
			}
		}
	}
	return union
}

// sorted lists the vertices of an acyclic graph, always taking the lowest one
// whose dependencies are listed.
func (g graph) sorted() []int {
	waiting := make([]int, len(g))
	dependents := make(graph, len(g))
	var ready []int // sorted
	for v, edges := range g {
		waiting[v] = len(edges)
		for _, w := range edges {
			dependents[w] = append(dependents[w], v)
		}
		if len(edges) == 0 {
			ready = append(ready, v)
		}
	}
	order := make([]int, 0, len(g))
	for len(ready) > 0 {
		v := ready[0]
		ready, order = ready[1:], append(order, v)
		for _, w := range dependents[v] {
			if waiting[w]--; waiting[w] == 0 {
				at, _ := slices.BinarySearch(ready, w)
				ready = slices.Insert(ready, at, w)
			}
		}
	}
	return order
}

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
