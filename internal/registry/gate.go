package registry

import (
	"context"
	"slices"
	"sync/atomic"
)

// Gate says what happens to a call that arrives at a version.
type Gate uint32

// At every gate but Open and Refusing, calls wait.
const (
	Starting Gate = iota // it has no process, and one is on its way
	Idle                 // it is lazy: a call makes it wanted
	Loading              // its first on_load runs
	Open                 // calls go in
	Draining             // only calls that some drain depends on go in
	Swapping             // it is drained, and on_unload or its successor's on_load runs
	Refusing             // calls fail
)

// serves reports whether calls at this gate will be served without a fresh start.
func (g Gate) serves() bool { return g == Open || g == Draining || g == Swapping }

// inflight counts the calls admitted between one opening of a gate and the next.
type inflight struct{ calls atomic.Int64 }

func (c *inflight) size() int64 { return c.calls.Load() }
func (c *inflight) empty() bool { return c.size() == 0 }

// enter admits a call if the gate is open, and returns nil if it is not. It counts
// the call before it reads the gate, so that no drain can miss it.
func (v *Version) enter() *inflight {
	c := v.enterLocked()
	if v.Gate() != Open || c != v.inflight.Load() {
		v.leave(c)
		return nil
	}
	return c
}

// enterLocked admits a call whatever the gate.
func (v *Version) enterLocked() *inflight {
	c := v.inflight.Load()
	c.calls.Add(1)
	return c
}

func (v *Version) leave(c *inflight) {
	if c.calls.Add(-1) == 0 && (v.Gate() != Open || c != v.inflight.Load()) {
		v.registry.mu.Lock()
		defer v.registry.mu.Unlock()
		v.registry.wakeDrainsLocked()
	}
}

// Gate returns the version's gate.
func (v *Version) Gate() Gate { return Gate(v.gate.Load()) }

// SetGate changes the gate, and has every waiting call look again.
func (v *Version) SetGate(g Gate) {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	v.setGateLocked(g)
}

// Refuse sets the gate to Refusing. The reason completes "plugin NAME is ...".
func (v *Version) Refuse(reason string) {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	if v.refusal = reason; v.Gate() != Refusing {
		v.setGateLocked(Refusing)
	}
}

// Hold makes calls wait for a restart, unless a step already holds them.
func (v *Version) Hold() {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	if v.Gate() == Open {
		v.setGateLocked(Starting)
	}
}

func (v *Version) setGateLocked(g Gate) {
	if g == Open && v.Gate() != Open {
		v.earlier = slices.DeleteFunc(append(v.earlier, v.inflight.Swap(new(inflight))), (*inflight).empty)
	}
	v.gate.Store(uint32(g))
	v.registry.broadcastLocked()
}

// RunningCalls returns how many calls are inside the version.
func (v *Version) RunningCalls() int64 {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	return v.stragglersLocked() + v.inflight.Load().size()
}

func (v *Version) stragglersLocked() (n int64) {
	for _, c := range v.earlier {
		n += c.size()
	}
	return n
}

// Drain waits until no call runs in any of the versions, whose gates must be at
// Draining, and in that same instant sets them to Swapping.
func (r *Registry) Drain(ctx context.Context, versions ...*Version) error {
	busy := func(v *Version) bool { return v.stragglersLocked()+v.inflight.Load().size() > 0 }
	return r.await(ctx, func() bool {
		if slices.ContainsFunc(versions, busy) {
			return false
		}
		for _, v := range versions {
			v.setGateLocked(Swapping)
		}
		return true
	})
}

// AwaitStragglers waits for the calls that were running when the versions' gates
// last opened.
func (r *Registry) AwaitStragglers(ctx context.Context, versions ...*Version) error {
	return r.await(ctx, func() bool {
		return !slices.ContainsFunc(versions, func(v *Version) bool { return v.stragglersLocked() > 0 })
	})
}
