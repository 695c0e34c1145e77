package wire

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxIdleWorkers is how many goroutines stay for later calls. Their stacks
// have grown already, which spares each call the copying.
const maxIdleWorkers = 64

// workers gives each call a goroutine, in order of arrival, and as fast as the
// processors can take them. If hundreds of busy handlers began at once, they
// would share the processors, and none would answer until all were done.
type workers struct {
	work chan *guestCall // to the idle ones
	idle atomic.Int32

	mu      sync.Mutex
	waiting []*guestCall // admit runs while there are any
}

func (w *workers) run(call *guestCall) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.waiting) == 0 && w.offer(call) {
		return
	}
	if w.waiting = append(w.waiting, call); len(w.waiting) == 1 {
		go w.admit()
	}
}

// offer reports whether an idle worker took the call.
func (w *workers) offer(call *guestCall) bool {
	select {
	case w.work <- call:
		return true
	default:
		return false
	}
}

func (w *workers) admit() {
	for more := true; more; {
		w.mu.Lock()
		call := w.waiting[0]
		w.mu.Unlock()
		if !w.offer(call) {
			go w.labour(call)
		}
		runtime.Gosched() // returns once the handlers that are ready have had a turn

		w.mu.Lock()
		w.waiting[0], w.waiting = nil, w.waiting[1:]
		more = len(w.waiting) > 0
		w.mu.Unlock()
	}
}

func (w *workers) labour(call *guestCall) {
	for call != nil {
		call.serve()
		if w.idle.Add(1) > maxIdleWorkers {
			call = nil
		} else {
			call = <-w.work
		}
		w.idle.Add(-1)
	}
}

func (c *guestCall) serve() {
	defer c.guest.finish(c)
	c.execute()
}
