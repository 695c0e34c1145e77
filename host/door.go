package host

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/hotreload"
	"github.com/plughost/plughost/internal/wire"
)

// anyTool is the target of a call that may go on to call whatever it likes.
const anyTool = hotreload.AnyTool

// door knows the outside calls that are under way, so that Close can let each
// run its whole path, and unload at once the plugins that none can reach.
type door struct {
	word    atomic.Int64  // the count, and the flag below
	left    chan struct{} // signals that a call has left since the door was shut
	closing chan struct{}

	mu      sync.Mutex
	targets map[string]int // how many calls are aimed at each
}

const doorShut = 1 << 62

func (d *door) open() {
	d.left, d.closing, d.targets = make(chan struct{}, 1), make(chan struct{}), map[string]int{}
}

// aim notes the target of a call that is about to enter: a tool's name, "plugin/"
// or anyTool. An event needs none.
func (d *door) aim(target string) (done func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isShut() {
		return func() {}
	}
	d.targets[target]++
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.targets[target]--; d.targets[target] == 0 {
			delete(d.targets, target)
			d.signalLeft()
		}
	}
}

func (d *door) enter() error {
	if d.word.Add(1)&doorShut == 0 {
		return nil
	}
	d.leave()
	return d.check()
}

func (d *door) leave() {
	if d.word.Add(-1) == doorShut {
		d.signalLeft()
	}
}

func (d *door) signalLeft() {
	select {
	case d.left <- struct{}{}:
	default:
	}
}

func (d *door) isShut() bool { return d.word.Load()&doorShut != 0 }

func (d *door) check() error {
	if d.isShut() {
		return wire.Errorf(Unavailable, "the host is shutting down")
	}
	return nil
}

func (d *door) shut() {
	d.word.Or(doorShut)
	close(d.closing)
}

// inside returns the targets of the calls behind a shut door, and whether there is any call.
func (d *door) inside() (targets []string, occupied bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.targets)), d.word.Load() != doorShut
}
