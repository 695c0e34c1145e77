package hotreload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/oauth"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// DeployOptions are described in package host.
type DeployOptions struct {
	Force, ReplaceConfig, Wait bool
	Progress                   func(inspect.Progress)
}

// Deploy proves uploads on this host, has the fleet take them, and waits for the other hosts.
func (r *Reconciler) Deploy(ctx context.Context, uploads []loader.Upload, options DeployOptions) (result inspect.Deployment, _ error) {
	if err := r.checkDeployable(uploads); err != nil {
		return result, err
	}
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return result, err
	}
	defer leave()
	versions, archives, rollouts := map[string]deployed.Version{}, map[string][]byte{}, map[string]*rolloutChoice{}
	for _, upload := range uploads {
		defer wakeup.Signal(r.sweepDue) // one that is refused leaves nothing behind
		defer r.store.Versions.Hold(upload.Digest)()
		m, err := r.loader.Unpack(ctx, upload.Name, upload.Digest, upload.Archive)
		if err != nil {
			return result, err
		}
		if rollouts[upload.Name], err = r.chooseRollout(ctx, upload.Name, m); err != nil {
			return result, err
		}
		versions[upload.Name] = versionOf(m, upload, uploads)
		archives[versions[upload.Name].Upload] = upload.Archive
	}

	change, progress := deployed.NewChange("it was deployed", CallerOf(ctx), options.Force), r.named(ctx, options.Progress)
	local, _ := r.published.load() // as it is before the proof
	var wanted deployed.Records
	a, err := r.agree(ctx, motion{
		edit: func(agreed deployed.Records) (deployed.Records, error) {
			changes := deployed.Records{}
			result.Plugins, wanted = nil, deployed.Records{}
			for _, name := range slices.Sorted(maps.Keys(versions)) {
				next, plugin, err := r.deployOne(name, agreed[name], versions[name], local[name], change, options.ReplaceConfig)
				if err != nil {
					return nil, err
				}
				next = rollouts[name].redeploy(agreed[name], next, &plugin)
				if result.Plugins, wanted[name] = append(result.Plugins, plugin), next; !plugin.Unchanged {
					changes[name] = next
				}
			}
			whyNot, err := r.holdBack(agreed, changes, rollouts)
			for i, plugin := range result.Plugins {
				if why := whyNot[plugin.Name]; why != "" {
					result.Plugins[i].Notes = append(plugin.Notes, "it gets no rollout: "+why)
				}
			}
			maps.Copy(wanted, changes)
			return changes, err
		},
		uploads: archives, progress: progress,
		excuses: func(e *entry) bool { return e.waitsForSignIn() || options.Force && e.lacksOnlyParts() },
		refusal: func(e *entry, cause error) error {
			return r.errorf(wire.Conflict, e.name, "version %s of %q was refused, and no other host was given it: %v", versions[e.name].Version, e.name, cause)
		},
	})
	if err != nil {
		return inspect.Deployment{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(a.changes)) {
		progress(inspect.Progress{Plugin: name, Version: versions[name].Version, Stage: inspect.Proved})
	}
	for i, plugin := range result.Plugins {
		if d := wanted[plugin.Name]; d.Candidate != nil {
			var promoted agreement
			if result.Plugins[i].Candidate, promoted, err = r.awaitRollout(ctx, plugin.Name, d, options.Wait, progress); err != nil {
				return inspect.Deployment{}, withRest(err, plugin.Name, versions)
			}
			delete(wanted, plugin.Name)
			maps.Copy(wanted, promoted.changes)
			a.revision = max(a.revision, promoted.revision)
		}
	}
	result.Hosts, err = r.awaitHosts(ctx, agreement{a.revision, wanted}, progress)
	for i, plugin := range result.Plugins {
		for _, p := range result.Hosts {
			if p.Plugin == plugin.Name && p.Stage == inspect.Serving && p.Detail != "" && !plugin.Unchanged {
				result.Plugins[i].Notes = append(result.Plugins[i].Notes, fmt.Sprintf("on %s %s; `plughost show %s` there says where it is kept", p.Host, p.Detail, p.Plugin))
			}
		}
	}
	return result, err
}

