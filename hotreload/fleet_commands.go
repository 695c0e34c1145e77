package hotreload

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
)

// This file has the commands for deployed plugins, which hold on every host.

func (r *Reconciler) isDeployed(name string) bool {
	if r.replica == nil {
		return false
	}
	_, v, _ := r.published.find(name)
	if v != nil && v.claim != nil && (v.claim.Code != nil || v.claim.Deployed != nil) {
		return v.claim.Deployed != nil
	}
	return r.replica.Agreed()[name] != nil
}

// command proves and commits a change of a plugin that is to run, and waits for the other hosts.
// A refusal begins with failed, and a host that does not follow is told of after done.
func (r *Reconciler) command(ctx context.Context, name, done, failed string, change func(deployed.Records) (deployed.Records, error)) error {
	a, err := r.detach(ctx, func(ctx context.Context) (agreement, error) {
		return r.agree(ctx, motion{
			urgent: true, excuses: (*entry).lacksOnlyParts,
			edit: func(agreed deployed.Records) (deployed.Records, error) {
				if agreed[name] == nil {
					return nil, r.notDeployed(name, agreed)
				} else if why := r.whyOff(name, agreed[name]); why != "" {
					return nil, r.errorf(wire.Conflict, name, "plugin %q is not to run: %s", name, why)
				}
				return change(agreed)
			},
			refusal: func(e *entry, cause error) error {
				if e.reload != nil && e.reload.err != nil {
					return cause
				} else if e.name != name {
					cause = fmt.Errorf("%s: %w", e.name, cause)
				}
				return r.errorf(wire.Conflict, name, "%s: %v", failed, cause)
			},
		})
	})
	if err != nil {
		return err
	}
	return r.awaitFollowed(ctx, a, done)
}

// whyOff says why this host could not start a deployed plugin to prove a change, or returns "".
func (r *Reconciler) whyOff(name string, d *deployed.Record) string {
	if d.Disabled {
		return "it is disabled by the disable command"
	}
	if _, v, _ := r.published.find(name); v != nil && v.claim != nil && v.claim.Deployed.ID() == d.ID() {
		return v.whyOff
	}
	return ""
}

func (r *Reconciler) rollBackFleet(ctx context.Context, name, to, why string, force bool) error {
	change := deployed.NewChange("", CallerOf(ctx), force)
	var first *deployed.Record
	return r.command(ctx, name, fmt.Sprintf("plugin %q is rolled back", name), fmt.Sprintf("cannot roll back %q", name), func(agreed deployed.Records) (deployed.Records, error) {
		d := agreed[name]
		// Two who roll back at once mean the same version, and not the one below it too.
		if first == nil {
			first = d
		} else if to == "" && d.Current.Digest != first.Current.Digest {
			return nil, r.errorf(wire.Conflict, name, "plugin %q was not rolled back, because another change came first: %s. It is now at version %s", name, credited(d.Last), d.Current.Version)
		}
		if len(d.Stack) == 0 {
			return nil, r.errorf(wire.Conflict, name, "plugin %q has nothing left to roll back to; `plughost undeploy %[1]s` takes it off the hosts, which then load any folder of that name", name)
		}
		at, err := r.findOnStack(name, d.Earlier(), to)
		if err != nil {
			return nil, err
		}
		change.Reason = r.observer.Redact(rollbackReason(d.Current.Stored(), d.Stack[at].Stored()) + takesBack(d.Current.Config, d.Stack[at].Config) + why)
		return agreed.RollBack(name, at, change), nil
	})
}

// reportCompanions says in a status which other plugins a rollback or a reload would take along.
func (r *Reconciler) reportCompanions(s *inspect.Status) {
	if !s.Deployed {
		return
	}
	agreed := r.replica.Agreed()
	d := agreed[s.Name]
	others := func(changes deployed.Records) []string {
		delete(changes, s.Name)
		return slices.Sorted(maps.Keys(changes))
	}
	if d == nil {
		return
	} else if d.Pin != nil {
		s.PinnedWith = others(agreed.LiftPin(s.Name, deployed.Change{}))
	}
	for at := range min(len(s.History), len(d.Stack)) {
		s.History[at].With = others(agreed.RollBack(s.Name, at, deployed.Change{}))
	}
}

