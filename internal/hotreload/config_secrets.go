package hotreload

import (
	"slices"

	"github.com/plughost/plughost/internal/manifest"
)

// learnSecretsLocked notes what any known version of a plugin holds secret:
// those that run or may, the folder's, and those on the stack.
func (r *Reconciler) learnSecretsLocked(e *entry) {
	if !e.present() {
		return
	}
	var versions []manifest.Configured
	if e.claim != nil {
		versions = append(versions, manifest.Configured{Manifest: e.described, Source: e.claim.Config})
	}
	for _, rel := range slices.Compact([]*release{e.running.itsRelease(), e.lastGood, e.offer}) {
		if rel != nil {
			versions = append(versions, manifest.Configured{Manifest: rel.manifest, Source: rel.source})
		}
	}
	stored := map[string]*manifest.Manifest{}
	for _, version := range versionsOf(&e.record) {
		m, known := e.edits.stored[version.Digest]
		if e.lastGood != nil && e.lastGood.digest == version.Digest {
			m = e.lastGood.manifest
		} else if !known {
			m, _ = r.loader.Stored(version.Digest, e.dir()) // a rollback to it reports the error
		}
		stored[version.Digest] = m
		versions = append(versions, manifest.Configured{Manifest: m, Source: version.Config})
	}
	secrecy := manifest.SecrecyOf(versions, e.record.Concealed)
	e.edits.stored, e.edits.secrecy = stored, secrecy
	r.observer.Secrets.Add(e.name, secrecy.Values)
	if !slices.Equal(secrecy.Inherited, e.record.Concealed) {
		e.record.Concealed = secrecy.Inherited
		r.saveLater(e)
	}
}
