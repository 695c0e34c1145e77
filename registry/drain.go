package registry

import (
	"context"
	"slices"
	"time"
)

// drainLimit is how long callers wait for the first try of a drain, and how long
// a forced one waits for cancelled calls to end.
const drainLimit = 2 * time.Second

// drain waits until no call runs in any of the versions, whose gates must be at
// gateDraining, and in that same instant sets them to gateSwapping.
func (r *Registry) drain(ctx context.Context, versions ...*Version) error {
	return r.await(ctx, func() bool {
		if slices.ContainsFunc(versions, func(v *Version) bool { return v.runningLocked() > 0 }) {
			return false
		}
		for _, v := range versions {
			v.setGateLocked(gateSwapping)
		}
		return true
	})
}

// cancelCalls is drain by force: the gates end at gateSwapping even if some call runs on.
func (r *Registry) cancelCalls(versions ...*Version) {
	for _, v := range versions {
		v.Instance.Abort()
	}
	ctx, cancel := context.WithTimeout(r.life, drainLimit)
	defer cancel()
	if r.drain(ctx, versions...) != nil {
		setGates(versions, gateSwapping)
	}
}

// awaitStragglers waits for the calls that were running when the versions' gates last opened.
func (r *Registry) awaitStragglers(ctx context.Context, versions []*Version) error {
	return r.await(ctx, func() bool {
		return !slices.ContainsFunc(versions, func(v *Version) bool { return v.stragglersLocked() > 0 })
	})
}

// await blocks until ready, which runs under the lock, returns true.
func (r *Registry) await(ctx context.Context, ready func() bool) error {
	for {
		r.mu.Lock()
		done, emptied := ready(), r.emptied
		r.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-emptied:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *Registry) wakeDrainsLocked() {
	close(r.emptied)
	r.emptied = make(chan struct{})
}
