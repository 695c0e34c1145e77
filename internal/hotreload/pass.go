package hotreload

import (
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/hotreload/internal/plan"
	"github.com/plughost/plughost/internal/registry"
)

// reconcileLocked is one pass: it takes in the news, plans, and begins the steps
// that can begin. Making one more never does harm.
func (r *Reconciler) reconcileLocked() {
	now := time.Now()
	for name, claim := range r.survey.Changes() {
		if r.takeClaimLocked(name, claim); claim != nil {
			r.entries[name].deployment.note(claim.Digest, now)
		}
	}
	for _, e := range r.entries {
		r.superviseLocked(e, now)
	}
	next := r.planLocked(now)
	for _, name := range next.Stops {
		e := r.entries[name]
		_, reason := r.whyStoppedLocked(e)
		r.stopLocked(e, reason, r.forced)
	}
	for _, group := range next.Starts {
		r.beginStepLocked(group, func(e *entry) *release { return e.target }, false)
	}
	r.beginRetriesLocked(now)

	standIns := map[string]*registry.Version{}
	for _, e := range r.entries {
		if m := e.move; m != nil && !m.wantedLocked() {
			m.step.supersede()
		}
		if unit := r.standInLocked(e); unit != e.unit {
			e.unit, standIns[e.name] = unit, unit
		}
	}
	r.registry.Swap(standIns)
	r.finishPassLocked(now)
}

// planLocked plans, and turns down the requests that the plan has no place for.
func (r *Reconciler) planLocked(now time.Time) plan.Plan {
	next := plan.Make(r.factsLocked(now), r.closing)
	refused := false
	for _, e := range r.entries {
		e.verdict = next.Verdicts[e.name]
		e.target = r.targetLocked(e, e.verdict)
		if req := e.request; req != nil && !e.carriesOut(req) && (e.target != req.release || e.verdict.Refused != nil) {
			r.turnDownLocked(e)
			refused = true
		}
	}
	if refused {
		return r.planLocked(now)
	}
	return next
}

// standInLocked returns the unit that is to be in the table, with its gate set.
func (r *Reconciler) standInLocked(e *entry) *registry.Version {
	if e.running != nil || e.move != nil && e.move.loading {
		return e.unit
	}
	m, gate, state := r.standInManifestLocked(e), registry.Starting, inspect.Starting
	if e.verdict.Idle {
		gate = registry.Idle
	} else if e.target == nil {
		gate = registry.Refusing
		state, _ = r.whyStoppedLocked(e)
	}
	if m == nil || !e.present() || r.disabledByLocked(e) != "" {
		e.demanded, e.crashes = false, 0
		return nil
	}

	// Whether a unit refuses decides which chains it is in, and so takes a new table.
	unit := e.unit
	if unit == nil || !unit.IsPlaceholder() || unit.Manifest != m || (unit.Gate() == registry.Refusing) != (gate == registry.Refusing) {
		unit = r.registry.Placeholder(m, unit)
	}
	if gate == registry.Refusing {
		unit.Refuse(string(state))
	} else if unit.Gate() != gate {
		unit.SetGate(gate)
	}
	return unit
}

func (r *Reconciler) finishPassLocked(now time.Time) {
	sleep, started := time.Hour, true
	for _, e := range r.entries {
		r.relabelLocked(e)
		e.hasSettled = e.hasSettled || !e.unsettled()
		started = started && e.hasSettled
		e.secondTry = r.secondTryLocked(e)
		for _, at := range [...]time.Time{e.retryAt, e.provenAt, e.probationUntil, e.secondTry, e.offer.retryAt(), e.lastGood.retryAt(), e.running.mendAt()} {
			if at.After(now) {
				sleep = min(sleep, at.Sub(now))
			}
		}
		if !e.listed() {
			r.forgetLocked(e)
		}
	}
	r.started = r.started || started
	r.alarm.Reset(sleep)
	close(r.passed)
	r.passed = make(chan struct{})
}
