package registry

import (
	"context"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/manifest"
)

// Mode is how a new process takes an old one's place. The values are those of
// "reload" in a manifest.
type Mode string

// The modes.
const (
	Overlap  Mode = "overlap"  // the new version serves while the old one drains
	Handover Mode = "handover" // the new one is started first, and calls wait while the state passes
	Restart  Mode = "restart"  // the old process ends before the new one starts, and calls wait
)

// A Change gives one plugin a new version, or its first.
type Change struct {
	Manifest *manifest.Manifest // of the new version
	Mode     Mode
	// Start starts the new version with [Registry.Start]. It is called a second time
	// if the first process turns out to lack files that the old one wrote. The one
	// change of an overlap may return the plugin's [Candidate], which stays that after a failure.
	Start func() (*Version, error)
	// Restore starts the old version again, if its process was ended and the new one then failed.
	Restore func(context.Context) (*Version, error)
	// Fallback, if set, gives a second state to try if on_load refuses the saved one.
	Fallback func() (SavedState, error)
	// Lossy goes ahead with the last saved state if the old version's on_unload fails.
	Lossy bool
	// SavesOnExit says that the old process may write files as it ends. In a
	// hand-over it is then ended before the new version's on_load.
	SavesOnExit bool
}

// ReplaceOptions apply to all the changes of one [Registry.Replace]. The zero value is ready.
type ReplaceOptions struct {
	// Force cancels running calls, and does not wait for them.
	Force bool
	// Wanted, if set, ends when the changes are no longer wanted. Replace looks at it
	// until the drain is over. After that only a Start that fails makes it turn back.
	Wanted context.Context
	// Quiet is for a try that nobody waits for. As long as it holds up no call, it
	// reports no transition, and the end of Wanted also ends its on_load.
	Quiet bool
	// Prepared, if set, runs when what can be started beside the old versions has
	// been, and before any of those is touched. Its error ends Replace.
	Prepared func() error
	// Commit, if set, is the last chance to say no. Either it returns an error, or it
	// calls swap, after which the new versions serve. Their calls wait until it returns.
	Commit func(swap func()) error
}

// A ChangeError names the change that made a [Registry.Replace] fail.
type ChangeError struct {
	Plugin string
	Err    error
	// Beside says that the new version failed while the old process still ran.
	Beside bool
	// NoState says that the old version's on_unload failed.
	NoState bool
}

func (e *ChangeError) Error() string { return e.Err.Error() }
func (e *ChangeError) Unwrap() error { return e.Err }

// A replacement is one run of Replace.
type replacement struct {
	ReplaceOptions
	registry *Registry
	changes  []*change // in load order
	peers    peers     // what lifecycle handlers can call at this moment
}

// A change is a Change under way.
type change struct {
	Change
	old, next *Version // either may be nil
	unloaded  bool     // old has given its state
	reloading bool     // that state has been reported
	loaded    bool     // next has taken the state
}

// Replace makes new versions serve: those of all the changes at one instant, or
// none. The changes are in load order. After an error the old versions serve on,
// with their state, or else their [Health] says why not.
//
// If ctx ends, so does the lifecycle handler that is running. Two calls must not
// name one plugin at once, and [Registry.SetPlaceholders] must not retire its version meanwhile.
func (r *Registry) Replace(ctx context.Context, options ReplaceOptions, changes ...Change) (err error) {
	x := &replacement{ReplaceOptions: options, registry: r, peers: peers{}}
	for _, c := range changes {
		old := r.Serving(c.Manifest.Name)
		x.changes, x.peers[c.Manifest.Name] = append(x.changes, &change{Change: c, old: old}), old
	}
	if x.Wanted == nil {
		x.Wanted = ctx
	}
	defer func() {
		if err != nil {
			x.discard()
		}
	}()
	if err := x.prepare(); err != nil {
		return err
	}
	if x.overlaps() {
		return x.overlap(ctx, x.changes[0])
	}
	return x.handOver(ctx)
}

