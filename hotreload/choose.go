package hotreload

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// chooseLocked works out the desired release from what was last built, after a change
// of the claim or the record. If that does not suffice, it asks for another read.
func (r *Reconciler) chooseLocked(e *entry) {
	if rules := rulesOf(r.settings.Sandbox, e.name); e.built.sandboxRules != rules || e.lastGood != nil && !e.lastGood.checkedAgainst(rules) {
		r.rereadLocked(e)
	}
	var desired *release
	var err error
	switch {
	case !e.present():
	case !e.pinned():
		if desired, err = e.latest(); err == nil && r.beginRolloutLocked(e, desired) {
			desired = e.lastGood
		}
	case e.lastGood == nil && e.rollout() != nil:
		err = fmt.Errorf("the version that its candidate is to replace cannot be loaded: %w", e.built.recallErr)
	case e.lastGood == nil:
		err = fmt.Errorf("the version that it was rolled back to cannot be loaded (`plughost reload %s` loads the folder): %w", e.name, e.built.recallErr)
	default:
		desired, err = r.choosePinnedLocked(e)
	}
	e.desired, e.desiredErr = e.intern(desired), err
	if !e.present() || e.pinned() || e.claim.Digest != e.promoted.digest || e.currentDigest() == e.promoted.digest {
		e.promoted = promotion{}
	}
	r.chooseCandidateLocked(e)
	e.noteHistory()
	r.noteRejectionLocked(e)
	r.learnSecretsLocked(e)

	// An edit that makes the folder hold the restored code takes no step, but ends the pin too.
	if e.record.Pin != nil && e.present() && !e.inProcess() && !e.pinned() && e.desired != nil && e.desired.sameCode(e.lastGood) {
		e.record.Pin = nil
		r.saveLaterLocked(e)
	}
}

// latest returns the pattern of the release that the claim asks for.
func (e *entry) latest() (*release, error) {
	if err := cmp.Or(e.claim.RootGone, e.claim.Err, e.checkConfigLoss(), e.built.latestErr); err != nil {
		return nil, err
	}
	return e.built.latest, nil
}

// intern returns the known release that equals a pattern, or else a copy of that.
// So equal content is no change, and what has failed is not tried again.
func (e *entry) intern(pattern *release) *release {
	if pattern == nil {
		return nil
	}
	for _, known := range [...]*release{e.lastGood, e.desired, e.newest()} {
		if pattern.same(known) {
			known.claim = pattern.claim
			return known
		}
	}
	return new(*pattern)
}

// learnSecretsLocked notes what any known version of a plugin holds secret:
// those that run or may, the claim's, and those on the stack.
func (r *Reconciler) learnSecretsLocked(e *entry) {
	if !e.present() {
		return
	}
	var versions []configedit.Version
	if !e.inProcess() {
		versions = append(versions, configedit.Version{Manifest: e.described, Source: e.claim.Config})
	}
	for _, rel := range slices.Compact([]*release{e.running().releaseOrNil(), e.lastGood, e.desired, e.newest()}) {
		if rel != nil {
			versions = append(versions, configedit.Version{Manifest: rel.manifest, Source: rel.configText})
		}
	}
	for _, version := range e.versions() {
		versions = append(versions, configedit.Version{Manifest: e.built.stored[version.Digest].manifest, Source: version.Config})
	}
	concealed := e.record.Concealed
	if d := e.deployed(); d != nil {
		concealed = slices.Concat(concealed, d.Concealed)
	}
	e.secrets = new(configedit.SecretsOf(versions, concealed))
	r.observer.Secrets.Add(e.name, e.secrets.Values)
	if !slices.Equal(e.secrets.Inherited, e.record.Concealed) {
		e.record.Concealed = e.secrets.Inherited
		r.saveLaterLocked(e)
	}
}

var errConfigLost = errors.New("is empty or gone, which would leave a guard without its rules: restore it, or write {} in it for the defaults")

// checkConfigLoss refuses to let a guard lose its settings with the file that held them.
func (e *entry) checkConfigLoss() error {
	m, file := e.claim.Manifest, e.claim.Config
	if e.pinned() && e.lastGood != nil {
		if e.record.Pin.ConfigSum == sum(file) {
			return nil // the restored version has a config of its own
		}
		m = e.lastGood.manifest
	}
	if e.inProcess() || !m.HasGuard() || !m.Configurable() || !jsondoc.HasNoValue(file) {
		return nil
	}
	served := e.record.Current != nil && hasSettings(e.record.Current.Config)
	desired := e.desired.usable() && hasSettings(e.desired.configText) || errors.Is(e.desiredErr, errConfigLost)
	if !served && !desired {
		return nil
	}
	return fmt.Errorf("%s %w", filepath.Join(e.claim.Dir, manifest.ConfigFileName), errConfigLost)
}

func hasSettings(text []byte) bool {
	root, _ := jsondoc.Parse(text)
	return root != nil && len(root.Children) > 0
}
