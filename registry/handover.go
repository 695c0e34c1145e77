package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
)

// handOver is Replace where calls have to wait:
//
//  1. drain closes the old versions' gates, and waits until no call runs in them.
//  2. exchange runs their on_unload, dependents first, and then the new versions'
//     on_load in load order. In between it ends each old process that is in the way.
//  3. commit swaps the table, and the calls that waited go to the new versions.
//
// If 2 or 3 fails, undo gives the old versions their state back, and opens their gates.
func (x *replacement) handOver(ctx context.Context) error {
	if err := x.awaitRetired(); err != nil {
		return err
	}
	took, err := x.drain()
	if err != nil {
		return err
	}
	if err = x.exchange(ctx, took); err == nil {
		err = x.commit()
	}
	if err != nil {
		x.undo()
		return err
	}
	for c := range x.replacing {
		c.old.dispose()
	}
	return nil
}

// replacing yields the changes that have an old version, dependents first.
func (x *replacement) replacing(yield func(*change) bool) {
	for _, c := range slices.Backward(x.changes) {
		if c.old != nil && !yield(c) {
			return
		}
	}
}

// awaitRetired waits for the processes that earlier changes left draining, where
// one would be in the way of a restart. No call is held up meanwhile.
func (x *replacement) awaitRetired() error {
	return x.registry.await(x.Wanted, func() bool {
		return !slices.ContainsFunc(x.changes, func(c *change) bool { return c.Mode == Restart && c.old != nil && len(c.old.plugin.retiring) > 0 })
	})
}

// drain returns once no call runs in the old versions. Whenever that takes too
// long, it lets the waiting calls in, and later tries again with twice the limit.
func (x *replacement) drain() (took time.Duration, err error) {
	var old []*Version
	for c := range x.replacing {
		old = append(old, c.old)
	}
	for limit := drainLimit; x.Wanted.Err() == nil; limit *= 2 {
		for _, v := range old {
			v.report(inspect.Stopping, "", nil)
			v.report(inspect.Draining, "", nil)
		}
		began := time.Now()
		drained := x.tryDrain(old, limit)
		if took = time.Since(began); drained {
			return took, nil
		}
		if setGates(old, gateOpen); x.Wanted.Err() != nil {
			break
		}
		reason := fmt.Sprintf("calls were still running after %s, so it serves until they end", limit)
		for _, v := range old {
			v.report(inspect.Active, reason, new(took))
		}
		_ = x.registry.awaitStragglers(x.Wanted, old) // its only error is that of x.Wanted
	}
	return 0, x.Wanted.Err()
}

func (x *replacement) tryDrain(old []*Version, limit time.Duration) (drained bool) {
	if setGates(old, gateDraining); x.Force {
		x.registry.cancelCalls(old...)
		return true
	}
	ctx, cancel := context.WithTimeout(x.Wanted, limit)
	defer cancel()
	return x.registry.drain(ctx, old...) == nil
}

// exchange unloads the old versions, which are drained, and loads the new ones.
func (x *replacement) exchange(ctx context.Context, drainTook time.Duration) (err error) {
	for c := range x.replacing {
		c.old.report(inspect.Unloading, "", &drainTook)
		if err := x.takeState(ctx, c); err != nil {
			return &ChangeError{Plugin: c.Manifest.Name, Err: err, NoState: true}
		}
		x.peers[c.Manifest.Name] = nil
	}
	for c := range x.replacing {
		c.makeWay()
	}
	for _, c := range x.changes {
		if c.reportReloading(); c.next == nil {
			if c.next, err = c.Start(); err != nil {
				return c.failedToStart(err)
			}
		}
		if err := x.load(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// takeState unloads an old version. If that gives no state, the old process has
// the only copy, so the change goes on only where that process cannot be kept.
func (x *replacement) takeState(ctx context.Context, c *change) error {
	err := c.old.unload(ctx, x.peers, x.Force)
	switch {
	case err == nil:
		c.unloaded = c.old.hasOnUnload()
	case x.Force, c.Lossy, c.old.ended():
		c.old.loseState(err)
	default:
		return fmt.Errorf("version %s gave no state to hand over, so it serves on: %v", c.old.Manifest.Version, err)
	}
	return nil
}

// makeWay ends the old process if the new one must run alone, or must find what
// it wrote. A new process that has missed such a write is ended too. The old
// version stays in the table, where calls wait.
func (c *change) makeWay() {
	missed := c.next != nil && c.next.owner.NewestLacksWrites()
	if !missed && c.Mode != Restart && !c.SavesOnExit {
		return
	}
	if c.old.close(); c.next != nil && (missed || c.next.owner.NewestLacksWrites()) {
		c.discardNext()
	}
}

// undo ends a hand-over that has failed: the old versions serve again, with their state.
func (x *replacement) undo() {
	ctx := x.registry.life
	for _, c := range slices.Backward(x.changes) {
		if c.loaded {
			_, _ = c.next.runUnload(ctx, x.peers, c.Manifest.Timeout) // it never served, so its state is of no use
			x.peers[c.Manifest.Name] = nil
		}
		if c.old != nil && c.old.closed.Load() {
			c.discardNext() // it may hold a port or a lock that the old version needs
		}
	}
	var resumed []*Version
	for _, c := range x.changes {
		if c.old == nil {
			continue
		}
		if v, err := x.resume(ctx, c); err != nil {
			c.old.giveUp(err)
		} else {
			resumed, x.peers[c.Manifest.Name] = append(resumed, v), v
		}
	}
	setGates(resumed, gateOpen)
}

// giveUp ends an old version that cannot serve again. It stays in the table, where
// calls wait, until its owner has seen its Health.
func (v *Version) giveUp(cause error) {
	v.close()
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	v.lost = fmt.Errorf("it could not serve again after a failed change: %w", cause)
	v.registry.callAttention()
}

// resume returns the old version, loaded, in the table and behind a closed gate.
func (x *replacement) resume(ctx context.Context, c *change) (*Version, error) {
	switch closed := c.old.closed.Load(); {
	case c.old.Health().Crash != nil, !closed && !c.unloaded:
		return c.old, nil
	case !closed:
		return c.old, c.old.load(ctx, x.peers, c.old.owner.State)
	case c.Restore == nil:
		return nil, errors.New("nothing can start it again")
	}
	again, err := c.Restore(ctx)
	if err != nil {
		return nil, err
	}
	if err := again.load(ctx, x.peers, again.owner.State); err != nil {
		again.dispose()
		return nil, err
	}
	again.Evidence.Inherit(c.old.Evidence)
	again.setGate(gateSwapping)
	x.registry.mu.Lock()
	x.registry.swapLocked(map[string]*Version{c.Manifest.Name: again})
	x.registry.mu.Unlock()
	c.old.dispose()
	return again, nil
}
