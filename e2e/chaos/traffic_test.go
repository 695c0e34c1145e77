package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

// routes list the plugins that one call passes through, each calling the next.
var routes = [][]string{
	{"counter"}, {"counter"}, {"side"}, {"front"}, {"middle"}, {"vault"},
	{"middle", "counter"}, {"front", "side"}, {"front", "middle", "counter"}, {"front", "middle", "vault"},
}

// A trip is one outside call.
type trip struct {
	route  []string
	served bool
}

type failure struct {
	route    []string
	from, to time.Time
	err      error
}

func isGuarded(route []string) bool { return slices.Contains(route, "vault") }

// call makes one outside call, and records how it went.
func (w *world) call(dice *rand.Rand) {
	if dice.IntN(40) == 0 {
		w.callBadly(dice)
		return
	}
	route := routes[dice.IntN(len(routes))]
	id := w.beginTrip(route)
	args := rig.M{"id": id, "route": route}
	contraband := isGuarded(route) && dice.IntN(4) == 0
	if contraband {
		args["cargo"] = []string{"forbidden", "wrapped"}[dice.IntN(2)]
	}
	if dice.IntN(200) == 0 {
		args["linger"] = upTo(dice, 30*time.Millisecond) // gives a drain something to wait for
	}

	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	began := time.Now()
	result, err := w.CallTool(ctx, route[0]+"/visit", args)
	switch {
	case ctx.Err() != nil || errors.Is(err, host.Timeout):
		w.t.Errorf("lost: call %d along %v hung: %v", id, route, err)
	case contraband && errors.Is(err, host.Denied):
		w.denied.Add(1)
	case err != nil:
		w.noteFailure(failure{route, began, time.Now(), err})
		time.Sleep(20 * time.Millisecond)
	case contraband:
		w.t.Errorf("guard: call %d along %v was not denied", id, route)
	case string(result) != strconv.Itoa(id):
		w.t.Errorf("lost: call %d along %v got the answer %s", id, route, result)
	default:
		w.noteServed(id)
	}
}

// callBadly makes a malformed call three times in a row, which must fail and do no harm.
func (w *world) callBadly(dice *rand.Rand) {
	calls := []struct{ plugin, args string }{
		{"counter", `{"trip": "tool"}`},
		{"side", `{"trip": "tool"}`},
		{"front", `{"id": "text"}`},
		{"vault", `{"trip": "guard"}`},
		{"vault", `{"trip": "tool", "cargo": "forbidden", "cargo": null}`},
		{"vault", `{"trip": "tool", "CARGO": "forbidden"}`},
	}
	call := calls[dice.IntN(len(calls))]
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	for range 3 {
		if _, err := w.CallTool(ctx, call.plugin+"/visit", json.RawMessage(call.args)); err == nil || ctx.Err() != nil {
			w.t.Errorf("the malformed call %v ended with %v", call, err)
		}
		w.malformed.Add(1)
	}
}

func (w *world) beginTrip(route []string) (id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trips = append(w.trips, trip{route: route})
	return len(w.trips) - 1
}

func (w *world) noteServed(id int) {
	w.served.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trips[id].served = true
}

func (w *world) noteFailure(f failure) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, f)
}