// prepare starts the new versions that may run beside the old ones.
func (x *replacement) prepare() (err error) {
	for _, c := range x.changes {
		if c.old == nil || c.Mode != Restart {
			if c.next, err = c.Start(); err != nil {
				return c.failedToStart(err)
			}
		}
	}
	if x.Prepared != nil {
		return x.Prepared()
	}
	return nil
}

// overlaps reports whether no call has to wait. Plugins that change together are
// always handed over, and so is one whose new process lacks a file of the old.
func (x *replacement) overlaps() bool {
	if len(x.changes) != 1 {
		return false
	}
	c := x.changes[0]
	return c.old == nil || c.next.isBeside() || c.Mode == Overlap && !c.next.owner.NewestLacksWrites()
}

// overlap loads the new version first, and lets the old one, if any, end beside it.
func (x *replacement) overlap(ctx context.Context, c *change) error {
	if clear(x.peers); x.Quiet {
		ctx = x.Wanted
	} else {
		c.reportReloading()
	}
	if !c.next.isBeside() {
		if err := x.load(ctx, c); err != nil {
			return err
		}
	}
	if err := x.commit(); err != nil {
		return err
	}
	if c.old != nil {
		if x.Force {
			c.old.Hurry()
		}
		c.old.retire(true)
	}
	return nil
}

// load runs the new version's on_load.
func (x *replacement) load(ctx context.Context, c *change) error {
	x.registry.movePlaceholder(c.Manifest.Name, gateLoading, gateStarting, gateIdle)
	err := c.next.load(ctx, x.peers, c.next.owner.State)
	if err != nil && c.Fallback != nil && ctx.Err() == nil && !c.next.ended() {
		err = c.next.load(ctx, x.peers, c.Fallback)
	}
	if err = c.next.checkLoaded(err); err != nil {
		return c.failedToStart(err)
	}
	c.loaded, x.peers[c.Manifest.Name] = true, c.next
	return nil
}

// commit is the commit point: it puts the new versions in the table. Nothing after it fails.
func (x *replacement) commit() error {
	swap := func() {
		r, versions := x.registry, map[string]*Version{}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, c := range x.changes {
			// Both gates let calls wait, so that none is answered by the new version
			// before Commit has made that known.
			c.next.setGateLocked(gateDraining)
			if c.old != nil && c.old.loadGate() == gateOpen {
				c.old.setGateLocked(gateDraining)
			}
			c.next.leaveCandidatesLocked()
			c.next.alias.Store(nil)
			versions[c.Manifest.Name] = c.next
		}
		r.swapLocked(versions)
	}
	if x.Commit == nil {
		swap()
	} else if err := x.Commit(swap); err != nil {
		return err
	}
	for _, c := range x.changes {
		c.next.setGate(gateOpen)
	}
	for _, c := range x.changes {
		if c.old != nil {
			x.registry.announce(hostevent.OnPeerUnloaded, c.old.Manifest)
		}
		x.registry.announce(hostevent.OnPeerLoaded, c.Manifest)
	}
	return nil
}

// discard ends the new versions of a Replace that has failed.
func (x *replacement) discard() {
	for _, c := range slices.Backward(x.changes) {
		c.discardNext()
		x.registry.movePlaceholder(c.Manifest.Name, gateStarting, gateLoading)
	}
}

func (c *change) discardNext() {
	if c.next != nil && !c.next.isBeside() {
		c.next.dispose()
		c.next = nil
	}
}

func (c *change) failedToStart(err error) error {
	return &ChangeError{Plugin: c.Manifest.Name, Err: err, Beside: c.old != nil && !c.old.closed.Load()}
}

// reportReloading tells the old version's owner, once, that the new one is on its way in.
func (c *change) reportReloading() {
	if c.old != nil && !c.reloading {
		c.reloading = true
		c.old.owner.Entered(observe.Transition{Plugin: c.Manifest.Name, Version: c.Manifest.Version.String(), State: inspect.Reloading})
	}
}

// report tells a version's owner of a transition. Drain is nil unless it ends one.
func (v *Version) report(state inspect.State, reason string, drain *time.Duration) {
	v.owner.Entered(observe.Transition{Plugin: v.Manifest.Name, Version: v.Manifest.Version.String(), State: state, Reason: reason, Drain: drain})
}
