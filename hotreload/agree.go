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
	"github.com/plughost/plughost/internal/wire"
)

// A motion is a change of deployed plugins. This host makes it first, and only what has then
// worked is committed for the others to follow. If another host's commit comes first, it starts over.
type motion struct {
	edit    replica.Edit
	uploads map[string][]byte // by their sums
	urgent  bool              // it does not wait for this host's other proofs
	// excuses reports whether a plugin that does not serve passes all the same. It may be nil.
	excuses func(*entry) bool
	// refusal words the failure of one plugin.
	refusal  func(e *entry, cause error) error
	progress func(inspect.Progress) // may be nil
}

// An agreement is what the fleet has taken.
type agreement struct {
	revision int64
	changes  deployed.Records
}

// agree proves a motion and commits it. If ctx ends during the proof, the motion is called off.
func (r *Reconciler) agree(ctx context.Context, m motion) (agreement, error) {
	for {
		if err := r.catchUp(ctx); err != nil {
			return agreement{}, err
		}
		p, err := r.propose(ctx, m)
		if err != nil {
			return agreement{}, err
		}
		names := slices.Sorted(maps.Keys(p.Changes))
		a, err := r.carry(ctx, m, p)
		p.Withdraw()
		if err == nil {
			return a, nil
		}
		// What has come first gets its turn here too, and a refusal is given once all is as it was.
		if waitErr := r.awaitNames(ctx, names); waitErr != nil || !errors.Is(err, replica.ErrOvertaken) {
			return a, cmp.Or(waitErr, r.fleetError(err))
		}
	}
}

var errBehind = errors.New("this host has yet to follow the fleet")

// propose begins the proof of a motion. A proof may be slow, and takes the place of the step under
// way. So one that is not urgent first lets this host finish a rollback, or the rejected version would serve on.
func (r *Reconciler) propose(ctx context.Context, m motion) (*replica.Proposal, error) {
	for {
		var changes deployed.Records
		isBehind := func(agreed deployed.Records) bool {
			all, _ := r.published.load()
			return slices.ContainsFunc(slices.Collect(maps.Keys(changes)), func(name string) bool { return all[name].isBehind(agreed[name]) })
		}
		p, err := r.replica.Propose(ctx, func(agreed deployed.Records) (_ deployed.Records, err error) {
			if changes, err = m.checked(r)(agreed); err == nil && !m.urgent && isBehind(agreed) {
				err = errBehind
			}
			return changes, err
		}, m.urgent)
		if err != errBehind {
			return p, err
		}
		r.mu.Lock()
		if err = r.awaitLocked(ctx, func() bool { return r.closing || !isBehind(r.replica.Agreed()) }); r.closing {
			err = r.errClosing("")
		}
		if r.unlock(); err != nil {
			return nil, err
		}
	}
}

// isBehind reports whether the host has yet to take a record in, or to carry out its rollback. Either may be nil.
func (v *view) isBehind(d *deployed.Record) bool {
	if v == nil || !v.isDeployed() {
		return d != nil && (v == nil || v.claim == nil || v.claim.Code == nil)
	}
	return v.claim.Deployed.ID() != d.ID() || d.Pin != nil && v.changing && v.lastGood != nil && v.lastGood.digest != d.Digest()
}

func (r *Reconciler) carry(ctx context.Context, m motion, p *replica.Proposal) (agreement, error) {
	found, err := r.prove(ctx, m, p)
	if err != nil {
		return agreement{}, err
	}
	return r.commit(ctx, m, p, found)
}

// catchUp takes in the fleet's latest state, and refuses a change if it cannot.
func (r *Reconciler) catchUp(ctx context.Context) error {
	if err := r.replica.Sync(ctx); err != nil && ctx.Err() == nil {
		return r.fleetError(replica.Unreachable{Err: err})
	}
	return context.Cause(ctx)
}

