package canary

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"
)

var (
	rollouts = flag.Int("rollouts", 0, "run TestFigures, with this many rollouts for each figure")
	every    = flag.Int("every", 10, "judge after this many calls of the version with the smaller share")
)

type endings []ending

func (w world) play(n int, plan ...int) (all endings) {
	s := w.simulate(uint64(plan[0]*10+len(plan))+uint64(w.old.faults*1e6), *every)
	for range n {
		all = append(all, s.rollout(plan))
	}
	return all
}

// percent is how many of the rollouts ended in one of the verdicts.
func (all endings) percent(verdicts ...Verdict) float64 {
	var n float64
	for _, e := range all {
		if slices.Contains(verdicts, e.verdict) {
			n++
		}
	}
	return 100 * n / float64(len(all))
}

// calls gives a percentile of the calls that the rollouts took, of the new version and in all.
func (all endings) calls(percentile int) (ofNew, ofAll int) {
	var news, alls []int
	for _, e := range all {
		news, alls = append(news, e.newCalls), append(alls, e.allCalls)
	}
	slices.Sort(news)
	slices.Sort(alls)
	return news[len(all)*percentile/100], alls[len(all)*percentile/100]
}

func (all endings) String() string {
	new50, all50 := all.calls(50)
	new95, all95 := all.calls(95)
	return fmt.Sprintf("dropped %5.1f%%, held %4.1f%%, fix %5.1f%%; calls of the new %d / %d, in all %d / %d",
		all.percent(Worse), all.percent(Doubtful), all.percent(Fix), new50, new95, all50, all95)
}

// equal is a good version in a hard world: tool errors beside its faults, a long tail, a cold start and stalls.
func equal(faults float64, tools int) world {
	v := version{faults: faults, errors: 0.05}
	return world{old: v, new: v, tools: tools, median: 30 * time.Millisecond, sigma: 1.5, hiccups: true}
}

func rise(from, to float64, tools int) world {
	return world{old: version{faults: from, errors: 0.05}, new: version{faults: to, errors: 0.05}, tools: tools}
}

func slower(median time.Duration, sigma float64, v version) world {
	return world{new: v, median: median, sigma: sigma, hiccups: true}
}

func rareToolBroken() world {
	return world{old: version{faults: 0.1, last: &version{}}, new: version{faults: 0.1, last: &version{faults: 1}}, tools: 10}
}

func sticky(sessions, calls int, clumsy, new version) world {
	new.errors += 0.02
	return world{old: version{errors: 0.02}, new: new, sessions: sessions, sessionCalls: calls, clumsy: clumsy}
}

func flawed(old, new float64) world {
	return world{old: version{faults: old}, new: version{faults: new}}
}

// A few rollouts in each of many worlds. TestFigures holds each world to the target by itself.
func TestGoodVersionsAreKept(t *testing.T) {
	var all endings
	for _, tools := range []int{1, 10} {
		for _, faults := range []float64{0, 0.001, 0.02, 0.1, 0.3} {
			for _, plan := range [][]int{{50}, {25}, {5}, {1}, {90}, {5, 25}, {5, 25, 50}} {
				all = append(all, equal(faults, tools).play(min(plan[0], 2), plan...)...)
			}
		}
	}
	if all.percent(Sound) < 95 {
		t.Errorf("in all worlds: %v", all)
	}
	// Chance has its best odds with a long plan and a few faults.
	hardest := equal(0.02, 1)
	hardest.median, hardest.hiccups = 0, false
	if all := hardest.play(400, 5, 25, 50); all.percent(Sound) < 95 {
		t.Errorf("over three shares: %v", all)
	}
}

func TestClumsySessionsDropNoGoodVersion(t *testing.T) {
	var all endings
	for _, calls := range []int{5, 20, 100} {
		all = append(all, sticky(20, calls, version{faults: 0.6}, version{}).play(20, 5, 25)...)
	}
	if all.percent(Worse) > 5 {
		t.Error(all)
	}
}

func TestWorseVersionsAreDroppedAndFixesPromoted(t *testing.T) {
	for _, c := range []struct {
		name     string
		world    world
		verdict  Verdict
		rollouts int // at each share
		shares   []int
		calls    int // of the new version, at most, in half of the rollouts
	}{
		{"2% to 10%", flawed(0.02, 0.1), Worse, 500, []int{50}, 170},
		{"2% to 10%", flawed(0.02, 0.1), Worse, 40, []int{25, 5, 1, 90}, 1000},
		{"2% to 10% of ten tools", rise(0.02, 0.1, 10), Worse, 60, []int{50, 5}, 200},
		{"0 to 20%", rise(0, 0.2, 10), Worse, 10, []int{50, 25, 5, 1, 90}, 300},
		{"a rare tool", rareToolBroken(), Worse, 20, []int{5}, 150},
		{"50 ms more", slower(time.Millisecond, 1, version{plus: 50 * time.Millisecond}), Worse, 10, []int{50, 5, 90}, 300},
		{"three times as long", slower(200*time.Millisecond, 1, version{times: 3}), Worse, 10, []int{50, 5, 90}, 500},
		{"the old one fails all", flawed(1, 0), Fix, 20, []int{5}, 10},
		{"the old one fails half", flawed(0.5, 0), Fix, 20, []int{5}, 20},
	} {
		for _, share := range c.shares {
			all := c.world.play(c.rollouts, share)
			if calls, _ := all.calls(50); all.percent(c.verdict) < 95 || calls > c.calls {
				t.Errorf("%s, at a share of %d: %v", c.name, share, all)
			}
		}
	}
}

