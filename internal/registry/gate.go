package registry

import (
	"context"
	"slices"
	"sync/atomic"
)

// Gate says what happens to a call that arrives at a unit.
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

// A cohort counts the calls admitted between one opening of a gate and the
// next. Its count and its closed flag share a word, so that entering costs one
// atomic operation and cannot race with the start of a drain. The word also
// tallies the hooks that passed, so that one more operation leaves and is counted.
type cohort struct{ word atomic.Int64 }

// The parts of a cohort's word, from the lowest bit up.
const (
	sizeBits  = onePass - 1
	onePass   = 1 << 32
	tallyBits = closed - onePass
	tallyFull = 1 << 52
	closed    = 1 << 62
)

func newCohort(word int64) *cohort {
	c := new(cohort)
	c.word.Store(word)
	return c
}

func (c *cohort) size() int64 { return c.word.Load() & sizeBits }
func (c *cohort) empty() bool { return c.size() == 0 }

// enter admits a call if the gate is open, and returns nil if it is not.
func (u *Unit) enter() *cohort {
	c := u.cohort.Load()
	if c.word.Add(1)&closed != 0 {
		u.leave(c)
		return nil
	}
	return c
}

// enterLocked admits a call whatever the gate.
func (u *Unit) enterLocked() *cohort {
	c := u.cohort.Load()
	c.word.Add(1)
	return c
}

func (u *Unit) leave(c *cohort) {
	if c.word.Add(-1) == closed {
		u.collect(c)
	}
}

// pass leaves, and counts the call.
func (u *Unit) pass(c *cohort) {
	if c.word.Add(onePass-1) >= tallyFull { // or closed
		u.collect(c)
	}
}

// collect counts the calls that have passed, and has drains look again.
func (u *Unit) collect(c *cohort) {
	u.registry.mu.Lock()
	defer u.registry.mu.Unlock()
	u.plugin.collectLocked(c)
	u.registry.wakeDrainsLocked()
}

// collectLocked moves a cohort's tally into the plugin's count of calls.
func (p *plugin) collectLocked(c *cohort) {
	p.calls.Add(c.word.And(^tallyBits) & tallyBits / onePass)
}

// Gate returns the unit's gate.
func (u *Unit) Gate() Gate { return Gate(u.gate.Load()) }

// SetGate changes the gate, and has every waiting call look again.
func (u *Unit) SetGate(g Gate) {
	u.registry.mu.Lock()
	defer u.registry.mu.Unlock()
	u.setGateLocked(g)
}

// Refuse sets the gate to Refusing. The reason completes "plugin NAME is ...".
func (u *Unit) Refuse(reason string) {
	u.registry.mu.Lock()
	defer u.registry.mu.Unlock()
	if u.refusal = reason; u.Gate() != Refusing {
		u.setGateLocked(Refusing)
	}
}

// Hold makes calls wait for a restart, unless a step already holds them.
func (u *Unit) Hold() {
	u.registry.mu.Lock()
	defer u.registry.mu.Unlock()
	if u.Gate() == Open {
		u.setGateLocked(Starting)
	}
}

func (u *Unit) setGateLocked(g Gate) {
	was := Gate(u.gate.Swap(uint32(g)))
	switch {
	case g != Open:
		c := u.cohort.Load()
		c.word.Or(closed)
		u.plugin.collectLocked(c)
		u.plugin.open = slices.DeleteFunc(u.plugin.open, func(other *cohort) bool { return other == c })
	case was != Open:
		u.earlier = slices.DeleteFunc(append(u.earlier, u.cohort.Swap(newCohort(0))), (*cohort).empty)
		u.plugin.open = append(u.plugin.open, u.cohort.Load())
	}
	u.registry.broadcastLocked()
}

// RunningCalls returns how many calls are inside the unit.
func (u *Unit) RunningCalls() int64 {
	u.registry.mu.Lock()
	defer u.registry.mu.Unlock()
	return u.stragglersLocked() + u.cohort.Load().size()
}

func (u *Unit) stragglersLocked() (n int64) {
	for _, c := range u.earlier {
		n += c.size()
	}
	return n
}

// Drain waits until no call runs in any of the units, whose gates must be at
// Draining, and in that same instant sets them to Swapping.
func (r *Registry) Drain(ctx context.Context, units ...*Unit) error {
	busy := func(u *Unit) bool { return u.stragglersLocked()+u.cohort.Load().size() > 0 }
	return r.await(ctx, func() bool {
		if slices.ContainsFunc(units, busy) {
			return false
		}
		for _, u := range units {
			u.setGateLocked(Swapping)
		}
		return true
	})
}

// AwaitStragglers waits for the calls that were running when the units' gates
// last opened.
func (r *Registry) AwaitStragglers(ctx context.Context, units ...*Unit) error {
	return r.await(ctx, func() bool {
		return !slices.ContainsFunc(units, func(u *Unit) bool { return u.stragglersLocked() > 0 })
	})
}