// cutOff is the error of a change that may succeed once the database is back.
type cutOff struct{ error }

func (e cutOff) Unwrap() error { return e.error }

func (r *Reconciler) fleetError(err error) error {
	if _, ok := errors.AsType[replica.Unreachable](err); ok {
		return cutOff{r.errorf(wire.Unavailable, "", "nothing was changed, because this host is cut off from the fleet: %v", err)}
	} else if _, ok := errors.AsType[replica.InDoubt](err); ok {
		return cutOff{r.errorf(wire.Unavailable, "", "the database has not confirmed the change, so it may or may not hold; `plughost hosts` will show which: %v", err)}
	}
	return err
}

// checked returns the motion's edit, which also refuses what would leave the deployed plugins at odds.
func (m motion) checked(r *Reconciler) replica.Edit {
	return func(agreed deployed.Records) (deployed.Records, error) {
		changes, err := m.edit(agreed)
		if mismatch := agreed.Mismatch(changes); err == nil && mismatch != nil {
			return nil, r.errorf(wire.Conflict, mismatch.Dependency, "nothing was changed, because %v: deploy versions that fit, in one command", mismatch)
		}
		return changes, err
	}
}

func (r *Reconciler) awaitNames(ctx context.Context, names []string) error {
	r.mu.Lock()
	defer r.unlock()
	return r.awaitLocked(ctx, func() bool {
		return r.closing || !slices.ContainsFunc(names, func(name string) bool { return r.entries[name] != nil && r.entries[name].unsettled() })
	})
}

// commit has the fleet take a proposal that has been proven.
func (r *Reconciler) commit(ctx context.Context, m motion, p *replica.Proposal, found map[string]findings) (a agreement, err error) {
	files := map[string][]byte{}
	maps.Copy(files, m.uploads)
	for _, f := range found {
		if f.resolved != nil {
			files[replica.Sum(f.resolved)] = f.resolved
		}
	}
	a.revision, err = p.Commit(ctx, func(agreed deployed.Records) (_ deployed.Records, err error) {
		// The edit is made again, to keep what hosts have noted of the old versions meanwhile.
		if a.changes, err = m.checked(r)(agreed); err != nil {
			return nil, err
		} else if !maps.EqualFunc(a.changes, p.Changes, func(a, b *deployed.Record) bool { return a.ID() == b.ID() }) {
			return nil, replica.ErrOvertaken
		}
		for name, f := range found {
			a.changes[name] = f.addTo(a.changes[name])
		}
		return a.changes, nil
	}, files)
	return a, err
}

// decree commits a change that needs no proof, since it starts nothing new.
func (r *Reconciler) decree(ctx context.Context, edit replica.Edit) (a agreement, err error) {
	a.revision, err = r.replica.Commit(ctx, func(agreed deployed.Records) (_ deployed.Records, err error) {
		a.changes, err = edit(agreed)
		return a.changes, err
	}, nil)
	return a, r.fleetError(err)
}

// enter keeps the state folder open for a command until it leaves. The context that it returns also ends with the host.
func (r *Reconciler) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	r.mu.Lock()
	defer r.unlock()
	if r.closing {
		return nil, nil, r.errClosing("")
	}
	r.tasks.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.life, func() { cancel(r.errClosing("")) })
	return ctx, func() { stop(); cancel(nil); r.tasks.Done() }, nil
}

// detach runs a command to its end. If ctx ends, only the wait does.
func (r *Reconciler) detach(ctx context.Context, command func(context.Context) (agreement, error)) (agreement, error) {
	detached, leave, err := r.enter(context.WithoutCancel(ctx))
	if err != nil {
		return agreement{}, err
	}
	var a agreement
	done := make(chan struct{})
	go func() {
		defer leave()
		defer close(done)
		a, err = command(detached)
	}()
	select {
	case <-done:
		return a, err
	case <-ctx.Done():
		return agreement{}, context.Cause(ctx)
	}
}
