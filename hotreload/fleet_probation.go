package hotreload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
)

// Any host judges a deployed version by its own calls, and its verdict holds for the fleet. The version
// returns if the restored one fails in the same way. It gets no second try, which would risk every host again.

// outageRetry is the wait before a verdict is sent to the database again.
const outageRetry = time.Second

// mayBeJudged is false for a deployed plugin that is not at the fleet's version, or whose change is being proven.
func (e *entry) mayBeJudged() bool {
	d := e.deployed()
	return d == nil || !e.claim.Proposed && e.lastGood != nil && e.lastGood.digest == d.Current.Digest
}

func (e *entry) isBlamed() bool { return e.deployed() != nil && e.blamed == e.deployed().ID() }

// isOnTrial is false for a deployed version that has shown elsewhere that it works. A new host's troubles are then its own.
func (e *entry) isOnTrial() bool {
	d := e.deployed()
	return d == nil || !d.Current.Proven && d.Pin == nil
}

// failFleetProbationLocked rolls a deployed version back. While the database is down that holds on this host alone.
func (r *Reconciler) failFleetProbationLocked(e *entry, cause error, suspicion func() *record.Suspicion) {
	bad, first, claim, sandbox := e.deployed(), e.deployedConfig, e.claim, r.settings.Sandbox
	change := deployed.NewChange("", "", false)
	change.Automatic, e.blamed = true, bad.ID()
	failed := func(err error) {
		r.mu.Lock()
		defer r.unlock()
		if err != nil && !errors.Is(err, errMoot) && !errors.Is(err, replica.ErrOvertaken) && !r.closing {
			e.pastError = unrestored{fmt.Errorf("it failed its probation (%w), but cannot be rolled back: %w", cause, err), suspicion().Handlers}
		}
		r.passLocked()
	}
	isBad := func(d *deployed.Record) bool {
		return d != nil && d.Pin == nil && d.Current.Digest == bad.Current.Digest
	}
	if len(bad.Stack) == 0 {
		reason := fmt.Sprintf("version %s failed its probation, and was undeployed, so that the folder that it had replaced serves again: %v", bad.Current.Version, cause)
		r.tasks.Go(func() {
			failed(r.persist(func() error {
				_, err := r.undeploy(r.life, e.name, reason, "", isBad)
				return err
			}))
		})
		return
	}

	m := motion{urgent: true, excuses: (*entry).lacksOnlyParts, refusal: func(_ *entry, cause error) error { return cause }}
	m.edit = func(agreed deployed.Records) (deployed.Records, error) {
		d := agreed[e.name]
		if !isBad(d) || len(d.Stack) == 0 {
			return nil, errMoot
		}
		restored := r.keepEdits(e.name, d.Stack[0].Stored(), first, d.Current.Config, claim, sandbox)
		change.Reason = r.observer.Redact(probationReason(d.Current.Version, d.Current.Config, restored.Config, cause).Error())
		changes := agreed.RollBack(e.name, 0, change)
		next := changes[e.name] // nobody else has it yet
		next.Current.Config, next.Pin.Config, next.Suspicion = restored.Config, restored.Config, suspicion()
		next.Suspicion.Retried = true
		return changes, nil
	}
	e.reading++ // so that calls wait for the restored version, and the bad one is not started again
	r.tasks.Go(func() {
		p, err := r.replica.Propose(r.life, m.checked(r), true)
		r.mu.Lock()
		_ = r.awaitLocked(r.life, func() bool { return true }) // only a shutdown ends it
		e.reading--
		r.unlock()
		for err == nil {
			if err = r.insist(m, p); !errors.Is(err, replica.ErrOvertaken) {
				break
			}
			p, err = r.replica.Propose(r.life, m.checked(r), true)
		}
		failed(err)
	})
}

// insist proves a proposal, and keeps it in force here until the database has taken it or something newer.
func (r *Reconciler) insist(m motion, p *replica.Proposal) error {
	defer p.Withdraw()
	found, err := r.prove(r.life, m, p)
	if err != nil {
		return err
	}
	return r.persist(func() error {
		_, err := r.commit(r.life, m, p, found)
		return r.fleetError(err)
	})
}

// persist tries a commit again for as long as the database is down.
func (r *Reconciler) persist(commit func() error) error {
	for {
		if err := commit(); !errors.As(err, new(cutOff)) {
			return err
		}
		select {
		case <-time.After(outageRetry):
		case <-r.life.Done():
			return context.Cause(r.life)
		}
	}
}

// noteInFleetLocked tells the fleet how the version has fared, unless something else is to run by then.
// Then runs if that was news to it, and may be nil.
func (r *Reconciler) noteInFleetLocked(e *entry, note func(*deployed.Record) *deployed.Record, then func(*deployed.Record)) {
	was := e.deployed()
	if e.noting || r.closing {
		return
	}
	e.noting = true
	r.tasks.Go(func() {
		var a agreement
		err := r.persist(func() (err error) {
			a, err = r.decree(r.life, func(agreed deployed.Records) (deployed.Records, error) {
				if d := agreed[e.name]; d.ID() == was.ID() && note(d) != nil {
					return deployed.Records{e.name: note(d)}, nil
				}
				return nil, nil
			})
			return err
		})
		if err == nil && a.changes != nil && then != nil {
			then(a.changes[e.name])
		}
		r.mu.Lock()
		defer r.unlock()
		_ = r.awaitLocked(r.life, func() bool { return true }) // only a shutdown ends it
		e.noting = false
		wakeup.Signal(r.passDue)
	})
}

func markProven(d *deployed.Record) *deployed.Record {
	if d.Current.Proven {
		return nil
	}
	return d.With(func(next *deployed.Record) { next.Current.Proven = true })
}

func endDoubt(d *deployed.Record) *deployed.Record {
	if d.Suspicion == nil {
		return nil
	}
	return d.With(func(next *deployed.Record) { next.Suspicion = nil })
}

// bringBackInFleetLocked withdraws a rejection. Only the host that is first to do so then proves the version again.
func (r *Reconciler) bringBackInFleetLocked(e *entry, s record.Suspicion) {
	acquit := func(d *deployed.Record) *deployed.Record {
		if d.Suspicion == nil || d.Pin == nil {
			return nil
		}
		return d.Acquit()
	}
	r.noteInFleetLocked(e, acquit, func(acquitted *deployed.Record) {
		change := deployed.NewChange(excusedReason, "", false)
		_, err := r.agree(r.life, motion{
			edit: func(agreed deployed.Records) (deployed.Records, error) {
				if agreed[e.name].ID() != acquitted.ID() {
					return nil, nil
				}
				changes := agreed.LiftPin(e.name, change)
				changes[e.name].Suspicion = &s
				return changes, nil
			},
			refusal: func(_ *entry, cause error) error { return cause },
		})
		if err != nil {
			r.observer.Logger().Warn().Str("plugin", e.name).Str("error", r.observer.Redact(err.Error())).Msg("the version that was rolled back cannot return")
		}
	})
}
