package rig

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
)

// Pending is a request that runs in the background.
type Pending struct {
	done  chan struct{}
	reply Reply
}

// Go runs a request in the background.
func Go(request func() Reply) *Pending {
	p := &Pending{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.reply = request()
	}()
	return p
}

// Begin calls a tool in the background.
func (h *Host) Begin(tool string, args M) *Pending {
	return Go(func() Reply { return h.Call(tool, args) })
}

// Wait returns the reply.
func (p *Pending) Wait() Reply {
	<-p.done
	return p.reply
}

// Traffic is a crowd of clients that call one tool in a loop. A call that fails
// fails the test.
type Traffic struct {
	host    *Host
	size    int64
	clients sync.WaitGroup
	stopped atomic.Bool
	calls   atomic.Int64
}

// Traffic starts the clients, and returns once their calls flow.
func (h *Host) Traffic(clients int, tool string, args M) *Traffic {
	h.t.Helper()
	return h.TrafficOf(clients, func(int) error {
		if reply := h.Call(tool, args); reply.Status != http.StatusOK {
			return fmt.Errorf("a call of %s failed: %v", tool, reply)
		}
		return nil
	})
}

// TrafficOf is Traffic with calls of the test's own, which are numbered. An error fails the test.
func (h *Host) TrafficOf(clients int, call func(n int) error) *Traffic {
	h.t.Helper()
	traffic, numbers := &Traffic{host: h, size: int64(clients)}, new(atomic.Int64)
	for range clients {
		traffic.clients.Go(func() {
			for !traffic.stopped.Load() {
				if err := call(int(numbers.Add(1))); err != nil {
					h.t.Error(err)
					traffic.stopped.Store(true)
				}
				traffic.calls.Add(1)
			}
		})
	}
	h.t.Cleanup(func() { traffic.Stop() })
	traffic.Flow()
	return traffic
}

// Flow waits for more calls than could have been under way already.
func (t *Traffic) Flow() {
	t.host.t.Helper()
	goal := t.calls.Load() + 2*t.size
	t.host.Until("calls flow", func() bool { return t.calls.Load() >= goal || t.stopped.Load() })
}

// Stop lets each client finish its call, and returns the number of calls made.
func (t *Traffic) Stop() int {
	t.stopped.Store(true)
	t.clients.Wait()
	return int(t.calls.Load())
}
