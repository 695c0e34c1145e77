// Package chaos makes nested calls through real plugin processes, while edits,
// rollbacks, removals and kills land at random. The seed fixes what each client
// and each troublemaker draws; how they interleave is up to the machine.
package chaos

import (
	"context"
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the calls and the trouble")
	reloads = flag.Int64("reloads", 40, "go on until this many changes have taken effect")
	calls   = flag.Int64("calls", 3_000, "go on until this many outside calls have been served")
	clients = flag.Int("clients", 32, "how many calls are under way at once")
	limit   = flag.Duration("limit", 0, "stop after this long even so, and check what was done")
)

func TestChaos(t *testing.T) {
	w := newWorld(t)
	before, began := w.resources(), time.Now()

	ctx, stop := context.WithCancel(t.Context())
	var crowd sync.WaitGroup
	var stream uint64
	repeat := func(act func(*rand.Rand)) {
		stream++
		dice := rand.New(rand.NewPCG(*seed, stream))
		crowd.Go(func() {
			for ctx.Err() == nil {
				act(dice)
			}
		})
	}
	for range *clients {
		repeat(w.call)
	}
	for _, p := range w.cast {
		repeat(p.makeTrouble)
		for _, e := range p.editors {
			repeat(func(dice *rand.Rand) { e.edit(p, dice) })
		}
	}
	crowd.Go(func() { w.watchJournal(ctx) })
	over := func() bool {
		return t.Failed() || *limit > 0 && time.Since(began) > *limit || w.served.Load() >= *calls && w.reloads() >= *reloads
	}
	for tick := 1; !over(); tick++ {
		if time.Sleep(50 * time.Millisecond); tick%600 == 0 {
			t.Logf("so far %d reloads and %d calls", w.reloads(), w.served.Load())
		}
	}
	stop()
	crowd.Wait()
	t.Logf("seed %d, %s: %d reloads; %d calls served, %d denied, %d failed, %d malformed; %d shared config edits; trouble: %v",
		*seed, time.Since(began).Round(time.Second), w.reloads(), w.served.Load(), w.denied.Load(), len(w.failures),
		w.malformed.Load(), w.edits.Load(), w.deeds)

	w.checkFailures()
	w.checkConvergence()
	w.checkLedgers()
	w.checkCounter()
	w.checkEdits()
	w.checkDiaries()
	w.checkLeaks(before)
	w.open()
	w.checkEdits()
	w.checkDiaries()
	w.checkAlarms()
}
