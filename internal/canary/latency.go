package canary

import (
	"fmt"
	"time"
)

const (
	// A call is slow if it takes half as long again as a percentile of the old version, and slack more.
	slack = 20 * time.Millisecond
	// stalledCalls are forgiven in each handler, since one stall slows all the calls in flight.
	stalledCalls = 16
	slowToLean   = 5
)

// judgeLatency says whether a handler is Worse, is Waiting because it may be, or is Sound.
// Cold calls can make it wait, and only warm ones can make it worse.
func judgeLatency(h *Handler, handlers int) (verdict Verdict, reason string) {
	if h.New.Cold.Over(slack)+h.New.Warm.Over(slack) < slowToLean {
		return Sound, ""
	}
	old, all := h.Old.durations(), h.New.durations()
	verdict = Sound
	for _, mark := range [...]struct{ percentile, oneIn, slowToDrop int64 }{
		{percentile: 95, oneIn: 10, slowToDrop: 15},
		// The median shows what a long tail hides, or a stall that has raised the old version's p95.
		// It needs more calls, since a passing queue moves it.
		{percentile: 50, oneIn: 2, slowToDrop: 150},
	} {
		limit := old.Percentile(mark.percentile)*3/2 + slack
		baseline := arm{calls: old.Count, bad: old.Over(limit)}
		slower := func(slow arm, least int64, score float64) bool {
			return slow.bad >= least && slow.bad*mark.oneIn >= slow.calls && split{old: baseline, new: slow}.evidence().score() > score
		}
		slow := arm{calls: all.Count, bad: all.Over(limit)}
		if !slower(slow, slowToLean, handlerLeans) {
			continue
		}
		said := split{handler: h.Name, old: baseline, new: slow}.says(fmt.Sprint("takes over ", limit.Truncate(time.Millisecond)))
		lasting := arm{calls: h.New.Warm.Count - stalledCalls, bad: h.New.Warm.Over(limit) - stalledCalls}
		if slower(lasting, mark.slowToDrop, float64(bound*handlers)) {
			return Worse, said
		}
		verdict, reason = Waiting, said
	}
	return verdict, reason
}
