package replica

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/loader"
)

// fileRetry is the wait after a version could not be fetched or stored.
const fileRetry = 2 * time.Second

type claim struct {
	*source.Claim
	agreed *deployed.Record // when it was made
	whole  bool             // all its versions are stored
	holds  []func()         // which keeps them from being swept
}

func (c *claim) release() {
	for _, unhold := range c.holds {
		unhold()
	}
}

// claimAll brings the claims up to date with the agreed records and the proposals, all at one instant.
func (r *Replica) claimAll() {
	if r.dropOvertaken(); r.isClosed() {
		return
	}
	wanted := r.agreed.After(nil)
	for name, p := range r.proposals {
		wanted[name] = p.Changes[name]
	}
	changes := map[string]*source.Claim{}
	r.retryFiles = time.Time{}
	again := false // a first failure to fetch is most often an outage, and no reason to call this host stuck
	for name, record := range wanted {
		old := r.claims[name]
		if old != nil && old.Deployed == record && old.agreed == r.agreed[name] && old.whole {
			continue
		}
		next := r.claim(r.life, name, record)
		if r.claims[name], changes[name] = next, next.Claim; old != nil {
			old.release()
		}
		if !next.whole {
			r.retryFiles = time.Now().Add(fileRetry)
		}
		again = again || next.Err != nil && !next.Proposed && (old == nil || old.Err == nil) && r.Store.Address() != ""
	}
	for name, old := range r.claims {
		if wanted[name] == nil {
			old.release()
			delete(r.claims, name)
			changes[name] = nil
			r.warn(r.Loader.ClearAway(name), "clearing away an undeployed plugin")
		}
	}
	r.sweepFiles()

	r.mu.Lock()
	maps.Copy(r.changes, changes)
	if r.known = true; again {
		r.retryFiles = time.Now()
	} else {
		r.revision = r.state.Revision
	}
	r.mu.Unlock()
	r.Changed()
}

func (r *Replica) claim(ctx context.Context, name string, record *deployed.Record) *claim {
	agreed, current := r.agreed[name], record.Current
	c := &claim{Claim: &source.Claim{Deployed: record, Proposed: record != agreed}, agreed: agreed, whole: true}
	if agreed != nil {
		c.Rejected = slices.DeleteFunc(slices.Clone(agreed.Rejected), func(digest string) bool { return digest == current.Digest || digest == record.Newest().Digest })
	}
	for _, v := range slices.Concat(record.Versions(), agreed.Versions()) {
		c.holds = append(c.holds, r.Loader.Versions.Hold(v.Digest))
	}

	c.Folder = r.folder(ctx, name, current, r.Loader.LayOut)
	if c.whole = c.Err == nil; current.Guard && c.Manifest == nil {
		c.Guards = source.GuardAll(name)
	}
	if record.Candidate != nil {
		c.Candidate = &source.Claim{Folder: r.folder(ctx, name, record.Candidate.Version, r.Loader.ReadDeployed), Deployed: record, Proposed: c.Proposed}
		c.whole = c.whole && c.Candidate.Err == nil
	}
	// With these a host can roll back while the database is down, and give a lost database all that it had.
	for _, v := range agreed.Versions() {
		c.whole = c.whole && r.keep(ctx, name, v) == nil
	}
	return c
}

func (r *Replica) folder(ctx context.Context, name string, v deployed.Version, read func(name, digest string, config, resolved []byte) *loader.Folder) *loader.Folder {
	resolved, err := r.store(ctx, name, v)
	if err != nil {
		return &loader.Folder{Dir: r.Loader.DeployedDir(name), Config: v.Config, Err: fmt.Errorf("version %s cannot be fetched: %w", v.Version, err)}
	}
	return read(name, v.Digest, v.Config, resolved)
}

// store makes a version one of the host's stored ones, and returns the list of its packages.
func (r *Replica) store(ctx context.Context, name string, v deployed.Version) (resolved []byte, err error) {
	if _, missing := r.Loader.Versions.Files(v.Digest); missing != nil {
		archive, err := r.fetch(ctx, v.Upload)
		if err != nil {
			return nil, err
		}
		if _, err := r.Loader.Unpack(ctx, name, v.Digest, archive); err != nil {
			return nil, err
		}
	}
	if v.Resolved == "" {
		return nil, nil
	}
	return r.fetch(ctx, v.Resolved)
}

// keep is store for a version that the fleet has, whose archive stays on disk too.
func (r *Replica) keep(ctx context.Context, name string, v deployed.Version) error {
	if !r.hasFile(v.Upload) {
		if _, err := r.fetch(ctx, v.Upload); err != nil {
			return err
		}
	}
	_, err := r.store(ctx, name, v)
	return err
}
