package hotreload

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// This file has the commands that begin and end the rollout of a deployed plugin.

// A rolloutChoice is what the settings say of new code for a deployed plugin.
type rolloutChoice struct {
	plan inspect.Rollout
	why  string // it gets none all the same
}

// chooseRollout returns nil if no live host's settings name the plugin. This host's come first, but behind
// a balancer nobody chooses it, so one that lacks them must not be a way round. It touches the disk.
func (r *Reconciler) chooseRollout(ctx context.Context, name string, next *manifest.Manifest) (*rolloutChoice, error) {
	r.mu.Lock()
	plan, chosen := r.settings.Rollouts[name]
	e := r.entries[name]
	if r.unlock(); !chosen && r.InFleet() {
		hosts, err := r.replica.Store.Hosts(ctx)
		if err != nil {
			return nil, r.fleetError(replica.Unreachable{Err: err})
		}
		for _, h := range hosts {
			if theirs, ok := h.Rollouts[name]; ok && !h.Self && !h.Silent {
				plan, chosen = theirs, true
			}
		}
	}
	if !chosen {
		return nil, nil
	} else if e == nil {
		return &rolloutChoice{plan, next.WhyNoRollout()}, nil
	}
	r.lookForWrites(e)
	r.mu.Lock()
	defer r.unlock()
	return &rolloutChoice{plan, e.whyNoRollout(next)}, nil
}

// redeploy returns what an upload makes of a record that may have a candidate. The same
// one, deployed again, keeps its stage. Next is what it makes of any other. The choice may be nil.
func (c *rolloutChoice) redeploy(d, next *deployed.Record, plugin *inspect.DeployedPlugin) *deployed.Record {
	last := d.Rollout()
	if last == nil {
		return next
	}
	was := d.Candidate.Version
	if last.Digest != plugin.Digest {
		plugin.Notes = append(plugin.Notes, fmt.Sprintf("this ends the rollout of the candidate %s (%.12s)", was.Version, was.Digest))
		return next
	}
	plugin.Unchanged = !next.Last.Force && bytes.Equal(was.Config, next.Current.Config) && bytes.Equal(was.Shipped, next.Current.Shipped)
	if plugin.Unchanged {
		return d
	}
	return d.Beside(next, rollout.Begin(c.planAfter(last), next.ID(), last.Digest))
}

// planAfter returns the plan for another try of a candidate. The choice may be nil.
func (c *rolloutChoice) planAfter(last *record.Rollout) inspect.Rollout {
	if c == nil {
		return rollout.PlanOf(last)
	}
	return c.plan
}

// holdBack makes a candidate of each new version among changes that is to have a rollout, and
// says of the others why they get none. It refuses changes of which the rest would have to wait for one.
func (r *Reconciler) holdBack(agreed, changes deployed.Records, choices map[string]*rolloutChoice) (whyNot map[string]string, _ error) {
	whyNot, all := map[string]string{}, maps.Clone(changes)
	if agreed.Mismatch(all) != nil {
		return nil, nil // they are refused as they are
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		d, next, choice, rest := agreed[name], all[name], choices[name], maps.Clone(all)
		if choice == nil || next.Digest() == d.Digest() {
			continue
		}
		delete(rest, name)
		switch alone, without := agreed.Mismatch(deployed.Records{name: next}), agreed.Mismatch(rest); {
		case d == nil:
			whyNot[name] = "no version of it is deployed yet"
		case choice.why != "":
			whyNot[name] = choice.why
		case without != nil && alone != nil:
			whyNot[name] = fmt.Sprintf("it has to switch at one instant with the others, as %v", without)
		case without != nil:
			return nil, r.errorf(wire.Conflict, name, "nothing was deployed, because %q has a rollout, and meanwhile %v: deploy it alone, and the rest once it has been promoted", name, without)
		default:
			changes[name] = d.Beside(next, rollout.Begin(choice.plan, next.ID(), next.Digest()))
		}
	}
	return whyNot, nil
}

