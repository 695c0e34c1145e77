// Package fleetchaos changes the plugins of three real hosts at random, under steady calls,
// while hosts and their database are killed, frozen and cut off. The seed fixes what is
// drawn; how it interleaves is up to the machine.
package fleetchaos

import (
	"context"
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the commands, the calls and the trouble")
	length = flag.Duration("length", 5*time.Second, "deal out all kinds of trouble again and again, until this long has passed")
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestFleetChaos(t *testing.T) {
	w := newWorld(t)
	ctx, stop := context.WithCancel(t.Context())
	var crowd sync.WaitGroup
	defer func() { // the rig may end the test at any point
		stop()
		crowd.Wait()
	}()
	var stream uint64
	repeat := func(pause time.Duration, act func(*rand.Rand)) {
		stream++
		dice := rand.New(rand.NewPCG(*seed, stream))
		crowd.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(upTo(dice, 2*pause)) {
				act(dice)
			}
		})
	}
	for _, m := range w.members {
		repeat(25*time.Millisecond, func(*rand.Rand) { m.look() })
		repeat(15*time.Millisecond, m.call)
	}
	repeat(75*time.Millisecond, func(dice *rand.Rand) {
		plugin := oneOf(dice, lib, app, desk, moody, moody)
		for range oneOf(dice, 1, 1, 2, 3) {
			if o := w.drawOrder(dice, plugin); o != nil {
				crowd.Go(func() { w.give(o) })
			}
		}
	})
	w.makeTrouble(rand.New(rand.NewPCG(*seed, 0)))
	stop()
	crowd.Wait()
	w.checkConvergence()
	w.readNotes()
	w.checkOrders()
	w.checkSuccession()
	w.checkStarts()
	w.checkCalls()
	w.checkHistory()
	w.checkLeftovers()
	w.sumUp()
}