// waitsForSignIn excuses a version, since nobody can sign in for one that is not deployed.
func (e *entry) waitsForSignIn() bool {
	needed := new(*oauth.Needed)
	return e.desired != nil && errors.As(e.desired.failure, needed) || e.runsDesired() && errors.As(e.running().partsErr, needed)
}

func (r *Reconciler) checkDeployable(uploads []loader.Upload) error {
	if r.replica == nil {
		return wire.Errorf(wire.Conflict, "nothing can be deployed to this host: the program that embeds it has set no host.Options.Fleet")
	} else if len(uploads) == 0 {
		return wire.Errorf(wire.Invalid, "a deployment needs at least one plugin")
	}
	all, _ := r.published.load()
	seen := map[string]bool{}
	for _, upload := range uploads {
		switch v := all[upload.Name]; {
		case seen[upload.Name]:
			return wire.Errorf(wire.Invalid, "the deployment has two plugins named %q", upload.Name)
		case v != nil && v.claim != nil && v.claim.Code != nil:
			return wire.Errorf(wire.Conflict, "plugin %q is registered in code, which no deployment can replace", upload.Name)
		case len(upload.Config) > manifest.MaxFileSize:
			return wire.Errorf(wire.Invalid, "the config.json of %q has over %d bytes", upload.Name, manifest.MaxFileSize)
		}
		seen[upload.Name] = true
	}
	return nil
}

func versionOf(m *manifest.Manifest, upload loader.Upload, together []loader.Upload) deployed.Version {
	v := deployed.Version{
		Digest: upload.Digest, Version: m.Version.String(),
		Upload: replica.Sum(upload.Archive), Shipped: upload.Config, Needs: map[string]string{}, Guard: m.HasGuard(),
	}
	for _, need := range m.Needs {
		if !need.Optional {
			v.Needs[need.Name] = need.Range.String()
		}
	}
	for _, other := range together {
		if other.Name != upload.Name {
			v.With = append(v.With, other.Name)
		}
	}
	return v
}

// Undeploy takes a plugin off every host. One that has a folder of that name loads it.
func (r *Reconciler) Undeploy(ctx context.Context, name string) error {
	if r.replica == nil {
		return r.notDeployed(name, nil)
	}
	by := CallerOf(ctx)
	a, err := r.detach(ctx, func(ctx context.Context) (agreement, error) {
		return r.undeploy(ctx, name, "it was undeployed", by, func(*deployed.Record) bool { return true })
	})
	if err != nil {
		return err
	}
	return r.awaitFollowed(ctx, a, fmt.Sprintf("plugin %q is undeployed", name))
}

var errMoot = errors.New("the fleet has moved on")

func (r *Reconciler) undeploy(ctx context.Context, name, reason, by string, still func(*deployed.Record) bool) (agreement, error) {
	before, _ := r.Plugin(name) // a host that has just joined may not list it yet
	a, err := r.decree(ctx, func(agreed deployed.Records) (deployed.Records, error) {
		if agreed[name] == nil {
			return nil, r.notDeployed(name, agreed)
		} else if !still(agreed[name]) {
			return nil, errMoot
		} else if dependents := agreed.Dependents(name); dependents != nil && before.Shadowed == nil {
			return nil, r.errorf(wire.Conflict, name, "plugin %q is needed by %s: undeploy or disable that first", name, strings.Join(dependents, ", "))
		}
		return deployed.Records{name: nil}, nil
	})
	if err == nil {
		r.mu.Lock()
		defer r.unlock()
		r.journalLocked(observe.Transition{Plugin: name, Version: before.Version, State: inspect.Stopping, Reason: reason, By: by})
		r.passLocked()
	}
	return a, err
}

func (r *Reconciler) notDeployed(name string, agreed deployed.Records) error {
	switch _, v, _ := r.published.find(name); {
	case v == nil:
		return notFound(name, slices.Sorted(maps.Keys(agreed)))
	case v.claim != nil && v.claim.Proposed:
		return r.errorf(wire.Conflict, name, "the first deployment of %q is still being proven; end that command to call it off", name)
	}
	return r.errorf(wire.Conflict, name, "plugin %q is not deployed, but this host's own: remove its folder, or disable it", name)
}