// retryInFleet returns the changes of a reload that brings a candidate or a rejected version, or nil.
func (r *Reconciler) retryInFleet(agreed deployed.Records, name string, choice *rolloutChoice, change deployed.Change) (deployed.Records, error) {
	switch d := agreed[name]; {
	case d.Candidate != nil:
		anew := rollout.Begin(choice.planAfter(d.Rollout()), change.ID, d.Rollout().Digest)
		return deployed.Records{name: d.WithRollout(anew).Changed(change, func(next *deployed.Record) { next.Reloads++ })}, nil
	case d.Pin != nil:
		changes := agreed.LiftPin(name, change)
		_, err := r.holdBack(agreed, changes, map[string]*rolloutChoice{name: choice})
		return changes, err
	}
	return nil, nil
}

// chooseRetry is chooseRollout for the version that a reload would bring.
func (r *Reconciler) chooseRetry(ctx context.Context, name string) (*rolloutChoice, error) {
	if err := r.catchUp(ctx); err != nil {
		return nil, err
	}
	d := r.replica.Agreed()[name]
	if d == nil || d.Pin == nil && d.Candidate == nil {
		return nil, nil
	}
	digest := d.Newest().Digest
	if d.Candidate == nil {
		digest = d.Pin.Rejected.Digest
	}
	m, err := r.loader.Manifest(name, digest, r.loader.DeployedDir(name))
	if err != nil {
		m = &manifest.Manifest{} // its proof says what is wrong
	}
	return r.chooseRollout(ctx, name, m)
}

func (r *Reconciler) promoteInFleet(ctx context.Context, name, meant string) error {
	change := deployed.NewChange(promotedReason, CallerOf(ctx), false)
	return r.command(ctx, name, fmt.Sprintf("plugin %q is promoted", name), fmt.Sprintf("plugin %q was not promoted", name), func(agreed deployed.Records) (deployed.Records, error) {
		d := agreed[name]
		if d.Candidate == nil {
			return nil, r.noCandidate(name, nil)
		}
		v := d.Candidate.Version
		if err := r.checkIsCandidate(name, v.Version, v.Digest, meant); err != nil {
			return nil, err
		}
		meant = v.Digest // also if another change comes first
		return deployed.Records{name: d.Promote(change)}, nil
	})
}

// dropInFleet reports false if a rollback to this version is more than the drop of a candidate.
// That starts nothing, so it needs no proof.
func (r *Reconciler) dropInFleet(ctx context.Context, name, to, meant, why string) (bool, error) {
	if err := r.catchUp(ctx); err != nil {
		return true, err
	}
	seen := r.replica.Agreed()[name]
	if meant != "" && (seen.Rollout() == nil || !pastVersion(seen.Candidate.Version.Stored()).IsNamed(meant)) {
		return true, r.candidateGone(name, meant)
	} else if to == "" && wasJustDropped(seen) {
		return true, r.justDropped(name, credited(seen.Last))
	} else if seen.Rollout() == nil || !pastVersion(seen.Current.Stored()).IsNamed(to) {
		return false, nil
	}
	change := deployed.NewChange(r.observer.Redact(droppedReason(seen.Candidate.Version.Version, why)), CallerOf(ctx), false)
	a, err := r.detach(ctx, func(ctx context.Context) (agreement, error) {
		return r.decree(ctx, func(agreed deployed.Records) (deployed.Records, error) {
			switch d := agreed[name]; {
			case d == nil:
				return nil, r.notDeployed(name, agreed)
			case d.Candidate == nil || d.Rollout().Digest != seen.Rollout().Digest:
				return nil, r.errorf(wire.Conflict, name, "nothing of %q was dropped, because another change came first: %s. It is now at version %s", name, credited(d.Last), d.Current.Version)
			default:
				return deployed.Records{name: d.Drop(change)}, nil
			}
		})
	})
	if err != nil {
		return true, err
	}
	_, err = r.awaitHosts(ctx, a, nil) // a host on which the old version fails has dropped the candidate too
	return true, err
}

// wasJustDropped also allows for two who roll back at once through different hosts, and mean the same candidate.
func wasJustDropped(d *deployed.Record) bool {
	const atOnce = 2 * time.Second
	if d == nil || d.Pin == nil || !d.Pin.Dropped || !d.Pin.Time.Equal(d.Last.Time) {
		return false
	}
	return time.Since(d.Pin.Time) < atOnce || d.Last.Automatic && time.Since(d.Pin.Time) < dropNotice
}
