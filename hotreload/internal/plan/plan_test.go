package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/hotreload/internal/plan"
)

// release reads "NAME VERSION NEED...". A need is "db:^1", or "db?:^1" if it is optional.
func release(text string) *plan.Release {
	words := strings.Fields(text)
	version, _ := depgraph.ParseVersion(words[1])
	r := &plan.Release{Node: depgraph.Node{Name: words[0], Version: version}}
	for _, word := range words[2:] {
		name, text, _ := strings.Cut(word, ":")
		name, optional := strings.CutSuffix(name, "?")
		allowed, _ := depgraph.ParseRange(text)
		r.Needs = append(r.Needs, depgraph.Need{Name: name, Range: allowed, Optional: optional})
	}
	return r
}

// In steps, a semicolon ends a plan, and a comma parts steps that run side by side.
func TestChangesThatWaitForEachOther(t *testing.T) {
	for name, c := range map[string]struct{ running, wanted, steps string }{
		"a joint upgrade needs a new plugin that needs a part of it": {
			running: "db 1, app 1 db:^1",
			wanted:  "db 2, orm 1 db:^2, app 2 db:^2 orm:*",
			steps:   "start db orm app",
		},
		"a joint upgrade drops a plugin that allows it": {
			running: "db 1, orm 1 db:*, app 1 db:^1 orm:*",
			wanted:  "db 2, app 2 db:^2",
			steps:   "start db app; stop orm",
		},
		"a joint upgrade drops a plugin that forbids it": {
			running: "db 1, orm 1 db:^1, app 1 db:^1 orm:*",
			wanted:  "db 2, app 2 db:^2",
			steps:   "stop app; stop orm; start db app",
		},
		"the dependent of the dropped plugin can switch first": {
			running: "db 1, orm 1 db:^1, app 1 orm:*",
			wanted:  "db 2, app 2 db:*",
			steps:   "start app; stop orm; start db",
		},
		"only what requires the dropped plugin is unloaded, and only once": {
			running: "db 1, orm 1 db:^1, app 1 orm:*, ui 1 app:*, log 1 db:* app?:*",
			wanted:  "db 2, app 2 db:^2, ui 1 app:*, log 1 db:* app?:*",
			steps:   "stop ui; stop app; stop orm; start db; start app; start ui",
		},
		"the dropped plugin waits for an optional dependent": {
			running: "db 1, orm 1 db:^1, cache 1 orm?:*, app 1 cache:*",
			wanted:  "db 2, app 2 db:^2",
			steps:   "stop orm; start db; start app; stop cache",
		},
		"two upgrades would together close a cycle through an old version": {
			running: "a 1, b 1, c 1 a:*",
			wanted:  "a 2 b:*, b 2 c:*, c 2",
			steps:   "start c, start b; start a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{T: t}
			releases := map[string]*plan.Release{} // the same text is the same release
			for text := range strings.SplitSeq(c.running+", "+c.wanted, ", ") {
				r := release(text)
				if releases[text] = r; !slices.ContainsFunc(w.facts, func(f plan.Fact) bool { return f.Name == r.Name }) {
					w.facts = append(w.facts, plan.Fact{Name: r.Name})
				}
			}
			for text := range strings.SplitSeq(c.running, ", ") {
				f := w.fact(releases[text].Name)
				f.Running, f.Fallback = releases[text], releases[text]
			}
			for text := range strings.SplitSeq(c.wanted, ", ") {
				w.fact(releases[text].Name).Wanted = releases[text]
			}

			var plans []string
			for range 10 {
				var steps []string
				next := plan.Make(w.facts, false)
				for _, name := range next.Stops {
					steps, w.fact(name).Running = append(steps, "stop "+name), nil
				}
				for _, group := range next.Starts {
					steps = append(steps, "start "+strings.Join(group, " "))
					for _, name := range group {
						f := w.fact(name)
						f.Running, f.Fallback = next.Decisions[name].Target, next.Decisions[name].Target
					}
				}
				if w.checkNeeds(); steps != nil {
					plans = append(plans, strings.Join(steps, ", "))
				}
			}
			if got := strings.Join(plans, "; "); got != c.steps {
				t.Errorf("got  %s\nwant %s", got, c.steps)
			}
		})
	}
}

func TestLazyPluginIsIdleUntilDemanded(t *testing.T) {
	store := &plan.Release{Node: depgraph.Node{Name: "store"}, Lazy: true}
	app := &plan.Release{Node: depgraph.Node{Name: "app", Needs: []depgraph.Need{{Name: "store"}}}}
	facts := []plan.Fact{{Name: "app", Wanted: app}, {Name: "store", Wanted: store}}
	if got := plan.Make(facts, false); fmt.Sprint(got.Starts) != "[[app]]" || !got.Decisions["store"].Idle {
		t.Errorf("got %+v", got)
	}
	facts[1].Demanded = true
	if got := plan.Make(facts, false); fmt.Sprint(got.Starts) != "[[store]]" {
		t.Errorf("got %+v", got)
	}
}
