package hotreload

import (
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/plan"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/registry"
)

// passLocked is one pass: it takes in what has happened, plans, begins the steps
// that can begin, and publishes the result. Making one more never does harm.
func (r *Reconciler) passLocked() {
	now := time.Now()
	for _, e := range r.entries {
		r.superviseLocked(e, now)
	}
	next := r.planLocked(now)
	for _, name := range next.Stops {
		e := r.entries[name]
		_, reason := r.whyStoppedLocked(e)
		if e.disabled() {
			e.running().by = e.by
		}
		r.stopLocked(e, reason, "", r.forced)
	}
	for _, group := range next.Starts {
		r.beginStepLocked(group, func(e *entry) *release { return e.target }, false)
	}
	r.beginRetriesLocked(now)
	for _, e := range r.entries {
		r.sampleLocked(e)
		r.tendCandidateLocked(e, now)
	}

	placeholders := make([]registry.Placeholder, 0, len(r.entries))
	sleep, started := time.Hour, true
	for _, e := range r.entries {
		if m := e.move; m != nil && !m.stillWantedLocked() {
			m.step.supersede()
		}
		if e.running() == nil {
			placeholders = append(placeholders, r.placeholderLocked(e))
		}
		r.relabelLocked(e)
		e.endCredit()
		settled := !e.unsettled() || e.running() != nil && e.move != nil && e.move.to.slow
		e.hasSettled, e.secondTry = e.hasSettled || settled && !now.Before(e.resumesCanaryUntil()), r.secondTryLocked(e)
		started = started && e.hasSettled
		for _, at := range [...]time.Time{e.retryAt, e.provenAt, e.probationUntil, e.secondTry, e.resumesCanaryUntil(), e.candidate.pauseEnd(), e.desired.retryAt(), e.lastGood.retryAt(), e.newest().retryAt(), e.running().partsRetryAt()} {
			if at.After(now) {
				sleep = min(sleep, at.Sub(now))
			}
		}
	}
	r.started = r.started || started && r.knowsFleet
	r.warnOfRolloutsLocked()
	r.publishLocked(maps.Values(r.entries), placeholders...)
	for _, e := range r.entries {
		if !e.listed() && e.reading == 0 && !e.editing {
			r.forgetLocked(e)
		}
	}
	r.alarm.Reset(sleep)
	close(r.passed)
	r.passed = make(chan struct{})
}

// planLocked plans, and turns down the requests that the plan has no place for.
func (r *Reconciler) planLocked(now time.Time) plan.Plan {
	next := plan.Make(r.factsLocked(now), r.closing)
	refused := false
	for _, e := range r.entries {
		e.decision = next.Decisions[e.name]
		e.target = r.targetLocked(e, e.decision)
		if req := e.request; req != nil && !e.carriesOut(req) && (e.target != req.release || e.decision.Refused != nil) {
			r.turnDownLocked(e)
			refused = true
		}
		if e.decision.Blocked != nil && e.lastGood.usable() && e.desired.usable() && e.bridges() {
			e.desired.slow, refused = false, true
		}
	}
	if refused {
		return r.planLocked(now)
	}
	return next
}

// wantedLocked returns the release that should run, or nil.
func (r *Reconciler) wantedLocked(e *entry) *release {
	switch running := e.running(); {
	case r.unneededLocked(e) || !r.enabledLocked(e):
		return nil
	case e.request != nil:
		return e.request.release
	case running != nil && running.saving:
		return running.release
	case e.fallback() != nil && (!e.desired.usable() || e.stale || e.mustAskAgain() || e.bridges()):
		return e.lastGood
	case e.desired.usable():
		return e.desired
	}
	return nil
}

// bridges reports whether the last good version is to start, and serve while the desired one is installed.
func (e *entry) bridges() bool {
	return e.desired.slow && e.running() == nil && (!e.lastGood.Lazy || e.demanded)
}

// mustAskAgain reports whether the desired release has a config that on_reload has
// refused. Starting with it would get round that refusal.
func (e *entry) mustAskAgain() bool {
	return e.record.RefusedConfig != "" && e.running() == nil &&
		e.desired.sameCode(e.lastGood) && e.record.RefusedConfig == sum(e.desired.configText)
}

func (r *Reconciler) factsLocked(now time.Time) []plan.Fact {
	facts := make([]plan.Fact, 0, len(r.entries))
	for _, e := range r.entries {
		wanted, running := r.wantedLocked(e), e.running()
		f := plan.Fact{
			Name:     e.name,
			Wanted:   wanted.planned(),
			Fallback: e.fallback().planned(),
			Running:  running.releaseOrNil().planned(),
			Busy:     e.move != nil || e.stopping() || e.reading > 0 || e.stale && wanted != nil && wanted != e.lastGood,
			Restart:  e.request != nil || running.mustRestart() || running.missed() != "",
			Demanded: e.demanded || e.candidate != nil || e.request != nil || e.name == r.subject || e.claim != nil && e.claim.Proposed || slices.Contains(r.settings.Required, e.name),
			Resting:  now.Before(e.retryAt),
		}
		if e.move != nil {
			f.Becoming = e.move.to.planned()
		}
		for old := range e.leaving {
			f.Leaving = append(f.Leaving, old.release.planned())
		}
		facts = append(facts, f)
	}
	return facts
}

func (r *Reconciler) targetLocked(e *entry, decision plan.Decision) *release {
	for _, rel := range [...]*release{e.lastGood, r.wantedLocked(e)} {
		if rel.planned() == decision.Target {
			return rel
		}
	}
	return nil
}

// placeholderLocked says what becomes of the calls to a plugin that has no version serving.
func (r *Reconciler) placeholderLocked(e *entry) registry.Placeholder {
	p := registry.Placeholder{Name: e.name, Manifest: r.hooksLocked(e), State: inspect.Starting}
	switch {
	case p.Manifest == nil || !r.enabledLocked(e):
		p.Manifest, e.demanded, e.crashes = nil, false, 0
	case e.decision.Idle:
		p.State = inspect.Idle
	case e.target == nil:
		p.State, _ = r.whyStoppedLocked(e)
		if needed := e.signInNeeded(); needed != nil {
			p.Remedy = "run `" + needed.Command + "`"
		}
	}
	return p
}