// TestFigures prints the figures of docs/canary-rule.md, and holds those that have a target to it.
func TestFigures(t *testing.T) {
	if *rollouts == 0 {
		t.Skip("it takes long: run it with -v -rollouts 1000 -timeout 2h")
	}
	shares := [][]int{{50}, {25}, {5}, {1}, {90}}
	plans := append(slices.Clone(shares), []int{5, 25}, []int{5, 25, 50})
	row := func(name string, w world, plans [][]int, met func(endings) bool) {
		t.Run(name, func(t *testing.T) {
			for _, plan := range plans {
				all := w.play(*rollouts, plan...)
				fmt.Fprintf(t.Output(), "%-10s %v\n", fmt.Sprint(plan), all)
				if met != nil && !met(all) {
					t.Error("that misses the target")
				}
			}
		})
	}
	kept := func(all endings) bool { return all.percent(Worse, Doubtful) <= 5 }
	caught := func(all endings) bool { return all.percent(Worse) >= 95 }
	fixed := func(all endings) bool { return all.percent(Fix) >= 95 }

	row("equal/flawless", world{}, plans, kept)
	for _, tools := range []int{1, 10} {
		for _, faults := range []float64{0, 0.001, 0.02, 0.1, 0.3} {
			row(fmt.Sprintf("equal/faults=%g,tools=%d", faults, tools), equal(faults, tools), plans, kept)
		}
		row(fmt.Sprint("worse/2to10,tools=", tools), rise(0.02, 0.1, tools), plans, caught)
		row(fmt.Sprint("worse/0to20,tools=", tools), rise(0, 0.2, tools), shares, caught)
		row(fmt.Sprint("fix/all,tools=", tools), world{old: version{faults: 1}, tools: tools}, shares, fixed)
		row(fmt.Sprint("fix/half,tools=", tools), world{old: version{faults: 0.5}, tools: tools}, shares, fixed)
	}
	row("worse/errors2to10", world{old: version{errors: 0.02}, new: version{errors: 0.1}}, shares, caught)
	row("worse/rare tool", rareToolBroken(), shares, caught)
	row("worse/1ms+50ms", slower(time.Millisecond, 1, version{plus: 50 * time.Millisecond}), shares, caught)
	row("worse/200msx3,sigma=0.3", slower(200*time.Millisecond, 0.3, version{times: 3}), shares, caught)
	row("worse/200msx3,sigma=1", slower(200*time.Millisecond, 1, version{times: 3}), shares, caught)
	row("worse/2to10,no errors", flawed(0.02, 0.1), shares, caught)
	row("small/2to4", rise(0.02, 0.04, 1), [][]int{{50}, {5, 25}}, nil)
	for _, q := range queues() {
		for _, sigma := range []float64{0.3, 1} {
			name := fmt.Sprintf("%v,sigma=%g", q, sigma)
			row("queue/equal/"+name, q.world(200*time.Millisecond, sigma, version{}), [][]int{{5}, {25}, {50}, {60}, {75}, {90}}, kept)
			row("queue/1ms+50ms/"+name, q.world(time.Millisecond, sigma, version{plus: 50 * time.Millisecond}), [][]int{{5, 25}, {50}, {90}}, nil)
			row("queue/200msx3/"+name, q.world(200*time.Millisecond, sigma, version{times: 3}), [][]int{{5, 25}, {50}, {90}}, nil)
		}
	}
	for _, calls := range []int{5, 20, 100} {
		both := [][]int{{50}, {5, 25}}
		row(fmt.Sprint("sticky/alike,calls=", calls), sticky(20, calls, version{}, version{}), both, kept)
		row(fmt.Sprint("sticky/errors,calls=", calls), sticky(20, calls, version{errors: 0.6}, version{}), both, nil)
		row(fmt.Sprint("sticky/faults,calls=", calls), sticky(20, calls, version{faults: 0.6}, version{}), both, func(all endings) bool { return all.percent(Worse) <= 5 })
		row(fmt.Sprint("sticky/worse faults,calls=", calls), sticky(20, calls, version{}, version{faults: 0.2}), both, nil)
		row(fmt.Sprint("sticky/worse errors,calls=", calls), sticky(20, calls, version{}, version{errors: 0.2}), both, nil)
	}
}
