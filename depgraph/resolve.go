package depgraph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Plugin is what [Resolve] is told of one plugin. One with neither field is ignored.
type Plugin struct {
	// Current is the version that runs, or last ran. It is nil for a new plugin.
	Current *Node
	// Wanted is the version that should replace it. If it is nil, or the same
	// pointer as Current, the plugin does not change.
	Wanted *Node
}

// Resolution says what becomes of each [Plugin]. Every name is in either Order or Blocked.
type Resolution struct {
	// Order names the plugins that can run, in load order. Each runs its wanted
	// version, unless it is in Refused.
	Order []string
	// Refused says why a plugin keeps its current version. One that is kept for
	// the sake of a dependent may be in Blocked as well.
	Refused map[string]error
	// Blocked says why a plugin cannot run at all. If neither of its versions
	// can, the reason is that of the wanted one.
	Blocked map[string]error
	// Joint lists groups of accepted changes, each in load order, that must be
	// made together, because one member's current version does not allow another
	// member's wanted version.
	Joint [][]string
}

// Resolve decides which version of each plugin runs. A plugin keeps its current
// version if the wanted one cannot run, or is outside the range of a dependent
// that has a current version itself. A version cannot run if it is part of a
// cycle of required needs, or if a plugin that it requires is missing, out of
// range or blocked.
//
// The order of plugins does not affect the result. A name that is given twice is
// blocked, and so is a Plugin whose two versions have different names.
func Resolve(plugins []Plugin) Resolution {
	s := newSolver(plugins)
	s.solve()
	resolution := Resolution{Refused: map[string]error{}, Blocked: map[string]error{}}
	blocked, _ := s.obstacles()
	var running []Node
	for i, node := range s.nodes {
		refusal, refused := s.refused[i]
		switch {
		case blocked[i] == nil:
			running = append(running, node)
		case refused && refusal.cannotRun:
			resolution.Blocked[node.Name] = refusal.reason
			continue
		default:
			resolution.Blocked[node.Name] = blocked[i]
		}
		if refused {
			resolution.Refused[node.Name] = refusal.reason
		}
	}
	resolution.Order = Order(running)
	resolution.Joint = s.jointGroups(resolution.Order)
	return resolution
}

// solver selects a version of each plugin: the wanted one, until that is refused.
// It knows a plugin by its index in plugins, which are sorted by name.
type solver struct {
	plugins []Plugin // each has a Wanted
	index   map[string]int
	nodes   []Node // the selected version of each plugin
	refused map[int]refusal
	invalid map[string]error // the names that were given wrongly
}

type refusal struct {
	reason    error
	cannotRun bool // the version is at fault itself, and not refused for a dependent
}

func newSolver(plugins []Plugin) *solver {
	s := &solver{refused: map[int]refusal{}, invalid: map[string]error{}}
	byName := make(map[string]Plugin, len(plugins))
	for _, p := range plugins {
		if p.Wanted = cmp.Or(p.Wanted, p.Current); p.Wanted == nil {
			continue
		}
		name := p.Wanted.Name
		if _, twice := byName[name]; twice {
			s.invalid[name] = fmt.Errorf("plugin %q is listed more than once; keep one", name)
		} else if p.Current != nil && p.Current.Name != name {
			s.invalid[name] = fmt.Errorf("plugin %q cannot replace %q; list each under its own name", name, p.Current.Name)
		}
		if s.invalid[name] != nil {
			p = Plugin{Wanted: &Node{Name: name}}
		}
		byName[name] = p
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s.plugins, s.nodes = append(s.plugins, byName[name]), append(s.nodes, *byName[name].Wanted)
	}
	s.index = indexByName(s.nodes)
	return s
}

// refusable reports whether plugin i is on its wanted version, and has a
// different one to fall back on.
func (s *solver) refusable(i int) bool {
	_, refused := s.refused[i]
	return !refused && s.plugins[i].Current != nil && s.plugins[i].Current != s.plugins[i].Wanted
}

func (s *solver) refuse(i int, why refusal) {
	s.refused[i], s.nodes[i] = why, *s.plugins[i].Current
}

func (s *solver) accept(i int) {
	delete(s.refused, i)
	s.nodes[i] = *s.plugins[i].Wanted
}

// solve refuses changes until there is no reason to refuse any of the rest.
func (s *solver) solve() {
	var earlier []int
	for found := s.nextRefusals(); len(found) > 0; found = s.nextRefusals() {
		earlier = slices.Sorted(maps.Keys(s.refused))
		for i, why := range found {
			s.refuse(i, why)
		}
	}
	s.reconsider(earlier)
}

// reconsider takes back refusals whose cause went away with a later one.
func (s *solver) reconsider(refused []int) {
	for before := -1; before != len(refused); {
		before = len(refused)
		refused = slices.DeleteFunc(refused, func(i int) bool {
			why := s.refused[i]
			s.accept(i)
			if len(s.nextRefusals()) == 0 {
				return true
			}
			s.refuse(i, why)
			return false
		})
	}
}

// nextRefusals returns the changes to refuse next. Those that cannot run go
// first, so that their ranges cause no other refusal.
func (s *solver) nextRefusals() map[int]refusal {
	if _, refused := s.obstacles(); len(refused) > 0 {
		return refused
	}
	return s.breakingChanges()
}

// jointGroups finds the changes among the running plugins that the range of a
// current version ties together.
func (s *solver) jointGroups(order []string) [][]string {
	changes := map[string]int{}
	for _, name := range order {
		if i := s.index[name]; s.refusable(i) {
			changes[name] = i
		}
	}
	ties := make(graph, len(s.nodes))
	for _, i := range changes {
		for _, need := range s.plugins[i].Current.Needs {
			j, changing := changes[need.Name]
			if changing && !need.Range.Allows(s.nodes[j].Version) && (!need.Optional || s.currentlyUses(i, j)) {
				ties[i], ties[j] = append(ties[i], j), append(ties[j], i)
			}
		}
	}
	label, _ := ties.components()
	members := map[int][]string{}
	for _, name := range order {
		group := label[s.index[name]]
		members[group] = append(members[group], name)
	}
	var groups [][]string
	for _, name := range order {
		if group := members[label[s.index[name]]]; len(group) > 1 && group[0] == name {
			groups = append(groups, group)
		}
	}
	return groups
}
