package hotreload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// A forced shutdown keeps to the order of unloading for orderlyLimit. Then the
// rest unload at once, and after wire.Grace in all whatever is left is ended.
const orderlyLimit = time.Second

// WindDown begins a shutdown while outside calls still run: it unloads the
// plugins that they cannot reach. A target is "plugin/tool" or "plugin/".
// Call it again as the calls end, and then Close.
func (r *Reconciler) WindDown(targets []string) {
	r.sources.Close()
	r.mu.Lock()
	defer r.unlock()
	r.closing = true
	r.reachable, r.retryOnly = r.reachLocked(targets)
	r.passLocked()
}

// reachLocked returns the plugins that calls with these targets can reach, and
// those of them that only a retry could. Any hook can be reached, because a
// handler may emit any event.
func (r *Reconciler) reachLocked(targets []string) (reached, retryOnly map[string]bool) {
	var entered []string
	for _, target := range targets {
		name, _, _ := strings.Cut(target, "/")
		entered = append(entered, name)
	}
	mayRetry := false
	for name, e := range r.entries {
		for _, m := range e.manifests() {
			for _, event := range m.Events {
				entered = append(entered, name)
				mayRetry = mayRetry || event.Name == hostevent.OnToolError && slices.ContainsFunc(targets, event.Matches)
			}
		}
	}
	reached, retryOnly = r.withNeedsLocked(entered), map[string]bool{}
	for name, e := range r.entries {
		if r.unneededLocked(e) {
			delete(reached, name)
		} else if mayRetry && !reached[name] { // a retry may name any tool
			reached[name], retryOnly[name] = true, true
		}
	}
	return reached, retryOnly
}

// withNeedsLocked returns the named plugins and all that they can call, however indirectly.
func (r *Reconciler) withNeedsLocked(names []string) map[string]bool {
	found := map[string]bool{}
	for i := 0; i < len(names); i++ {
		e := r.entries[names[i]]
		if e == nil || found[e.name] {
			continue
		}
		found[e.name] = true
		for _, m := range e.manifests() {
			for _, need := range m.Needs {
				names = append(names, need.Name)
			}
		}
	}
	return found
}

// manifests returns those of the versions that a call may yet run in.
func (e *entry) manifests() (all []*manifest.Manifest) {
	for _, rel := range [...]*release{e.running().releaseOrNil(), e.target, e.candidateRelease()} {
		if rel != nil {
			all = append(all, rel.manifest)
		}
	}
	for old := range e.leaving {
		all = append(all, old.release.manifest)
	}
	return all
}

// unneededLocked reports whether a shutdown has no more use for the plugin.
func (r *Reconciler) unneededLocked(e *entry) bool {
	return r.reachable != nil && !r.reachable[e.name]
}

// Close drains and unloads every plugin, dependents first. If ctx ends before
// that is done, it cancels the running calls, gives on_unload a few seconds, and
// names in its error the plugins whose work it cut short.
func (r *Reconciler) Close(ctx context.Context) (err error) {
	r.sources.Close()
	r.flushNotices(ctx)
	r.registry.BeginClose(r.life)

	r.mu.Lock()
	r.closing, r.reachable = true, map[string]bool{}
	if r.awaitLocked(ctx, r.stoppedLocked) != nil {
		if cut := r.forceLocked(); cut != nil {
			err = fmt.Errorf("%w: ended by force: %s", context.Cause(ctx), strings.Join(cut, ", "))
		}
		r.end()
		err = errors.Join(err, r.awaitLocked(context.Background(), r.stoppedLocked))
	}
	r.unlock()

	r.end()
	close(r.quit)
	r.tasks.Wait()
	r.alarm.Stop()
	return errors.Join(err, r.closeState())
}

// flushNotices lets every listener hear of the calls that have ended, even one that has yet to start.
func (r *Reconciler) flushNotices(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	r.WindDown(nil)
	r.mu.Lock()
	listeners := slices.Collect(maps.Keys(r.reachable))
	r.unlock()
	for _, name := range listeners {
		_ = r.registry.FlushNotices(ctx, name) // it fails only with ctx, which forces the rest
	}
}

// busy reports whether a call runs in any version of the plugin.
func (e *entry) busy() bool {
	return slices.ContainsFunc(e.instances, func(i *instance) bool { return i.version.Health().Running > 0 })
}

func (r *Reconciler) stoppedLocked() bool { return r.namesLocked((*entry).alive) == nil }

// forceLocked hurries a shutdown, and returns the plugins that were busy or did not end in time.
func (r *Reconciler) forceLocked() []string {
	busy := r.namesLocked(func(e *entry) bool { return e.move != nil || e.busy() })
	r.forced = true
	for _, e := range r.entries {
		r.hurryLocked(e)
	}
	waitLocked := func(limit time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		_ = r.awaitLocked(ctx, r.stoppedLocked) // what is left shows in the entries
	}
	waitLocked(orderlyLimit)
	for _, e := range r.entries {
		if e.running() != nil && e.move == nil {
			_, reason := r.whyStoppedLocked(e)
			r.stopLocked(e, reason, "", true)
		}
	}
	waitLocked(wire.Grace - orderlyLimit)
	return r.namesLocked(func(e *entry) bool { return e.alive() || slices.Contains(busy, e.name) })
}

const (
	// checkpointTick is how long a shutdown waits before it saves anything, and
	// how often it then looks for plugins that have become idle.
	checkpointTick = 500 * time.Millisecond
	// checkpointGap is the first pause before a plugin is saved again. It doubles.
	checkpointGap = 2 * time.Second
)

// A checkpoint is the last restart that was made to get a plugin's state on disk.
type checkpoint struct {
	of    *instance
	calls int64 // that it had had by then
	count int
	next  time.Time // the earliest for another
}

// Checkpoint restarts each stateful plugin when it is idle, which saves its state
// and keeps it serving, and again if it has been called since. It returns when ctx ends.
//
// It takes a new process, though the old one is loaded again after a failed change:
// on_unload may close what on_load does not open, so that is only a last resort.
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
	if !i.hasOnUnload() && (!i.isServer() || !r.retryOnly[e.name]) {
		return
	}
	calls, before := i.version.Health().Calls, int64(0)
	if i == last.of { // that restart has failed
		before = last.calls
	}
	if last.count > 0 && (calls == before || now.Before(last.next)) {
		return
	}
	last.of, last.calls = i, calls
	last.count++
	last.next, i.saving = now.Add(backoff(checkpointGap, 2, last.count)), true
	wakeup.Signal(r.passDue)
}
