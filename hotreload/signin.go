package hotreload

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/oauth"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

const signInLost = "its sign-in has ended"

// signInNeeded returns the failure of a release that would start after a sign-in, or nil.
func (e *entry) signInNeeded() *oauth.Needed {
	for _, rel := range [...]*release{e.desired, e.lastGood} {
		if rel == nil {
			continue
		}
		if needed, ok := errors.AsType[*oauth.Needed](rel.failure); ok {
			return needed
		}
	}
	return nil
}

// Login signs in to a server of a plugin, and waits until what needed that has had its try at starting.
func (r *Reconciler) Login(ctx context.Context, name string, login oauth.Login) error {
	r.sources.Refresh(name)
	servers, err := r.serversOf(ctx, name)
	if err != nil {
		return err
	}
	if err := r.loader.SignIns.Login(ctx, name, servers, login, &r.observer.Secrets); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.unlock()
	r.observer.Queue(r.observer.Logger().Info().Str("plugin", name), "signed in")
	if e := r.entries[name]; e != nil {
		return r.trySignInLocked(ctx, e, e.clearFailure)
	}
	return nil
}

// shareSignIns has each plugin that waits for a sign-in start when another host of the fleet gets one.
func (r *Reconciler) shareSignIns(values fleet.Values) {
	r.store.SignIns.Share(values, func(concerns func(plugin string) bool) {
		go func() {
			r.mu.Lock()
			defer r.unlock()
			for name, e := range r.entries {
				if concerns(name) && (e.move != nil || e.running() != nil || e.signInNeeded() != nil) {
					_ = r.trySignInLocked(r.life, e, e.forgetSignInNeeded) // it fails only in a shutdown
					return
				}
			}
		}()
	})
}

// forgetSignInNeeded leaves any other failure as it is.
func (e *entry) forgetSignInNeeded() {
	for _, rel := range [...]*release{e.desired, e.lastGood} {
		if rel != nil && oauth.IsNeeded(rel.failure) {
			rel.failure = nil
		}
	}
}

// trySignInLocked lets what has failed try again, and waits for that.
func (r *Reconciler) trySignInLocked(ctx context.Context, e *entry, forgetFailure func()) error {
	// A try that is under way may have begun without the token.
	triesAreOver := func() bool { return e.move == nil && !e.unsettled() && !e.running().retriesParts() }
	if err := r.awaitLocked(ctx, triesAreOver); err != nil {
		return err
	}
	forgetFailure()
	if i := e.running(); i != nil && i.partsRetryable {
		i.partsRetry.at = time.Now()
	}
	return r.awaitLocked(ctx, triesAreOver)
}

// retriesParts reports whether i, which may be nil, is starting its missing servers.
func (i *instance) retriesParts() bool {
	return !i.partsRetryAt().IsZero() && !i.partsRetryable
}

// serversOf returns the remote servers of the release that should run, and of the one that last did.
func (r *Reconciler) serversOf(ctx context.Context, name string) (servers []oauth.Server, _ error) {
	r.mu.Lock()
	defer r.unlock()
	// A start that is under way shows which server asks for a sign-in.
	if err := r.awaitLocked(ctx, func() bool { e := r.entries[name]; return e == nil || !e.unsettled() }); err != nil {
		return nil, err
	}
	e, err := r.findLocked(name)
	if err != nil {
		return nil, err
	}
	if e.desired == nil && e.lastGood == nil {
		return nil, r.errorf(wire.Conflict, name, "plugin %q cannot be loaded: %v", name, e.desiredErr)
	}
	for _, rel := range [...]*release{e.desired, e.lastGood} {
		if rel == nil {
			continue
		}
		if expanded, err := rel.manifest.Expand(rel.config, os.LookupEnv, ""); err == nil { // it has passed this before
			servers = append(servers, oauth.ServersOf(rel.manifest, expanded)...)
		}
	}
	return servers, nil
}

// Logout deletes the sign-ins of a plugin, which may have been removed, and waits until that has taken effect.
func (r *Reconciler) Logout(ctx context.Context, name string) error {
	found, err := r.loader.SignIns.Logout(ctx, name)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.unlock()
	if found {
		r.observer.Queue(r.observer.Logger().Info().Str("plugin", name), "signed out")
	}
	e, err := r.findLocked(name)
	switch {
	case err == nil:
		return r.awaitSettledLocked(ctx, e)
	case found:
		return nil
	}
	return err
}

// FindServers returns the remote servers of the plugin that a folder in dirs holds. It needs no host.
func FindServers(dirs []string, name string) ([]oauth.Server, error) {
	candidates := findParticipants(dirs)
	c, ok := candidates[name]
	if !ok {
		return nil, notFound(name, namesOf(candidates, func(participant) bool { return true }))
	}
	folder := loader.ReadFolder(c.dir, nil)
	if folder.Err != nil {
		return nil, folder.Err
	}
	m := folder.Manifest
	config, err := m.ParseConfig(filepath.Join(c.dir, manifest.ConfigFileName), folder.Config, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	expanded, err := m.Expand(config, os.LookupEnv, "")
	if err != nil {
		return nil, err
	}
	return oauth.ServersOf(m, expanded), nil
}
