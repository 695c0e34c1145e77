package hotreload

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/hotreload/internal/plan"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/sdk/plugin"
)

// A release is code with a checked config: something that can be started.
type release struct {
	plan.Release
	blueprint
	config *manifest.Config
	terms  string // the sandbox's rules for it

	// These are guarded by Reconciler.mu.
	failure error // why it is not to run
	retry   retry
}

// A blueprint is what a release is made from.
type blueprint struct {
	manifest *manifest.Manifest
	source   []byte         // config.json as written
	digest   string         // of a folder's files, or
	code     *plugin.Plugin // a plugin registered in code
	folder   *loader.Folder // where the files can be captured from; under Reconciler.mu
}

// notPermitted is the sandbox's refusal, which blocks a plugin and does not fail it.
type notPermitted struct{ error }

func (r *Reconciler) newReleaseLocked(b blueprint, dir string) (*release, error) {
	m, rel := b.manifest, &release{blueprint: b}
	if b.code == nil {
		if err := r.loader.Permit(r.settings.Sandbox, m, dir, b.source); err != nil {
			return nil, notPermitted{err}
		}
		rel.terms = termsOf(r.settings.Sandbox, m.Name)
	}
	var err error
	if rel.config, err = m.ParseConfig(filepath.Join(dir, manifest.ConfigFileName), b.source, os.LookupEnv); err != nil {
		return nil, err
	}
	expanded, err := m.Expand(rel.config, os.LookupEnv, "")
	if err != nil {
		return nil, err
	}
	r.observer.Secrets.Add(m.Name, expanded.Secrets)
	rel.Release = plan.Release{Node: m.Node(), Lazy: m.Lazy, Rank: shutdownRank(m)}
	return rel, nil
}

// recallLocked makes a release of a stored version.
func (r *Reconciler) recallLocked(e *entry, version store.Version) (*release, error) {
	b := blueprint{digest: version.Digest, source: version.Config}
	if e.claim != nil && e.claim.Digest == b.digest && e.claim.Manifest != nil {
		b.manifest, b.folder = e.claim.Manifest, e.claim.Folder
	} else {
		var err error
		if b.manifest, err = r.loader.Stored(b.digest, e.dir()); err != nil {
			return nil, err
		}
	}
	return r.newReleaseLocked(b, e.dir())
}

// withConfigLocked makes a release of the same code with another config.
func (r *Reconciler) withConfigLocked(e *entry, b blueprint, source []byte) (*release, error) {
	b.source = source
	return r.newReleaseLocked(b, e.dir())
}

// shutdownRank lets hooks see, and guards check, the calls that others make as
// they unload. A watcher without dependencies makes no such call, so it goes last.
func shutdownRank(m *manifest.Manifest) int {
	audits := slices.ContainsFunc(m.Events, func(event manifest.Event) bool { return event.Name == "on_tool_done" })
	switch {
	case len(m.Needs) == 0 && (audits || m.HasGuard()):
		return 3
	case m.HasGuard():
		return 2
	}
	return min(len(m.Events), 1)
}

func termsOf(sandbox loader.Sandbox, name string) string {
	grant := sandbox.Grants[name]
	return fmt.Sprintf("%t %t %t %q %q %q", sandbox.Require, sandbox.AllowUnenforced, grant.Network, grant.Read, grant.Write, grant.Env)
}

func (rel *release) sameCode(other *release) bool {
	return other != nil && rel.digest == other.digest && rel.code == other.code
}

func (rel *release) same(other *release) bool {
	return rel.sameCode(other) && rel.terms == other.terms &&
		bytes.Equal(rel.config.JSON, other.config.JSON) && bytes.Equal(rel.config.Redacted, other.config.Redacted)
}

func (rel *release) usable() bool { return rel != nil && rel.failure == nil }

// planned returns rel, which may be nil, as the planner knows it.
func (rel *release) planned() *plan.Release {
	if rel == nil {
		return nil
	}
	return &rel.Release
}

func sum(source []byte) string { return fmt.Sprintf("%x", sha256.Sum256(source)) }
