package depgraph

import (
	"cmp"
	"maps"
	"slices"
)

// Choice is what is known of one plugin name.
type Choice struct {
	// Wanted is the release that should run.
	Wanted Node
	// Incumbent is the release that serves or last served, or nil.
	Incumbent *Node
	// Changing says that Wanted is another release than Incumbent.
	Changing bool
}

// replaces reports whether refusing the choice leaves another release to run.
func (c Choice) replaces() bool { return c.Changing && c.Incumbent != nil }

// Resolution says what becomes of each Choice.
type Resolution struct {
	// Order is the load order of all that may run.
	Order []string
	// Refused holds the names whose Incumbent stays. One that is held back for
	// the sake of a dependent may be Blocked as well.
	Refused map[string]error
	// Blocked holds the names that cannot run at all. If neither release can,
	// the reason is that of Wanted.
	Blocked map[string]error
	// Joint lists groups of accepted changes, each in load order, that must
	// switch together because one member's Incumbent does not allow another
	// member's Wanted version.
	Joint [][]string
}

// Resolve checks every range against the wanted set, and keeps an incumbent
// wherever its replacement cannot run or would break a dependent that has
// served. Names must be distinct; their order does not affect the result.
func Resolve(choices []Choice) Resolution {
	t := newTrial(choices)
	t.settle()
	resolution := Resolution{Refused: map[string]error{}, Blocked: map[string]error{}}
	blocked, _ := t.obstacles()
	var running []Node
	for i, node := range t.nodes {
		refusal, refused := t.refused[i]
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
	resolution.Joint = t.jointGroups(resolution.Order)
	return resolution
}

// trial is one selection of releases: the wanted ones, less those refused.
// Plugins are known by their index in choices, which are sorted by name.
type trial struct {
	choices []Choice
	index   map[string]int
	nodes   []Node // the selected release of each choice
	refused map[int]refusal
}

type refusal struct {
	reason    error
	cannotRun bool // the release is at fault itself, and not held back for a dependent
}

func newTrial(choices []Choice) *trial {
	t := &trial{refused: map[int]refusal{}}
	t.choices = slices.SortedFunc(slices.Values(choices), func(a, b Choice) int {
		return cmp.Compare(a.Wanted.Name, b.Wanted.Name)
	})
	for _, choice := range t.choices {
		t.nodes = append(t.nodes, choice.Wanted)
	}
	t.index = indexByName(t.nodes)
	return t
}

// refusable reports whether plugin i is on its wanted release and has an
// incumbent to fall back on.
func (t *trial) refusable(i int) bool {
	_, refused := t.refused[i]
	return !refused && t.choices[i].replaces()
}

func (t *trial) refuse(i int, why refusal) {
	t.refused[i], t.nodes[i] = why, *t.choices[i].Incumbent
}

func (t *trial) accept(i int) {
	delete(t.refused, i)
	t.nodes[i] = t.choices[i].Wanted
}

// settle refuses changes until nothing speaks against those that are left.
func (t *trial) settle() {
	var earlier []int
	for found := t.objections(); len(found) > 0; found = t.objections() {
		earlier = slices.Sorted(maps.Keys(t.refused))
		for i, why := range found {
			t.refuse(i, why)
		}
	}
	t.reconsider(earlier)
}

// reconsider takes back refusals whose cause went away with a later one.
func (t *trial) reconsider(refused []int) {
	for before := -1; before != len(refused); {
		before = len(refused)
		refused = slices.DeleteFunc(refused, func(i int) bool {
			why := t.refused[i]
			t.accept(i)
			if len(t.objections()) == 0 {
				return true
			}
			t.refuse(i, why)
			return false
		})
	}
}

// objections returns the changes to refuse next. Those that cannot run go
// first, so that their ranges hold nobody else back.
func (t *trial) objections() map[int]refusal {
	if _, unable := t.obstacles(); len(unable) > 0 {
		return unable
	}
	return t.vetoes()
}

// jointGroups finds the changes among the running plugins that an incumbent's
// range ties together.
func (t *trial) jointGroups(order []string) [][]string {
	changes := map[string]int{}
	for _, name := range order {
		if i := t.index[name]; t.refusable(i) {
			changes[name] = i
		}
	}
	ties := make(graph, len(t.nodes))
	for _, i := range changes {
		for _, need := range t.choices[i].Incumbent.Needs {
			j, changing := changes[need.Name]
			if changing && !need.Range.Allows(t.nodes[j].Version) && (!need.Optional || t.usesToday(i, j)) {
				ties[i], ties[j] = append(ties[i], j), append(ties[j], i)
			}
		}
	}
	label, _ := ties.components()
	members := map[int][]string{}
	for _, name := range order {
		group := label[t.index[name]]
		members[group] = append(members[group], name)
	}
	var groups [][]string
	for _, name := range order {
		if group := members[label[t.index[name]]]; len(group) > 1 && group[0] == name {
			groups = append(groups, group)
		}
	}
	return groups
}
