package hotreload

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/plan"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/sdk/plugin"
)

// A release is code with a checked config: something that can be started.
type release struct {
	plan.Release
	releaseSpec
	config       *manifest.Config
	sandboxRules string // that it was checked against

	// These are guarded by Reconciler.mu.
	claim   *source.Claim // from which its files can be stored; nil if only the store has them
	failure error         // why it is not to run
	slow    bool          // its packages are yet to be installed
	retry   retry
}

type releaseSpec struct {
	manifest   *manifest.Manifest
	configText []byte         // config.json as written
	digest     string         // of its files, or
	code       *plugin.Plugin // a plugin registered in code
}

func specOf(claim *source.Claim) releaseSpec {
	return releaseSpec{manifest: claim.Manifest, configText: claim.Config, digest: claim.Digest, code: claim.Code}
}

func (spec releaseSpec) withConfig(text []byte) releaseSpec {
	spec.configText = text
	return spec
}

// notPermitted is the sandbox's refusal, which blocks a plugin and does not fail it.
type notPermitted struct{ error }

// newRelease checks a spec against the sandbox, and its config against its schema. It reads the disk.
func (r *Reconciler) newRelease(spec releaseSpec, claim *source.Claim, sandbox loader.Sandbox) (_ *release, err error) {
	m, rel := spec.manifest, &release{releaseSpec: spec}
	if spec.code == nil {
		if err := r.loader.Permit(sandbox, m, claim.Dir, spec.configText); err != nil {
			return nil, notPermitted{err}
		}
		if rel.sandboxRules = rulesOf(sandbox, m.Name); claim.Digest == spec.digest && claim.Manifest != nil {
			rel.claim = claim
		}
	}
	if rel.config, err = m.ParseConfig(filepath.Join(claim.Dir, manifest.ConfigFileName), spec.configText, os.LookupEnv); err != nil {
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

// recall makes a release of a stored version. It reads the disk.
func (r *Reconciler) recall(name string, version record.Version, claim *source.Claim, sandbox loader.Sandbox) (*release, error) {
	m, err := r.storedManifest(name, version.Digest, claim)
	if err != nil {
		return nil, err
	}
	return r.newRelease(releaseSpec{manifest: m, configText: version.Config, digest: version.Digest}, claim, sandbox)
}

func (r *Reconciler) storedManifest(name, digest string, claim *source.Claim) (*manifest.Manifest, error) {
	if claim.Digest == digest && claim.Manifest != nil {
		return claim.Manifest, nil
	}
	return r.loader.Manifest(name, digest, claim.Dir)
}

// shutdownRank lets hooks see, and guards check, the calls that others make as
// they unload. An auditor or guard without dependencies makes no such call, so it goes last.
func shutdownRank(m *manifest.Manifest) int {
	audits := slices.ContainsFunc(m.Events, func(event manifest.Event) bool { return event.Name == hostevent.OnToolDone })
	switch {
	case len(m.Needs) == 0 && (audits || m.HasGuard()):
		return 3
	case m.HasGuard():
		return 2
	}
	return min(len(m.Events), 1)
}

// rulesOf returns all that the sandbox says about one plugin, in a form that can be compared.
func rulesOf(sandbox loader.Sandbox, name string) string {
	grant := sandbox.Grants[name]
	return fmt.Sprintf("%t %t %t %q %q %q", sandbox.Require, sandbox.AllowUnenforced, grant.Network, grant.Read, grant.Write, grant.Env)
}

func (rel *release) sameCode(other *release) bool {
	return other != nil && rel.digest == other.digest && rel.code == other.code
}

func (rel *release) same(other *release) bool {
	return rel.sameCode(other) && rel.sandboxRules == other.sandboxRules &&
		bytes.Equal(rel.config.JSON, other.config.JSON) && bytes.Equal(rel.config.Redacted, other.config.Redacted)
}

// checkedAgainst is false for a nil release. Registered code has no sandbox.
func (rel *release) checkedAgainst(rules string) bool {
	return rel != nil && (rel.code != nil || rel.sandboxRules == rules)
}

func (rel *release) usable() bool { return rel != nil && rel.failure == nil }

// planned returns rel, which may be nil, as the planner knows it.
func (rel *release) planned() *plan.Release {
	if rel == nil {
		return nil
	}
	return &rel.Release
}

func sum(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }
