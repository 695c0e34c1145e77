package hotreload

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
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

// apply returns what is to take the place of next, a record with new code. The choice may be nil.
func (c *rolloutChoice) apply(agreed deployed.Records, name string, next *deployed.Record) (_ *deployed.Record, whyNot string) {
	d := agreed[name]
	if c == nil || d.Digest() == next.Digest() {
		return next, ""
	}
	switch mismatch := agreed.Mismatch(deployed.Records{name: next}); {
	case d == nil:
		return next, "no version of it is deployed yet"
	case c.why != "":
		return next, c.why
	case mismatch != nil && mismatch.Dependency == name:
		return next, fmt.Sprintf("it has to switch at one instant with %q", mismatch.Dependent)
	}
	return d.Beside(next, rollout.Begin(c.plan, next.ID(), next.Digest())), ""
}

// deploy is apply for an upload. The candidate, deployed again, keeps its stage. The choice may be nil.
func (c *rolloutChoice) deploy(agreed deployed.Records, next *deployed.Record, plugin *inspect.DeployedPlugin) *deployed.Record {
	d := agreed[plugin.Name]
	if last := d.Rollout(); last != nil && last.Digest == plugin.Digest {
		was := d.Candidate.Version
		if plugin.Unchanged = !next.Last.Force && bytes.Equal(was.Config, next.Current.Config) && bytes.Equal(was.Shipped, next.Current.Shipped); plugin.Unchanged {
			return d
		}
		return d.Beside(next, rollout.Begin(c.planAfter(last), next.ID(), last.Digest))
	}
	next, whyNot := c.apply(agreed, plugin.Name, next)
	if whyNot != "" {
		plugin.Notes = append(plugin.Notes, "it gets no rollout: "+whyNot)
	}
	return next
}

// planAfter returns the plan for another try of a candidate. The choice may be nil.
func (c *rolloutChoice) planAfter(last *record.Rollout) inspect.Rollout {
	if c == nil {
		return rollout.PlanOf(last)
	}
	return c.plan
}

// checkNoneWaits refuses a deployment in which one plugin needs another's candidate.
func (r *Reconciler) checkNoneWaits(agreed, changes deployed.Records) error {
	after := agreed.After(changes)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		promoted := maps.Clone(changes)
		if changes[name].Candidate != nil {
			promoted[name] = changes[name].Promote(changes[name].Last)
		}
		if m := agreed.Mismatch(promoted); m != nil && m.Dependency != name && after[m.Dependency].Candidate != nil {
			return r.errorf(wire.Conflict, m.Dependent, "nothing was deployed, because %v: deploy %q alone, and the rest once its rollout has promoted it", m, m.Dependency)
		}
	}
	return nil
}

// retryInFleet returns the changes of a reload that gives a version another rollout, or nil.
func retryInFleet(agreed deployed.Records, name string, choice *rolloutChoice, change deployed.Change) deployed.Records {
	switch d := agreed[name]; {
	case d.Candidate != nil:
		last := d.Rollout()
		return deployed.Records{name: d.WithRollout(rollout.Begin(choice.planAfter(last), change.ID, last.Digest)).Changed(change, func(next *deployed.Record) { next.Reloads++ })}
	case d.Pin != nil:
		changes := agreed.LiftPin(name, change)
		changes[name], _ = choice.apply(agreed, name, changes[name])
		return changes
	}
	return nil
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

// awaitRollout waits until a deployed candidate has come to rest, and returns its status. If that
// is nil it has been promoted, by the agreement. One that is dropped or replaced is an error.
func (r *Reconciler) awaitRollout(ctx context.Context, name string, begun *deployed.Record, progress func(inspect.Progress)) (*inspect.Candidate, agreement, error) {
	version := begun.Candidate.Version
	for told := ""; ; {
		d := r.replica.Agreed()[name]
		revision, _ := r.replica.Revision()
		switch {
		case d.Rollout().Key() == begun.Rollout().ID:
		case d.Digest() == version.Digest:
			return nil, agreement{revision, deployed.Records{name: d}}, nil
		case d != nil && d.Pin != nil && d.Pin.Rejected.Digest == version.Digest:
			return nil, agreement{}, r.errorf(wire.Conflict, name, "%q stays at version %s, because %s", name, d.Current.Version, credited(d.Last))
		case d != nil && d.Rollout() != nil && d.Rollout().Digest == version.Digest:
			begun = d
		default:
			return nil, agreement{}, r.errorf(wire.Conflict, name, "version %s of %q is no longer the candidate, as a later change has taken its place", version.Version, name)
		}
		if _, v, _ := r.published.find(name); v != nil && v.rollout.Key() == begun.Rollout().ID {
			status, last := v.candidate.describe(v.candidateVersion, v.rollout), v.candidate.judged.Load()
			if last != nil && last.state.SameStage(v.rollout) && last.Action == rollout.Wait {
				return status, agreement{}, nil
			} else if stage := string(status.Stage); stage != told {
				told = stage
				progress(inspect.Progress{Plugin: name, Version: version.Version, Stage: inspect.RollingOut, Detail: stage + ": " + status.Reason})
			}
		}
		if !wakeup.Sleep(ctx, lookInterval) {
			return nil, agreement{}, context.Cause(ctx)
		}
	}
}
