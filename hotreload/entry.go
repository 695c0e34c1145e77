package hotreload

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/plan"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// An entry is all that is known of one plugin name.
type entry struct {
	name     string
	registry *registry.Registry
	basis
	savedRevision uint64 // of the record on disk

	// What could run.
	built      built              // what the last read has made of the basis
	described  *manifest.Manifest // the claim's last readable manifest
	desired    *release           // what the claim or the pin asks for, or else
	desiredErr error              // why that cannot be loaded
	stale      bool               // the files have changed since the claim
	reading    int                // the reads under way or due on which its next step depends
	request    *request           // a reload or rollback that waits
	by         string             // whose command is being carried out
	secrets    *configedit.Secrets
	editing    bool // one edit of its config runs at a time, so that each gets its own answer

	// How it got there.
	deployment     deployment
	deployedConfig []byte // the config.json that came with the code that serves
	history        *history
	following

	// What does.
	instances          []*instance // the one that serves, a candidate's, and those that the registry is retiring
	move               *move       // its part in a step under way
	candidate          *candidate
	startingCandidates int       // be they still wanted or not
	droppedAt          time.Time // when the host last dropped a candidate by itself
	promoted           promotion
	lateSample         bool      // its sample began after the calls did, or after a candidate
	sampledSince       time.Time // zero unless its calls are
	demanded           bool      // it has been called, so it is no longer lazy

	// How it fares.
	crashes                  int // without a healthy minute between
	allCrashes               int64
	retryAt                  time.Time
	probationUntil, provenAt time.Time
	pastError                error // what went wrong on the way to the present version
	lastCrash                error
	earlier                  *evidence.Ledger // that of the last process
	checkpoint               checkpoint

	// As of the last pass.
	decision   plan.Decision
	target     *release
	label      label
	secondTry  time.Time // when a restored version will have shown that it works
	hasSettled bool
}

// A basis is the part of an entry that releases are made from. Work on the disk takes a copy.
type basis struct {
	record   record.Record
	claim    *source.Claim // nil if no source wants the plugin
	lastGood *release      // it serves, or last served
}

func (r *Reconciler) copyBasisLocked(e *entry) *basis {
	return &basis{record: r.store.Records.Snapshot(e.record), claim: e.claim, lastGood: e.lastGood}
}

func (b *basis) present() bool   { return b.claim != nil }
func (b *basis) inProcess() bool { return b.claim != nil && b.claim.Code != nil }

// currentDigest is that of the version that last served, or "".
func (b *basis) currentDigest() string {
	if b.record.Current == nil {
		return ""
	}
	return b.record.Current.Digest
}

// dir returns the author's folder.
func (b *basis) dir() string {
	if b.claim != nil {
		return b.claim.Dir
	}
	return b.record.Dir
}

func (r *Reconciler) addEntryLocked(saved record.Record) *entry {
	saved.Pending = ""
	e := &entry{name: saved.Name, registry: r.registry, basis: basis{record: saved}, savedRevision: saved.Revision}
	if saved.Current != nil {
		e.deployedConfig, e.lateSample = saved.Current.Config, true
	}
	r.entries[e.name] = e
	return e
}

// forgetLocked frees what is kept for a name that is gone. Its record is read from
// the disk again if the name comes back.
func (r *Reconciler) forgetLocked(e *entry) {
	r.registry.Forget(e.name)
	if e.savedRevision == e.record.Revision && !e.record.Disabled {
		delete(r.entries, e.name)
		r.store.Records.Forget(e.name)
	}
}

// running returns the instance that calls go to, or nil. The registry says which that is.
func (e *entry) running() *instance {
	if len(e.instances) == 0 {
		return nil
	}
	serving := e.registry.Serving(e.name)
	for _, i := range e.instances {
		if i.version == serving && i.stopReason == "" {
			return i
		}
	}
	return nil
}

// leaving yields the instances that take no new calls.
func (e *entry) leaving(yield func(*instance) bool) {
	running := e.running()
	for _, i := range e.instances {
		if i != running && (!i.isCandidate || i.retiring) && !yield(i) {
			return
		}
	}
}

func (e *entry) alive() bool {
	return e.move != nil || e.startingCandidates > 0 || len(e.instances) > 0
}
func (e *entry) listed() bool { return e.present() || e.alive() }

// stopping reports whether a process must end before another may start.
func (e *entry) stopping() bool {
	return slices.ContainsFunc(e.instances, func(i *instance) bool { return i.stopReason != "" })
}

// unsettled is false while what has failed is tried again in the background.
func (e *entry) unsettled() bool {
	return e.move != nil && (!e.move.step.retry || e.move.switching) || e.decision.Due || e.stopping() || e.stale || e.reading > 0
}

// inForce returns the release that runs, or else the one most likely to, or nil.
func (e *entry) inForce() *release {
	if rel := cmp.Or(e.running().releaseOrNil(), e.target, e.desired); rel != nil || e.lastGood == nil || e.rejects(e.lastGood) {
		return rel
	}
	return e.lastGood
}

// manifest describes the plugin as well as is known. It may be nil.
func (e *entry) manifest() *manifest.Manifest {
	if rel := e.inForce(); rel != nil {
		return rel.manifest
	}
	return e.described
}

// disabledByLocked says who has disabled a plugin, or returns "".
func (r *Reconciler) disabledByLocked(e *entry) string {
	switch {
	case e.inProcess(), e.name == r.subject:
		return ""
	case slices.Contains(r.settings.Disabled, e.name):
		return "plugins.disabled in the settings"
	case e.described != nil && !e.described.Enabled:
		return `"enabled": false in its manifest`
	case e.disabled():
		return "the disable command"
	}
	return ""
}

func (r *Reconciler) enabledLocked(e *entry) bool { return e.present() && r.disabledByLocked(e) == "" }

// mayRunLocked reports whether a new process of the plugin may be asked for.
func (r *Reconciler) mayRunLocked(e *entry) bool { return !r.closing && r.enabledLocked(e) }

// refusal says why the desired release is not what runs, or returns nil.
func (e *entry) refusal() error {
	switch {
	case e.desiredErr != nil:
		return e.desiredErr
	case e.desired != nil && e.desired.failure != nil:
		return e.desired.failure
	case e.decision.Blocked != nil:
		return e.decision.Blocked
	}
	return cmp.Or(e.decision.Refused, e.candidate.refusal())
}

// problem is all that is wrong with the plugin, or nil.
func (e *entry) problem() error {
	problems := append(make([]error, 0, 6), e.refusal(), e.pastError)
	if i := e.running(); i != nil {
		problems = append(problems, i.partsErr)
	}
	if e.lastGood != nil && e.lastGood != e.desired && e.lastGood.failure != nil {
		problems = append(problems, errors.New("the last good version failed too: "+e.lastGood.failure.Error()))
	}
	if blocked := e.decision.Blocked; blocked != nil && (e.desiredErr != nil || !e.desired.usable()) {
		problems = append(problems, blocked)
	}
	if e.claim != nil && e.claim.Changing != "" {
		problems = append(problems, errors.New(e.claim.Changing+
			` keeps changing, so the folder is not loaded: write such files to data_dir, or list them under "ignore" in the manifest`))
	}
	return errors.Join(problems...)
}

// clearFailure lets what has failed be tried again.
func (e *entry) clearFailure() {
	for _, rel := range [...]*release{e.desired, e.lastGood} {
		if rel != nil && rel.failure != nil {
			rel.failure, e.crashes, e.retryAt = nil, 0, time.Time{}
		}
	}
}
