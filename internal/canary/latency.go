package canary

import (
	"fmt"
	"math"
	"time"
)

const (
	// A call is slow if it takes half as long again as a percentile of the old version, and slack more.
	slack = 20 * time.Millisecond
	// One stall slows all the calls in flight, so that many are forgiven in each handler, and at least stalledCalls.
	stalledCalls = 16
	slowToLean   = 5
)

// judgeLatency says whether a handler is Worse, is Waiting because it may be, or is Sound.
// Cold calls, and those that a queue may have slowed, can make it wait but cannot make it worse.
func judgeLatency(h *Handler, handlers int, meanOfAll time.Duration) (verdict Verdict, reason string) {
	if h.New.Cold.Over(slack)+h.New.Warm.Over(slack) < slowToLean {
		return Sound, ""
	}
	old, all := h.Old.durations(), h.New.durations()
	load, _ := h.New.Load.load()
	stalled := max(stalledCalls, int64(math.Exp(load)))
	verdict = Sound
	for _, mark := range [...]struct{ percentile, oneIn, slowToDrop int64 }{
		{percentile: 95, oneIn: 10, slowToDrop: 15},
		// The median shows what a long tail hides, or a stall that has raised the old version's p95.
		// It needs more calls, since a passing queue moves it.
		{percentile: 50, oneIn: 2, slowToDrop: 150},
	} {
		over := func(limit time.Duration) split {
			return split{handler: h.Name, old: arm{calls: old.Count, bad: old.Over(limit)}, new: arm{calls: all.Count, bad: all.Over(limit)}}
		}
		slower := func(slow split, least int64, score float64) bool {
			return slow.new.bad >= least && slow.new.bad*mark.oneIn >= slow.new.calls && slow.evidence().score() > score
		}
		says := func(limit time.Duration) string {
			return over(limit).says(fmt.Sprint("takes over ", limit.Truncate(time.Millisecond)))
		}
		usual := old.Percentile(mark.percentile)
		limit := usual*3/2 + slack
		if !slower(over(limit), slowToLean, handlerLeans) {
			continue
		}
		// A call waits for others, of any handler, which take the mean time however quick it is itself.
		// That of a few calls is often too low, since it lacks the rare long ones.
		turn := float64(max(usual, meanOfOld(*h), meanOfAll)) * (1 + 2/math.Sqrt(float64(old.Count)))
		queued := limit + time.Duration((h.stretch(mark.percentile > 50)-1)*turn)*3/2
		lasting := over(queued)
		lasting.new = arm{calls: h.New.Warm.Count - stalled, bad: h.New.Warm.Over(queued) - stalled}
		if slower(lasting, mark.slowToDrop, float64(bound*handlers)) {
			return Worse, says(queued)
		}
		if verdict, reason = Waiting, says(limit); !slower(over(queued), slowToLean, handlerLeans) {
			reason += ", but it has had more calls at once, which may have queued"
		}
	}
	return verdict, reason
}
