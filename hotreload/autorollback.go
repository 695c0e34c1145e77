package hotreload

import (
	"fmt"
	"time"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/loader"
)

// failProbationLocked rolls new code back. Failing gives the handlers that are held against it.
func (r *Reconciler) failProbationLocked(e *entry, cause error, crash string, failing func() []evidence.Handler) {
	bad, earlier := e.lastGood, e.suspicion()
	if e.reading > 0 && crash == "" || !r.mayRollBackLocked(e) {
		return // faults are weighed again after the read
	}
	// The calls that died with a process are counted only after its end is seen.
	suspicion := func() *record.Suspicion {
		s := &record.Suspicion{Digest: bad.digest, Crash: crash, Excused: earlier.Excused, Probed: earlier.Probed}
		for _, h := range failing() {
			s.Handlers, s.Faults = append(s.Handlers, h.Name), append(s.Faults, h.Faults.Kinds()...)
		}
		// A try counts only if the restored version had shown that this could work.
		s.Retried = earlier.Retried && (earlier.Handlers != nil || s.Handlers == nil)
		return s
	}
	if e.probationUntil, e.provenAt, e.record.Suspicion = (time.Time{}), (time.Time{}), nil; e.deployed() != nil {
		r.failFleetProbationLocked(e, cause, suspicion)
		return
	}
	req := r.newRollbackLocked(e, e.record.Stack[0])
	if req.suspicion, req.final = suspicion, e.pinned(); !req.final {
		req.pin.Files = bad.claim.Files
	}
	deployed, edited, claim, sandbox := e.deployedConfig, bad.configText, e.claim, r.settings.Sandbox
	if e.desired.usable() && e.desired.sameCode(bad) {
		edited = e.desired.configText
	}

	e.reading++
	r.tasks.Go(func() {
		req.version = r.keepEdits(e.name, req.version, deployed, edited, claim, sandbox)
		rel, err := r.recall(e.name, req.version, claim, sandbox)
		r.mu.Lock()
		defer r.unlock()
		switch e.reading--; {
		case err != nil:
			e.pastError = unrestored{fmt.Errorf("it failed its probation (%w), but cannot be rolled back: %w", cause, err), suspicion().Handlers}
		case bad.sameCode(e.lastGood) && e.request == nil && e.present():
			req.cause = probationReason(bad.Version.String(), bad.configText, req.version.Config, cause)
			if req.final && e.pinned() { // a candidate stays one, and one that was dropped stays out
				req.pin = e.pinFolder()
				req.pin.Rollout = e.rollout()
			}
			req.release, req.reason, e.request = rel, req.cause.Error(), req
			r.explainLocked(req.pin, req.reason, "")
		}
		if e.request != req {
			req.unhold()
		}
		r.passLocked()
	})
}

func probationReason(version string, config, restoredConfig []byte, cause error) error {
	return fmt.Errorf("version %s failed its probation, and was rolled back%s: %w", version, takesBack(config, restoredConfig), cause)
}

// mayRollBackLocked is false if newer code is on its way, as that may be the fix.
func (r *Reconciler) mayRollBackLocked(e *entry) bool {
	bad := e.lastGood
	replacedFolder := e.deployed() != nil && e.deployed().Pin == nil && e.claim.Shadowed != nil && len(e.record.Stack) > 0
	return (len(e.stack()) > 0 || replacedFolder) && e.mayBeJudged() && !e.isBlamed() && bad != nil && (bad.claim != nil || e.pinned()) && e.request == nil && e.present() &&
		(e.target == nil || e.target.sameCode(bad)) && !r.isOrServesGuardLocked(e)
}

// isOrServesGuardLocked reports whether the plugin is a guard, or one that a guard depends
// on. If failures could roll that back, any caller could bring back older rules.
func (r *Reconciler) isOrServesGuardLocked(e *entry) bool {
	guards := r.namesLocked(func(other *entry) bool { return r.enabledLocked(other) && other.manifest().HasGuard() })
	return r.withNeedsLocked(guards)[e.name] || e.lastGood.manifest.HasGuard()
}

// keepEdits returns an earlier version with the edits that have been made to the
// config since the present code was deployed, as far as its schema allows them.
func (r *Reconciler) keepEdits(name string, version record.Version, deployed, edited []byte, claim *source.Claim, sandbox loader.Sandbox) record.Version {
	keys := changedSettings(deployed, edited)
	before, after := settingsIn(deployed), settingsIn(edited)
	carry := func(keys ...string) bool {
		var ok bool
		merged := version
		if merged.Config, ok = jsondoc.Carry(pick(before, keys), pick(after, keys), version.Config); !ok {
			return false
		}
		_, err := r.recall(name, merged, claim, sandbox)
		if err == nil {
			version = merged
		}
		return err == nil
	}
	if keys != nil && !carry(keys...) {
		for _, key := range keys {
			carry(key)
		}
	}
	return version
}

func pick(settings map[string]any, keys []string) []byte {
	picked := map[string]any{}
	for _, key := range keys {
		if value, ok := settings[key]; ok {
			picked[key] = value
		}
	}
	return jsondoc.Encode(picked)
}
