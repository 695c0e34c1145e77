package hotreload

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/inspect"
)

// findings are what a proof adds to a record.
type findings struct {
	resolved  []byte
	concealed []string
}

func (f findings) addTo(d *deployed.Record) *deployed.Record {
	if f.resolved != nil {
		d = d.WithResolved(replica.Sum(f.resolved))
	}
	return d.With(func(next *deployed.Record) { next.Concealed = f.concealed })
}

// prove waits until a proposal serves on this host, or says why it does not.
func (r *Reconciler) prove(ctx context.Context, m motion, p *replica.Proposal) (map[string]findings, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.Over(), func() { cancel(replica.ErrOvertaken) })()
	r.mu.Lock()
	defer r.unlock()
	err := r.awaitProofLocked(ctx, m, p.Changes)
	found := map[string]findings{}
	for _, name := range slices.Sorted(maps.Keys(p.Changes)) {
		if err == nil {
			found[name], err = r.findingsLocked(ctx, m, name, p.Changes[name])
		}
	}
	switch {
	case r.closing:
		return nil, r.errClosing("")
	case p.Over().Err() != nil:
		return nil, replica.ErrOvertaken
	}
	return found, err
}

func (r *Reconciler) awaitProofLocked(ctx context.Context, m motion, changes deployed.Records) error {
	told := map[string]inspect.Progress{}
	for {
		var done bool
		var failure error
		var news []inspect.Progress
		err := r.awaitLocked(ctx, func() bool {
			done, failure = r.verdictLocked(m, changes)
			for name, d := range changes {
				now := inspect.Progress{Plugin: name, Version: d.Newest().Version, Stage: inspect.Proving}
				if e := r.entries[name]; e != nil {
					now.Detail = r.observer.Redact(e.progress())
				}
				if before, ok := told[name]; m.progress != nil && now != before && (!ok || now.Detail != "") {
					told[name], news = now, append(news, now)
				}
			}
			return done || r.closing || news != nil
		})
		r.unlocked(func() {
			for _, progress := range news {
				m.progress(progress)
			}
		})
		if err != nil || done || r.closing {
			return cmp.Or(err, failure)
		}
	}
}

// verdictLocked reports whether the proof is over, and why it has failed if it has.
func (r *Reconciler) verdictLocked(m motion, changes deployed.Records) (done bool, failure error) {
	done = true
	var heldBack error // a plugin that waits for another tells less than that one
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		e := r.entries[name]
		if e == nil || e.deployed().ID() != changes[name].ID() {
			return false, nil
		}
		crashed := e.crashes > 0 && e.lastGood == e.desired && e.running() == nil && !e.stopping()
		// A new candidate has to run, whether or not the old version does.
		beside := e.rollout() != nil && e.rollout().Key() != e.agreed.Rollout().Key()
		if e.unsettled() && !crashed || e.request != nil || beside && e.candidate.isStarting() {
			done = false
			continue
		}
		lag := r.lagLocked(e)
		if beside {
			lag = e.candidate.refusal()
		} else if r.disabledByLocked(e) != "" {
			lag = e.desiredErr
		}
		switch {
		case lag == nil, !beside && m.excuses != nil && m.excuses(e):
		case errors.Is(lag, e.decision.Blocked), errors.Is(lag, e.decision.Refused):
			heldBack = cmp.Or(heldBack, m.refusal(e, lag))
		default:
			return true, m.refusal(e, lag)
		}
	}
	return done, heldBack
}

// lacksOnlyParts reports whether the desired release serves, though perhaps without some of its servers.
func (e *entry) lacksOnlyParts() bool {
	return e.runsDesired() && (e.reload == nil || e.reload.err == nil)
}

// findingsLocked completes the proof of one plugin. It gives the lock up meanwhile.
func (r *Reconciler) findingsLocked(ctx context.Context, m motion, name string, d *deployed.Record) (f findings, err error) {
	e := r.entries[name]
	if e == nil || e.deployed().ID() != d.ID() {
		return f, replica.ErrOvertaken
	}
	newest := d.Newest()
	if f.concealed = e.secrets.Inherited; newest.Digest == e.agreed.Digest() || m.uploads[newest.Upload] == nil {
		return f, nil
	}
	if r.disabledByLocked(e) != "" {
		if err := r.tryDisabledLocked(ctx, e); err != nil {
			return f, m.refusal(e, err)
		}
	}
	if newest.Resolved == "" {
		r.unlocked(func() { f.resolved, err = r.loader.Resolved(newest.Digest) })
	}
	return f, err
}

// tryDisabledLocked starts new code that is not to serve in a throwaway host. It gives the lock up meanwhile.
func (r *Reconciler) tryDisabledLocked(ctx context.Context, e *entry) (err error) {
	try, newest := r.try, e.newest()
	if try == nil || newest == nil {
		return e.desiredErr
	} else if newest.manifest.TestOnReload {
		try = r.withExamples(try)
	}
	available, settings := r.availableLocked(func(other *entry) *release {
		if other == e {
			return newest
		}
		return r.enabledReleaseLocked(other)
	}), r.settings
	folder, force := newest.claim.Folder, e.deployed().Last.Force
	r.unlocked(func() {
		if _, err = r.wouldSetAside(folder, force); err == nil {
			err = r.runTrial(ctx, e.name, available, settings, try)
		}
	})
	return err
}
