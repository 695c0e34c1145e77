package depgraph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// obstacles finds the selected versions that cannot run. One with a current
// version to fall back on is to be refused. The others are blocked, and block
// their dependents in turn.
func (s *solver) obstacles() (blocked []error, refused map[int]refusal) {
	blocked, refused = make([]error, len(s.nodes)), map[int]refusal{}
	g := graphOf(s.nodes, s.index, isRequired)
	label, order := g.components()
	// A cycle that a change would make is that change's fault alone.
	avoidable := map[int]bool{}
	for i, edges := range g {
		for _, j := range edges {
			if label[i] == label[j] && s.refusable(i) && !requires(*s.plugins[i].Current, s.nodes[j].Name) {
				refused[i] = refusal{s.cycle(g, i, j), true}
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
			reason = s.cycle(g, i, g[i][at])
		} else {
			reason = cmp.Or(s.invalid[s.nodes[i].Name], s.unmetNeed(i, blocked))
		}
		if reason != nil && s.refusable(i) {
			refused[i] = refusal{reason, true}
		} else {
			blocked[i] = reason
		}
	}
	return blocked, refused
}

func requires(node Node, name string) bool {
	return slices.ContainsFunc(node.Needs, func(need Need) bool { return need.Name == name && !need.Optional })
}

// cycle describes the shortest cycle through the edge from i to j.
func (s *solver) cycle(g graph, i, j int) error {
	names := []string{s.nodes[i].Name}
	for _, v := range g.path(j, i) {
		names = append(names, s.nodes[v].Name)
	}
	return errors.New("plugin dependency cycle detected: " + strings.Join(names, " -> "))
}

// unmetNeed says why plugin i lacks something that it requires, if it does.
func (s *solver) unmetNeed(i int, blocked []error) error {
	for _, need := range s.nodes[i].Needs {
		j, present := s.index[need.Name]
		switch {
		case need.Optional, present && s.keepsCurrent(i, need, j):
		case !present:
			return &MissingError{Need: need}
		case s.invalid[need.Name] != nil:
			return blockedBy(need.Name, s.invalid[need.Name])
		case !need.Range.Allows(s.nodes[j].Version):
			return fmt.Errorf("needs %s, found %s (install a version in that range, or widen it)",
				describe(need), s.nodes[j].Version)
		case blocked[j] != nil:
			return blockedBy(need.Name, blocked[j])
		}
	}
	return nil
}

// breakingChanges finds the changes that would break a dependent's range.
func (s *solver) breakingChanges() map[int]refusal {
	broken := map[int][]string{}
	for i, node := range s.nodes {
		for _, need := range node.Needs {
			if j, present := s.index[need.Name]; present && s.keepsCurrent(i, need, j) {
				broken[j] = append(broken[j], fmt.Sprintf("%q, which needs %s", node.Name, describe(need)))
			}
		}
	}
	refused := map[int]refusal{}
	for j, dependents := range broken {
		refused[j] = refusal{reason: fmt.Errorf("version %s would break %s (update or disable what depends on it)",
			s.nodes[j].Version, strings.Join(dependents, ", and "))}
	}
	return refused
}

// keepsCurrent reports whether plugin i's need keeps plugin j on its current
// version. The needs of a new plugin never do.
func (s *solver) keepsCurrent(i int, need Need, j int) bool {
	return s.refusable(j) && s.plugins[i].Current != nil &&
		!need.Range.Allows(s.nodes[j].Version) && need.Range.Allows(s.plugins[j].Current.Version) &&
		(!need.Optional || s.currentlyUses(i, j))
}

// currentlyUses reports whether i's current version has a need that j's current version meets.
func (s *solver) currentlyUses(i, j int) bool {
	used := s.plugins[j].Current
	return slices.ContainsFunc(s.plugins[i].Current.Needs, func(need Need) bool {
		return need.Name == used.Name && need.Range.Allows(used.Version)
	})
}

// MissingError says that a plugin requires one that was not given to [Resolve].
// [errors.As] also finds it in the error of a plugin that is blocked in turn.
type MissingError struct {
	// Need is the dependency that is missing.
	Need Need

	why string
}

// Error names the dependency and its range.
func (e *MissingError) Error() string {
	return fmt.Sprintf("needs %s, which is %s", describe(e.Need), cmp.Or(e.why, "missing, disabled or failed"))
}

// ExplainMissing rewords an error of a [Resolution] whose cause is a
// [MissingError]. It calls why with the name of the missing plugin, for words
// that complete "which is ...", such as "not installed". The result is a copy,
// and err does not change. Any other error, or nil, is returned as it is.
func ExplainMissing(err error, why func(name string) string) error {
	switch err := err.(type) {
	case *MissingError:
		if err != nil && why != nil {
			return &MissingError{Need: err.Need, why: why(err.Need.Name)}
		}
	case *blockedError:
		return &blockedError{err.name, err.origin, ExplainMissing(err.cause, why)}
	}
	return err
}

// blockedError says that a plugin requires one that is blocked. Of a chain of
// those it names the two ends.
type blockedError struct {
	name   string // the plugin that is required
	origin string // the plugin at the far end, to which cause applies
	cause  error
}

func blockedBy(name string, cause error) error {
	if further, ok := cause.(*blockedError); ok {
		return &blockedError{name, further.origin, further.cause}
	}
	return &blockedError{name, name, cause}
}

func (e *blockedError) Unwrap() error { return e.cause }

func (e *blockedError) Error() string {
	if e.name == e.origin {
		return fmt.Sprintf("needs %q, which is blocked: %v", e.name, e.cause)
	}
	return fmt.Sprintf("needs %q, which is blocked by %q: %v", e.name, e.origin, e.cause)
}

func describe(need Need) string {
	if need.Range.constraints == nil {
		return fmt.Sprintf("%q", need.Name)
	}
	return fmt.Sprintf("%q %s", need.Name, need.Range)
}
