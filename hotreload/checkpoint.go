package hotreload

import (
	"context"
	"time"
)

const (
	// checkpointTick is how long a shutdown waits before it saves anything, and
	// how often it then looks for plugins that have become idle.
	checkpointTick = 500 * time.Millisecond
	// checkpointGap is the first pause before a plugin is saved again. It doubles.
	checkpointGap = 2 * time.Second
)

// A checkpoint is the last restart that was made to get a plugin's state on disk.
type checkpoint struct {
	count int
	next  time.Time // the earliest for another
}

// Checkpoint restarts each stateful plugin when it is idle, which saves its state
// and keeps it serving, and again if it has been called since. It returns when ctx ends.
//
// It takes a new process because on_unload may close what on_load does not open.
func (r *Reconciler) Checkpoint(ctx context.Context) {
	ticker := time.NewTicker(checkpointTick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			r.mu.Lock()
			for _, e := range r.entries {
				r.checkpointLocked(e, now)
			}
			r.unlock()
		}
	}
}

func (r *Reconciler) checkpointLocked(e *entry, now time.Time) {
	i, last := e.running(), &e.checkpoint
	if i == nil || i.saving || r.unneededLocked(e) || i.version.Health().Running > 0 {
		return
	}
	// A server saves as it exits. It cannot hand over a session, so one that a call may be using is left alone.
	if !i.handsOverState() && (!i.isServer() || !r.retryOnly[e.name]) {
		return
	}
	if last.count > 0 && (i.version.Health().Calls == 0 || now.Before(last.next)) {
		return
	}
	last.count++
	last.next, i.saving = now.Add(backoff(checkpointGap, 2, last.count)), true
	signal(r.passDue)
}
