package depgraph_test

import (
	"flag"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/plughost/plughost/depgraph"
)

// TestMain fixes rapid's defaults; flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var names = []string{"a", "b", "c", "d", "e", "f"}

func drawNode(t *rapid.T, name string, needable []string) depgraph.Node {
	text := name + rapid.SampledFrom([]string{" 1", " 2"}).Draw(t, "version")
	for _, need := range needable {
		if rapid.IntRange(0, 4).Draw(t, "needs") == 4 {
			text += rapid.SampledFrom([]string{" ", " ", " ?"}).Draw(t, "kind") + need +
				rapid.SampledFrom([]string{"", ":^1", ":^2"}).Draw(t, "range")
		}
	}
	return node(text)
}

// drawPlugins makes a set of plugins that runs, then changes and adds some.
func drawPlugins(t *rapid.T) (plugins []depgraph.Plugin) {
	versions := map[string]depgraph.Version{}
	for _, name := range rapid.Permutation(names).Draw(t, "names") {
		current := drawNode(t, name, names)
		current.Needs = slices.DeleteFunc(current.Needs, func(need depgraph.Need) bool {
			version, runs := versions[need.Name]
			return !need.Optional && !(runs && need.Range.Allows(version))
		})
		p := depgraph.Plugin{Wanted: &current}
		if rapid.IntRange(0, 3).Draw(t, "new") < 3 {
			p.Current, versions[name] = &current, current.Version
		}
		if p.Current == nil || rapid.Bool().Draw(t, "changing") {
			p.Wanted = new(drawNode(t, name, append([]string{"gone"}, names...)))
		}
		plugins = append(plugins, p)
	}
	return plugins
}

func TestOrderTakesTheFirstNameThatIsReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []depgraph.Node
		byName, shuffled := map[string]depgraph.Node{}, rapid.Permutation(names).Draw(t, "names")
		for i, name := range shuffled {
			byName[name] = drawNode(t, name, shuffled[:i])
			nodes = append(nodes, byName[name])
		}
		var want []string
		for range names {
			want = append(want, names[slices.IndexFunc(names, func(name string) bool {
				return !slices.Contains(want, name) && !slices.ContainsFunc(byName[name].Needs, func(need depgraph.Need) bool {
					return !slices.Contains(want, need.Name) && (!need.Optional || need.Range.Allows(byName[need.Name].Version))
				})
			})])
		}
		if got := depgraph.Order(nodes); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestOrderListsEveryNodeOfAnyGraph(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []depgraph.Node
		for _, name := range names {
			nodes = append(nodes, drawNode(t, name, names))
		}
		order := depgraph.Order(nodes)
		shuffled := depgraph.Order(rapid.Permutation(nodes).Draw(t, "shuffled"))
		if !slices.Equal(slices.Sorted(slices.Values(order)), names) || !slices.Equal(order, shuffled) {
			t.Fatalf("got %v, and %v after a shuffle", order, shuffled)
		}
	})
}

func TestResolveKeepsAWorkingSetWorking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plugins := drawPlugins(t)
		r := depgraph.Resolve(plugins)
		selected := map[string]depgraph.Node{}
		for _, p := range plugins {
			name := p.Wanted.Name
			if selected[name] = *p.Wanted; r.Refused[name] != nil {
				selected[name] = *p.Current
			}
			if runs := slices.Contains(r.Order, name); runs == (r.Blocked[name] != nil) || p.Current != nil && !runs {
				t.Fatalf("%s is lost: %q", name, summary(r))
			}
		}
		for i, name := range r.Order {
			for _, need := range selected[name].Needs {
				if !need.Optional && !(slices.Contains(r.Order[:i], need.Name) && need.Range.Allows(selected[need.Name].Version)) {
					t.Fatalf("%s runs without %s: %q", name, need.Name, summary(r))
				}
			}
		}
		shuffled := depgraph.Resolve(rapid.Permutation(plugins).Draw(t, "shuffled"))
		if !slices.Equal(summary(r), summary(shuffled)) {
			t.Fatalf("got %q, and %q after a shuffle", summary(r), summary(shuffled))
		}
	})
}

func TestChangesThatBreakACurrentVersionAreJoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plugins := drawPlugins(t)
		r := depgraph.Resolve(plugins)
		for _, dependent := range plugins {
			for _, dependency := range plugins {
				a, b := dependent.Wanted.Name, dependency.Wanted.Name
				breaks := dependent.Current != nil && r.Refused[b] == nil && slices.ContainsFunc(dependent.Current.Needs, func(need depgraph.Need) bool {
					return need.Name == b && !need.Optional && !need.Range.Allows(dependency.Wanted.Version)
				})
				if breaks && !slices.ContainsFunc(r.Joint, func(group []string) bool { return slices.Contains(group, a) && slices.Contains(group, b) }) {
					t.Fatalf("%s may switch without %s: %q", b, a, summary(r))
				}
			}
		}
	})
}
