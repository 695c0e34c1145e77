package registry

import (
	"slices"
	"sync/atomic"
)

// A gate says what happens to a call that arrives at a version.
type gate uint32

// At every gate but gateOpen and gateRefusing, calls wait.
const (
	gateStarting gate = iota // it has no process, and one is on its way
	gateIdle                 // it is lazy: a call makes it wanted
	gateLoading              // its first on_load runs
	gateOpen                 // calls go in
	gateDraining             // only calls that some drain depends on go in
	gateSwapping             // it is drained, and on_unload or its successor's on_load runs
	gateRefusing             // calls fail
)

// serves reports whether calls at this gate will be served without a fresh start.
func (g gate) serves() bool { return g == gateOpen || g == gateDraining || g == gateSwapping }

func (v *Version) loadGate() gate { return gate(v.gate.Load()) }

// setGate changes the gate, and has every waiting call look again.
func (v *Version) setGate(g gate) {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	v.setGateLocked(g)
}

func setGates(versions []*Version, g gate) {
	for _, v := range versions {
		v.setGate(g)
	}
}

func (v *Version) setGateLocked(g gate) {
	if g == gateOpen && v.loadGate() != gateOpen {
		v.stragglers = slices.DeleteFunc(append(v.stragglers, v.inflight.Swap(new(inflight))), (*inflight).empty)
	}
	v.gate.Store(uint32(g))
	v.registry.broadcastLocked()
}

// awaitRestart makes calls wait for the next process, unless the gate is closed already.
func (v *Version) awaitRestart() {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	if v.loadGate() == gateOpen {
		v.setGateLocked(gateStarting)
	}
}

// inflight counts the running calls that came in between one opening of a gate and the next.
type inflight struct{ calls atomic.Int64 }

func (c *inflight) empty() bool { return c.calls.Load() == 0 }

// enter admits a call if the gate is open, and returns nil if it is not. It counts
// the call before it reads the gate, so that no drain can miss it.
func (v *Version) enter() *inflight {
	c := v.count()
	if v.loadGate() != gateOpen || c != v.inflight.Load() {
		v.leave(c)
		return nil
	}
	return c
}

// count adds a running call, whatever the gate.
func (v *Version) count() *inflight {
	c := v.inflight.Load()
	c.calls.Add(1)
	return c
}

func (v *Version) leave(c *inflight) {
	if c.calls.Add(-1) == 0 && (v.loadGate() != gateOpen || c != v.inflight.Load()) {
		v.registry.mu.Lock()
		defer v.registry.mu.Unlock()
		v.registry.wakeDrainsLocked()
	}
}

func (v *Version) runningLocked() int64 { return v.stragglersLocked() + v.inflight.Load().calls.Load() }

func (v *Version) stragglersLocked() (n int64) {
	for _, c := range v.stragglers {
		n += c.calls.Load()
	}
	return n
}