func credited(c deployed.Change) string {
	if c.By == "" {
		return c.Reason
	}
	return fmt.Sprintf("%s (by %s)", c.Reason, c.By)
}

func (r *Reconciler) reloadFleet(ctx context.Context, name string, force bool) error {
	change := deployed.NewChange(reloadReason, CallerOf(ctx), force)
	choice, err := r.chooseRetry(ctx, name)
	if err != nil {
		return err
	}
	return r.command(ctx, name, fmt.Sprintf("plugin %q is reloaded", name), fmt.Sprintf("plugin %q was not reloaded", name), func(agreed deployed.Records) (deployed.Records, error) {
		if changes, err := r.retryInFleet(agreed, name, choice, change); changes != nil {
			return changes, err
		}
		return deployed.Records{name: agreed[name].Changed(change, func(d *deployed.Record) { d.Reloads++ })}, nil
	})
}

func (r *Reconciler) setEnabledInFleet(ctx context.Context, name string, enabled bool) error {
	state := map[bool]string{true: "enabled", false: "disabled"}[enabled]
	change := deployed.NewChange("it was "+state, CallerOf(ctx), false)
	if _, v, _ := r.published.find(name); enabled && v != nil && v.manifest != nil && !v.manifest.Enabled {
		return r.errorf(wire.Conflict, name, `plugin %q is disabled by "enabled": false in its manifest; change it there`, name)
	}
	a, err := r.detach(ctx, func(ctx context.Context) (agreement, error) {
		return r.decree(ctx, func(agreed deployed.Records) (deployed.Records, error) {
			if agreed[name] == nil {
				return nil, r.notDeployed(name, agreed)
			}
			return deployed.Records{name: agreed[name].Changed(change, func(d *deployed.Record) { d.Disabled = !enabled })}, nil
		})
	})
	if err != nil {
		return err
	} else if enabled { // as on one host, the status says how its start went
		_, err = r.awaitHosts(ctx, a, nil)
		return err
	}
	return r.awaitFollowed(ctx, a, fmt.Sprintf("plugin %q is disabled", name))
}

// saveDraftInFleetLocked proves and commits an edit of a config. It fails with
// loader.ErrChanged if that is no longer what the draft was made from.
func (r *Reconciler) saveDraftInFleetLocked(ctx context.Context, e *entry, d *configDraft) (Saved, error) {
	change, base := deployed.NewChange("its config changed", CallerOf(ctx), false), d.claim.Deployed.Current
	wasWell := e.running() != nil && e.running().partsErr == nil || e.decision.Idle
	var a agreement
	var err, unfollowed error
	r.unlocked(func() {
		if !wasWell { // if the trouble is this host's own, the others are not to get an edit that it cannot prove
			hosts, _ := r.reports(r.life) // in an outage the edit is refused anyway
			wasWell = worksElsewhere(hosts, e.name)
		}
		a, err = r.agree(r.life, motion{
			edit: func(agreed deployed.Records) (deployed.Records, error) {
				now := agreed[e.name]
				if now == nil {
					return nil, r.notDeployed(e.name, agreed)
				} else if now.Current.Digest != base.Digest || !bytes.Equal(now.Current.Config, d.before) {
					return nil, loader.ErrChanged
				}
				return deployed.Records{e.name: now.Configure(d.after, change)}, nil
			},
			excuses: func(*entry) bool { return !wasWell }, // it may take several edits to mend
			refusal: func(e *entry, cause error) error { return d.refusal(e, cause) },
		})
		if err == nil {
			unfollowed = r.awaitFollowed(ctx, a, "other hosts serve with it")
		}
	})
	if err != nil {
		return Saved{}, err
	}
	saved := r.savedLocked(e, e.runs(d.release))
	if saved.Reason == "" && unfollowed != nil {
		saved.Reason, saved.Failed = unfollowed.Error(), true
	}
	if !e.runs(d.release) { // no transition has told of it
		r.journalIdleEditLocked(e, change.By)
	}
	return saved, nil
}
