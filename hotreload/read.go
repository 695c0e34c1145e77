package hotreload

import (
	"bytes"
	"time"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/hotreload/internal/scanner"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// built is what a read has made of a basis. Its releases are patterns: an entry
// takes a copy, which has never failed.
type built struct {
	sandboxRules string // that it was all checked against

	latest    *release // the claim's, or else
	latestErr error
	// candidate is that of a deployed plugin. A folder's is latest.
	candidate    *release
	candidateErr error
	written      bool  // the plugin has written beside its code; looked for only if it may have a rollout
	recallErr    error // why the record's current version is no release

	// While a plugin is pinned, edited is the restored code with editedText, its config after an edit.
	edited       *release
	editedErr    error
	editedDigest string
	editedText   []byte

	stored map[string]storedManifest // of the record's versions, by digest; replaced, never changed
}

type storedManifest struct {
	manifest *manifest.Manifest
	err      error
}

// A read brings one entry up to date with its source, or with the sandbox.
type read struct {
	*basis
	built
	entry    *entry // nil for a new name
	recalled *release
	damage   error // of its record
}

// askForRead may be called under any lock.
func (r *Reconciler) askForRead() {
	r.announced.Add(1)
	wakeup.Signal(r.readDue)
}

// rereadLocked has an entry's releases made again. It takes no step until then.
func (r *Reconciler) rereadLocked(e *entry) {
	if !r.reread[e.name] && r.life.Err() == nil {
		r.reread[e.name] = true
		e.reading++
	}
	r.askForRead()
}

// readSources takes in the claims that have changed, all at one instant, and makes a
// pass. It does its work on the disk without the lock, on copies.
func (r *Reconciler) readSources() {
	announced, revision, known := r.announced.Load(), int64(0), true
	if r.replica != nil {
		revision, known = r.replica.Revision()
	}
	var claims map[string]*source.Claim
	if known { // or else a folder could run that the fleet shadows, or without the fleet's guards
		claims = r.sources.Changes()
	}
	r.mu.Lock()
	defer r.unlock()
	reads, sandbox, rollouts := r.beginReadsLocked(claims), r.settings.Sandbox, r.settings.Rollouts
	r.unlocked(func() {
		for name, rd := range reads {
			if rd.entry == nil {
				rd.record, rd.damage = r.store.Records.Get(name)
			}
			r.makeReleases(rd, sandbox)
			if _, chosen := rollouts[name]; chosen || rd.rollout() != nil {
				rd.written = len(r.store.Copies.Written(name)) > 0
			}
		}
	})
	for name, rd := range reads {
		_, claimed := claims[name]
		r.finishReadLocked(rd, claimed)
	}
	r.read, r.fleetRevision, r.knowsFleet = announced, revision, known
	r.passLocked()
	r.registry.SetUnjoined(!known)
}

func (r *Reconciler) beginReadsLocked(claims map[string]*source.Claim) map[string]*read {
	reads := make(map[string]*read, len(claims))
	for name := range r.reread {
		e := r.entries[name]
		reads[name] = &read{entry: e, basis: r.copyBasisLocked(e), built: built{stored: e.built.stored}}
	}
	clear(r.reread)
	for name, claim := range claims {
		switch e := r.entries[name]; {
		case e == nil:
			reads[name] = &read{basis: &basis{}}
		case reads[name] == nil:
			reads[name] = &read{entry: e, basis: r.copyBasisLocked(e), built: built{stored: e.built.stored}}
			e.reading++
		}
		reads[name].claim = claim
	}
	return reads
}

func (r *Reconciler) makeReleases(rd *read, sandbox loader.Sandbox) {
	rd.sandboxRules = rulesOf(sandbox, rd.record.Name)
	if rd.claim == nil {
		return
	}
	if rd.latestErr = rd.claim.Err; rd.latestErr == nil {
		rd.latest, rd.latestErr = r.newRelease(specOf(rd.claim), rd.claim, sandbox)
	}
	if rd.latest != nil && rd.latest.claim != nil && r.loader.NeedsInstall(r.life, sandbox, rd.claim.Folder, rd.currentDigest()) {
		rd.latest.slow, rd.latest.Lazy = true, false // no first call is to wait for an installer
	}
	if c := rd.claim.Candidate; c != nil {
		if rd.candidateErr = c.Err; c.Err == nil {
			rd.candidate, rd.candidateErr = r.newRelease(specOf(c), c, sandbox)
		}
	}
	known := rd.stored
	rd.stored = map[string]storedManifest{}
	for _, version := range rd.versions() {
		if rd.stored[version.Digest] = known[version.Digest]; known[version.Digest].manifest == nil {
			m, err := r.storedManifest(rd.record.Name, version.Digest, rd.claim)
			rd.stored[version.Digest] = storedManifest{m, err}
		}
	}
	if rd.record.Current != nil && !rd.inProcess() && !rd.lastGood.checkedAgainst(rd.sandboxRules) {
		rd.recalled, rd.recallErr = r.recall(rd.record.Name, *rd.record.Current, rd.claim, sandbox)
		rd.lastGood = rd.recalled
	}
	if rd.pinned() && rd.lastGood != nil {
		rd.editedDigest, rd.editedText = rd.lastGood.digest, rd.pinnedConfig()
		rd.edited, rd.editedErr = r.newRelease(rd.lastGood.withConfig(rd.editedText), rd.claim, sandbox)
		if rd.editedErr != nil && rd.latestErr == nil && rd.rollout() != nil { // a setting may be for the candidate alone
			own := record.Version{Digest: rd.lastGood.digest, Config: rd.lastGood.configText}
			rd.edited, rd.editedErr = r.recall(rd.record.Name, r.keepEdits(rd.record.Name, own, own.Config, rd.editedText, rd.claim, sandbox), rd.claim, sandbox)
		}
	}
}

// finishReadLocked gives an entry what was built. Claimed says that its claim is new.
func (r *Reconciler) finishReadLocked(rd *read, claimed bool) {
	e := rd.entry
	if e == nil {
		e = r.addEntryLocked(rd.record)
	} else {
		e.reading--
	}
	if rd.damage != nil {
		r.journalLocked(observe.Transition{Plugin: e.name, State: inspect.Failed, Reason: rd.damage.Error()})
	}
	if claimed {
		r.takeClaimLocked(e, rd.claim)
	}
	for digest, stored := range e.built.stored { // a step may have added one meanwhile
		if stored.manifest != nil && rd.stored != nil {
			rd.stored[digest] = stored
		}
	}
	if e.built = rd.built; !e.lastGood.checkedAgainst(rd.sandboxRules) {
		e.lastGood = nil
		switch was, is := rd.record.Current, e.record.Current; {
		case is == nil || !e.present() || e.inProcess():
		case was != nil && was.Digest == is.Digest && bytes.Equal(was.Config, is.Config) && (rd.recalled != nil || rd.recallErr != nil):
			e.lastGood = rd.recalled
		default: // a step has ended meanwhile
			r.rereadLocked(e)
		}
	}
	r.chooseLocked(e)
	r.beginReloadLocked(e)
}

// noteStored keeps the manifests of the record's versions, now that rel is one of them.
func (e *entry) noteStored(rel *release) {
	known := e.built.stored
	e.built.stored = map[string]storedManifest{}
	for _, version := range e.versions() {
		if e.built.stored[version.Digest] = known[version.Digest]; version.Digest == rel.digest {
			e.built.stored[version.Digest] = storedManifest{manifest: rel.manifest}
		}
	}
}

func (r *Reconciler) takeClaimLocked(e *entry, claim *source.Claim) {
	switch {
	case claim == nil:
		r.noteRemovalLocked(e)
		e.described = nil
		e.clearFailure()
	case claim.Code != nil && !e.inProcess() && e.running() == nil:
		e.lastGood = nil // a folder's version is no fallback for code
	case claim.Warning != "" && (e.claim == nil || e.claim.Warning != claim.Warning):
		r.observer.Queue(r.observer.Logger().Warn().Str("plugin", e.name), claim.Warning)
	}
	if claim != nil && claim.Code == nil && claim.Manifest != nil {
		e.described = claim.Manifest
	}
	if e.desired != nil && e.desired.failure == loader.ErrChanged {
		e.desired.failure = nil
	}
	r.takeOrderLocked(e, claim)
	e.claim, e.stale = claim, false
	if claim != nil {
		e.deployment.note(claim.Digest, time.Now())
	}
	r.observer.SetDebug(e.name, claim != nil && claim.Debug)
}

// readRecords makes an entry of each record, and returns what each folder last held.
func (r *Reconciler) readRecords() map[string]scanner.Identity {
	records, damaged := r.store.Records.List()
	for _, err := range damaged {
		r.journalLocked(observe.Transition{State: inspect.Failed, Reason: err.Error()})
	}
	known := map[string]scanner.Identity{}
	for _, saved := range records {
		if r.addEntryLocked(saved); saved.Current != nil {
			version, _ := depgraph.ParseVersion(saved.Current.Version) // it only ranks folders
			known[saved.Dir] = scanner.Identity{Name: saved.Name, Version: version}
		}
	}
	return known
}
