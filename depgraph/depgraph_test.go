package depgraph_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/depgraph"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// node reads "name version need...", where a need is "name", "name:range", or
// either with "?" in front if it is optional.
func node(text string) depgraph.Node {
	words := strings.Fields(text)
	n := depgraph.Node{Name: words[0], Version: must(depgraph.ParseVersion(words[1]))}
	for _, word := range words[2:] {
		word, optional := strings.CutPrefix(word, "?")
		name, versions, _ := strings.Cut(word, ":")
		n.Needs = append(n.Needs, depgraph.Need{Name: name, Range: must(depgraph.ParseRange(versions)), Optional: optional})
	}
	return n
}

// plugin reads "node" (it runs), "+node" (it is new) or "current => wanted".
func plugin(text string) depgraph.Plugin {
	if text, isNew := strings.CutPrefix(text, "+"); isNew {
		return depgraph.Plugin{Wanted: new(node(text))}
	}
	if current, wanted, changes := strings.Cut(text, "=>"); changes {
		return depgraph.Plugin{Current: new(node(current)), Wanted: new(node(wanted))}
	}
	return depgraph.Plugin{Current: new(node(text))}
}

func each[T any](list string, read func(string) T) (items []T) {
	for text := range strings.SplitSeq(list, "; ") {
		items = append(items, read(text))
	}
	return items
}

