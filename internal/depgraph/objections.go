package depgraph

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// obstacles finds the selected releases that cannot run. Those with an
// incumbent to fall back on are unable; the others are blocked, and block
// their dependents in turn.
func (t *trial) obstacles() (blocked []error, unable map[int]refusal) {
	blocked, unable = make([]error, len(t.nodes)), map[int]refusal{}
	g := link(t.nodes, t.index, isRequired)
	label, order := g.components()
	// A cycle that a change would make is that change's fault alone.
	avoidable := map[int]bool{}
	for i, edges := range g {
		for _, j := range edges {
			if label[i] == label[j] && t.refusable(i) && !requires(*t.choices[i].Incumbent, t.nodes[j].Name) {
				unable[i] = refusal{t.cycle(g, i, j), true}
				avoidable[label[i]] = true
				break
			}
		}
	}
	for _, i := range order {
		if avoidable[label[i]] {
			continue
		}
		var reason error
		if at := slices.IndexFunc(g[i], func(j int) bool { return label[j] == label[i] }); at >= 0 {
			reason = t.cycle(g, i, g[i][at])
		} else {
			reason = t.unmetNeed(i, blocked)
		}
		if reason != nil && t.refusable(i) {
			unable[i] = refusal{reason, true}
		} else {
			blocked[i] = reason
		}
	}
	return blocked, unable
}

func requires(node Node, name string) bool {
	return slices.ContainsFunc(node.Needs, func(need Need) bool { return need.Name == name && !need.Optional })
}

// cycle describes the shortest cycle through the edge from i to j.
func (t *trial) cycle(g graph, i, j int) error {
	names := []string{t.nodes[i].Name}
	for _, v := range g.path(j, i) {
		names = append(names, t.nodes[v].Name)
	}
	return errors.New("plugin dependency cycle detected: " + strings.Join(names, " -> "))
}

// unmetNeed says why plugin i lacks something that it requires, if it does.
func (t *trial) unmetNeed(i int, blocked []error) error {
	for _, need := range t.nodes[i].Needs {
		j, present := t.index[need.Name]
		switch {
		case need.Optional, present && t.holdsBack(i, need, j):
		case !present:
			return &MissingError{Need: need, State: "missing, disabled or failed"}
		case !need.Range.Allows(t.nodes[j].Version):
			return fmt.Errorf("needs %s, found %s (install a version in that range, or widen it)",
				describe(need), t.nodes[j].Version)
		case blocked[j] != nil:
			chain := &blockedDependency{name: need.Name, origin: need.Name, cause: blocked[j]}
			if further, ok := errors.AsType[*blockedDependency](blocked[j]); ok {
				chain.origin, chain.cause = further.origin, further.cause
			}
			return chain
		}
	}
	return nil
}

// MissingError says that a required plugin is not among the choices.
type MissingError struct {
	Need Need
	// State completes "which is ...". A caller that knows more may set it.
	State string
}

func (m *MissingError) Error() string {
	return fmt.Sprintf("needs %s, which is %s", describe(m.Need), m.State)
}

// blockedDependency names the two ends of a chain of blocked plugins.
type blockedDependency struct {
	name, origin string
	cause        error
}

func (b *blockedDependency) Unwrap() error { return b.cause }

func (b *blockedDependency) Error() string {
	if b.name == b.origin {
		return fmt.Sprintf("needs %q, which is blocked: %v", b.name, b.cause)
	}
	return fmt.Sprintf("needs %q, which is blocked by %q: %v", b.name, b.origin, b.cause)
}

// vetoes finds the changes that would break a dependent's range.
func (t *trial) vetoes() map[int]refusal {
	broken := map[int][]string{}
	for i, node := range t.nodes {
		for _, need := range node.Needs {
			if j, present := t.index[need.Name]; present && t.holdsBack(i, need, j) {
				broken[j] = append(broken[j], fmt.Sprintf("%q, which needs %s", node.Name, describe(need)))
			}
		}
	}
	vetoes := map[int]refusal{}
	for j, dependents := range broken {
		vetoes[j] = refusal{reason: fmt.Errorf("version %s would break %s (update or disable what depends on it)",
			t.nodes[j].Version, strings.Join(dependents, ", and "))}
	}
	return vetoes
}

// holdsBack reports whether plugin i's need keeps plugin j on its incumbent.
// A plugin that never served has no such say.
func (t *trial) holdsBack(i int, need Need, j int) bool {
	return t.refusable(j) && t.choices[i].Incumbent != nil &&
		!need.Range.Allows(t.nodes[j].Version) && need.Range.Allows(t.choices[j].Incumbent.Version) &&
		(!need.Optional || t.usesToday(i, j))
}

// usesToday reports whether i's incumbent has a need that j's incumbent meets.
func (t *trial) usesToday(i, j int) bool {
	used := t.choices[j].Incumbent
	return slices.ContainsFunc(t.choices[i].Incumbent.Needs, func(need Need) bool {
		return need.Name == used.Name && need.Range.Allows(used.Version)
	})
}

func describe(need Need) string {
	if need.Range.constraints == nil {
		return fmt.Sprintf("%q", need.Name)
	}
	return fmt.Sprintf("%q %s", need.Name, need.Range)
}
