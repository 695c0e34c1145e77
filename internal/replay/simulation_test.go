package replay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wire"
)

// world is what the two versions share.
type world struct {
	*rand.Rand
	calls    int
	runs, ms int
}

// chance returns 1 with a probability, and otherwise 0.
func (w *world) chance(p float64) int { return one(w.Float64() < p) }

func one(is bool) int {
	if is {
		return 1
	}
	return 0
}

func (w *world) list(n int, item func(i int) string) string {
	var items []string
	for _, i := range w.Perm(n) {
		items = append(items, item(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (w *world) failing(code wire.Code, p float64) replay.Answer {
	if w.chance(p) == 1 {
		return failure(code, "the backend failed")
	}
	return result(`1`)
}

type scenario struct {
	name string
	// want is how it should end after 200 calls.
	want   string
	answer func(w *world, n int, isNew bool) replay.Answer
}

func scenarios() []scenario {
	return []scenario{
		{"clocks, ids and counters", "passed", func(w *world, _ int, _ bool) replay.Answer {
			return result(`{"ms":%d,"s":%d,"id":"%x","run":%d,"text":"Total 120 at %[2]d"}`, w.ms, w.ms/1000, w.Uint64(), w.runs)
		}},
		{"coin and die", "passed", func(w *world, _ int, _ bool) replay.Answer {
			return result(`{"coin":%d,"die":%d}`, w.IntN(2), w.IntN(6))
		}},
		{"list of coins", "passed", func(w *world, _ int, _ bool) replay.Answer {
			return result("%s", w.list(8, func(int) string { return fmt.Sprint(w.IntN(2)) }))
		}},
		{"shuffled list", "passed", func(w *world, n int, _ bool) replay.Answer {
			return result("%s", w.list(n%4, func(i int) string { return fmt.Sprintf(`{"id":%d,"at":%d}`, i, w.ms) }))
		}},
		{"random prose", "passed", func(w *world, _ int, _ bool) replay.Answer {
			return result(`"some %s"`, w.list(1+w.IntN(3), func(int) string { return fmt.Sprint(w.IntN(3)) }))
		}},
		{"two replicas in turn", "passed", func(w *world, _ int, _ bool) replay.Answer { return result(`{"replica":%d}`, w.runs%2) }},
		{"1% flaky data", "passed", func(w *world, _ int, _ bool) replay.Answer { return result(`{"stock":%d}`, w.chance(0.01)) }},
		{"10% flaky data", "passed", func(w *world, _ int, _ bool) replay.Answer { return result(`{"stock":%d}`, w.chance(0.1)) }},
		{"2% tool errors", "passed", func(w *world, _ int, _ bool) replay.Answer { return w.failing(wire.ToolError, 0.02) }},
		{"2% faults", "passed", func(w *world, _ int, _ bool) replay.Answer { return w.failing(wire.PluginFault, 0.02) }},
		{"2% timeouts", "passed", func(w *world, _ int, _ bool) replay.Answer { return w.failing(wire.Timeout, 0.02) }},
		{"20% faults", "passed", func(w *world, _ int, _ bool) replay.Answer { return w.failing(wire.PluginFault, 0.2) }},

		{"wrong in one call", "held", func(w *world, n int, isNew bool) replay.Answer {
			return result(`"Total %d at %d"`, one(isNew && n == w.calls-1), w.ms)
		}},
		{"wrong in one call of a coin", "held", func(w *world, n int, isNew bool) replay.Answer {
			if n < w.calls-1 {
				return result(`{"total":%d}`, w.IntN(2))
			}
			return result(`{"total":%d}`, one(isNew))
		}},
		{"wrong at random in 1 of 5", "held", func(w *world, _ int, isNew bool) replay.Answer {
			return result(`"Total %d at %d"`, one(isNew)*w.chance(0.2), w.ms)
		}},
		{"wrong once where data changed twice", "held", func(w *world, n int, isNew bool) replay.Answer {
			return result(`{"total":%d}`, one(n < 2)*w.runs+one(isNew && n == 5))
		}},
		{"wrong where data keeps changing", "held", func(w *world, _ int, isNew bool) replay.Answer {
			return result(`{"price":%d}`, w.ms/10*2+one(isNew))
		}},
		{"faults in 1 of 5", "refused", func(w *world, _ int, isNew bool) replay.Answer {
			return w.failing(wire.PluginFault, 0.2*float64(one(isNew)))
		}},
		{"faults from 2% to 30%", "refused", func(w *world, _ int, isNew bool) replay.Answer {
			return w.failing(wire.PluginFault, 0.02+0.28*float64(one(isNew)))
		}},
	}
}

// play returns how a comparison ends, and how many runs it took.
func (s scenario) play(t testing.TB, calls int, seed uint64) (string, int) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), calls: calls}
	w.ms = w.IntN(1000)
	version := func(isNew bool) version {
		return func(n int) replay.Answer {
			w.runs, w.ms = w.runs+1, w.ms+w.IntN(3)
			return s.answer(w, n, isNew)
		}
	}
	switch f := compare(t, calls, version(false), version(true)); {
	case f.Faults != "":
		return "refused", w.runs
	case len(f.Differences) > 0:
		return "held", w.runs
	}
	return "passed", w.runs
}

func TestEqualVersionsPassAndWrongOnesDoNot(t *testing.T) {
	for _, s := range scenarios() {
		for seed := range uint64(3) {
			if got, _ := s.play(t, 200, seed); got != s.want {
				t.Errorf("%s, seed %d: %s, want %s", s.name, seed, got, s.want)
			}
		}
	}
}

// With -benchtime 1000x this gives the rates in the manual.
func BenchmarkVerdicts(b *testing.B) {
	for _, s := range scenarios() {
		for _, calls := range []int{10, 200} {
			b.Run(fmt.Sprintf("%s/%d", s.name, calls), func(b *testing.B) {
				ends, runs := map[string]float64{}, 0
				for seed := uint64(0); b.Loop(); seed++ {
					end, n := s.play(b, calls, seed)
					ends[end], runs = ends[end]+100, runs+n
				}
				b.ReportMetric(ends["held"]/float64(b.N), "%held")
				b.ReportMetric(ends["refused"]/float64(b.N), "%refused")
				b.ReportMetric(float64(runs)/float64(b.N*calls), "runs/call")
			})
		}
	}
}
