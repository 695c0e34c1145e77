package registry

import (
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/hostevent"
)

// Hurry has the version's calls cancelled, and not waited for, once it has left the table.
func (v *Version) Hurry() { v.hurry() }

// retire drains, unloads and ends, in the background, a version that has left the
// table. Replaced says that it has a successor, of which its peers know already.
func (v *Version) retire(replaced bool) {
	r := v.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	v.retireLocked(replaced)
}

func (v *Version) retireLocked(replaced bool) {
	r, crashed := v.registry, v.ended()
	v.plugin.retiring = append(v.plugin.retiring, v)
	if crashed {
		v.setGateLocked(gateStarting) // calls that it never got go to the next process
	} else {
		v.setGateLocked(gateDraining)
	}
	go func() {
		if !crashed {
			v.drainAndUnload()
		}
		v.close()
		r.mu.Lock()
		v.plugin.retiring = slices.DeleteFunc(v.plugin.retiring, func(other *Version) bool { return other == v })
		r.wakeDrainsLocked()
		r.mu.Unlock()
		if !replaced {
			r.announce(hostevent.OnPeerUnloaded, v.Manifest)
		}
		v.dispose()
	}()
}

func (v *Version) drainAndUnload() {
	v.report(inspect.Draining, "", nil)
	began := time.Now()
	if v.registry.drain(v.drainCtx, v) != nil {
		v.registry.cancelCalls(v)
	}
	v.report(inspect.Unloading, "", new(time.Since(began)))
	if err := v.unload(v.registry.life, nil, v.drainCtx.Err() != nil); err != nil {
		v.loseState(err)
	}
}

// close ends the process. It is safe to call twice.
func (v *Version) close() {
	v.registry.mu.Lock()
	if !v.closed.Load() {
		v.crash = v.Instance.Err()
		v.closed.Store(true)
	}
	v.registry.mu.Unlock()
	v.Instance.Close()
	v.watcher.Wait()
}

// dispose ends a version that is in no table, and tells its owner. A call that
// still holds one of its handlers looks again.
func (v *Version) dispose() {
	v.registry.mu.Lock()
	v.refusal = string(inspect.Stopped)
	v.setGateLocked(gateRefusing)
	v.registry.mu.Unlock()
	v.close()
	v.hurry()
	// What it wrote as it ended has not reached a successor that ran already.
	if next := v.registry.Serving(v.Manifest.Name); next != nil && v.owner.NewestLacksWrites() {
		next.raise(&next.lacksWrites)
	}
	v.owner.Gone()
}