func summary(r depgraph.Resolution) []string {
	lines := []string{fmt.Sprint(r.Order)}
	for _, name := range slices.Sorted(maps.Keys(r.Refused)) {
		lines = append(lines, fmt.Sprintf("refused %s: %v", name, r.Refused[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Blocked)) {
		lines = append(lines, fmt.Sprintf("blocked %s: %v", name, r.Blocked[name]))
	}
	for _, group := range r.Joint {
		lines = append(lines, fmt.Sprint("joint ", group))
	}
	return lines
}

func TestVersions(t *testing.T) {
	for text, want := range map[string]string{
		"v1.2": "1.2.0", "3": "3.0.0", "1.0.0-rc.1+b7": "1.0.0-rc.1+b7",
		"1.2.3.4":                `found "1.2.3.4", want a version such as "1.2.0" or "2.0.0-rc.1"`,
		strings.Repeat("1", 201): "found a version of 201 bytes, want at most 200",
	} {
		version, err := depgraph.ParseVersion(text)
		got := version.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("ParseVersion(%q): got %s, want %s", text, got, want)
		}
	}
	if node("a 1.10").Version.Compare(node("a 1.9").Version) != 1 || node("a v1").Version != node("a 1.0.0").Version {
		t.Error("versions are not compared by their numbers")
	}
}

func TestOrder(t *testing.T) {
	for nodes, want := range map[string]string{
		"c 1; b 1; a 1":              "a b c",
		"a 1 c; b 1; c 1":            "b c a",
		"a 1 ?b; b 1":                "b a",
		"a 1 ?b:^2; b 1":             "a b",
		"a 1 gone; b 1":              "a b",
		"b 1; a 1 b; b 2 c; c 1":     "b a c",
		"a 1 ?b; b 1 a":              "a b",
		"a 1 b; b 1 ?a":              "b a",
		"a 1 b; b 1 c; c 1 b; d 1 d": "c b a d",
	} {
		if got := strings.Join(depgraph.Order(each(nodes, node)), " "); got != want {
			t.Errorf("%s: got %s, want %s", nodes, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	const widen = " (install a version in that range, or widen it)"
	const update = " (update or disable what depends on it)"
	for _, test := range []struct {
		name, plugins string
		want          []string
	}{
		{"a missing plugin blocks its dependents and nothing else", "+a 1 gone:^1; +b 1 a; +c 1 b; +d 1 ?a", []string{
			"[d]",
			`blocked a: needs "gone" ^1, which is missing, disabled or failed`,
			`blocked b: needs "a", which is blocked: needs "gone" ^1, which is missing, disabled or failed`,
			`blocked c: needs "b", which is blocked by "a": needs "gone" ^1, which is missing, disabled or failed`,
		}},
		{"a new cycle", "+a 1 b; +b 1 a; +c 1 c; +d 1", []string{
			"[d]",
			"blocked a: plugin dependency cycle detected: a -> b -> a",
			"blocked b: plugin dependency cycle detected: b -> a -> b",
			"blocked c: plugin dependency cycle detected: c -> c",
		}},
		{"only the change that closes a cycle is refused", "a 1 => a 1.1 b; b 1 a => b 1.1 a", []string{
			"[a b]", "refused a: plugin dependency cycle detected: a -> b -> a",
		}},
		{"a dependency may turn round", "a 1 b => a 2; b 1 => b 2 a", []string{"[a b]"}},
		{"an upgrade that breaks dependents", "a 1 => a 2; b 1 a:^1; c 1 ?a:~1.0", []string{
			"[a b c]",
			`refused a: version 2.0.0 would break "b", which needs "a" ^1, and "c", which needs "a" ~1.0` + update,
		}},
		{"a newcomer holds nothing back", "a 1 => a 2; +b 1 a:^1", []string{
			"[a]", `blocked b: needs "a" ^1, found 2.0.0` + widen,
		}},
		{"nor does a new optional need", "a 1 => a 2; b 1 => b 2 ?a:^1", []string{"[a b]"}},
		{"a dependent that asks too much", "a 1; b 1 a => b 2 a:^2; c 1 b => c 2 b", []string{
			"[a b c]", `refused b: needs "a" ^2, found 1.0.0` + widen,
		}},
		{"neither version can run", "a 1 old => a 2 new", []string{
			"[]", `blocked a: needs "new", which is missing, disabled or failed`,
		}},
		{"a joint upgrade", "z 1 => z 2; b 1 z:^1 => b 2 z:^2; c 1 b => c 2 b", []string{"[z b c]", "joint [z b]"}},
		{"a joint upgrade fails as a whole", "a 1 => a 2; b 1 a:^1 => b 2 a:^2 gone", []string{
			"[a b]",
			`refused a: version 2.0.0 would break "b", which needs "a" ^1` + update,
			`refused b: needs "gone", which is missing, disabled or failed`,
		}},
		{"a refused version holds nothing back", "a 1 => a 2; b 1 a => b 2 a:^1 gone", []string{
			"[a b]", `refused b: needs "gone", which is missing, disabled or failed`,
		}},
		{"a name that is given twice", "a 1; +a 2 gone; b 1 a:^1; c 1 ?a", []string{
			"[c]",
			`blocked a: plugin "a" is listed more than once; keep one`,
			`blocked b: needs "a", which is blocked: plugin "a" is listed more than once; keep one`,
		}},
		{"two names in one plugin", "a 1 => b 2", []string{
			"[]", `blocked b: plugin "b" cannot replace "a"; list each under its own name`,
		}},
		{"a refusal is taken back with its cause", "a 1 => a 2; b 1 a:^1; +c 1 a:^1; d 1 => d 2 c", []string{
			"[a b c d]", `refused a: version 2.0.0 would break "b", which needs "a" ^1` + update,
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := summary(depgraph.Resolve(each(test.plugins, plugin))); !slices.Equal(got, test.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(test.want, "\n"))
			}
		})
	}
}

func TestZeroValues(t *testing.T) {
	if got := summary(depgraph.Resolve([]depgraph.Plugin{{}, plugin("a 1")})); !slices.Equal(got, []string{"[a]"}) {
		t.Errorf("with an empty plugin: got %q", got)
	}
	if got := fmt.Sprint(depgraph.Order(nil), depgraph.Version{}, depgraph.Range{}); got != "[] 0.0.0 *" {
		t.Errorf("got %s", got)
	}
	for _, err := range []error{nil, errors.New("other"), &depgraph.MissingError{}} {
		if got := depgraph.ExplainMissing(err, nil); got != err {
			t.Errorf("ExplainMissing(%v, nil): got %v", err, got)
		}
	}
}

func TestExplainMissingLeavesTheErrorAlone(t *testing.T) {
	blocked := depgraph.Resolve(each("+a 1 gone; +b 1 a; +c 1 b", plugin)).Blocked["c"]
	before := blocked.Error()
	explained := blocked
	for _, why := range []string{"disabled", "not installed"} {
		explained = depgraph.ExplainMissing(explained, func(name string) string { return why + ": " + name })
	}
	if want := `needs "b", which is blocked by "a": needs "gone", which is not installed: gone`; explained.Error() != want {
		t.Errorf("got %v, want %s", explained, want)
	}
	if missing, ok := errors.AsType[*depgraph.MissingError](explained); !ok || missing.Need.Name != "gone" {
		t.Errorf("the copy has lost its cause: %v", missing)
	}
	if blocked.Error() != before {
		t.Errorf("the original has become %v", blocked)
	}
}

func BenchmarkResolve(b *testing.B) {
	plugins := []depgraph.Plugin{plugin("p0 1 => p0 1.1")}
	for i := 1; i < 1000; i++ {
		plugins = append(plugins, plugin(fmt.Sprintf("p%d 1 p%d:^1 ?p%d", i, i-1, i/2)))
	}
	for b.Loop() {
		depgraph.Resolve(plugins)
	}
}
