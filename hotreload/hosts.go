package hotreload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

const (
	heartbeat = 3 * time.Second
	// reportGap is the least time between two reports, and reportRetry the wait after one that has failed.
	reportGap, reportRetry = 25 * time.Millisecond, 500 * time.Millisecond
)

// membership is this host's standing in its fleet.
type membership struct {
	since   time.Time
	leaving atomic.Bool
	// joined says that it has once served all that the fleet does. Until then it is not ready.
	joined atomic.Bool
	// forgiven names the plugins that it need not serve for that, as no other host does.
	forgiven atomic.Pointer[[]string]
}

// InFleet reports whether other hosts may share what is deployed.
func (r *Reconciler) InFleet() bool { return r.replica != nil && r.replica.Store.Address() != "" }

// FleetErr says why the fleet's changes do not reach this host, or returns nil.
func (r *Reconciler) FleetErr() error {
	if r.replica == nil || r.replica.Err() == nil {
		return nil
	}
	return r.errorf(wire.Unavailable, "", "%v", r.replica.Err())
}

// Leave turns the host unready, and tells the fleet not to wait for it. It serves on.
func (r *Reconciler) Leave() {
	r.member.leaving.Store(true)
	wakeup.Signal(r.reportDue)
}

// checkJoined returns an error until the host has once served what the fleet does.
func (r *Reconciler) checkJoined(all views) error {
	if r.member.joined.Load() {
		return nil
	}
	if errors.Is(r.replica.Err(), fleet.ErrRefused) { // unlike an outage, that would leave it behind for good, and unseen
		return r.FleetErr()
	}
	forgiven := *cmp.Or(r.member.forgiven.Load(), new([]string))
	if behind := namesOf(all, func(v *view) bool { return v.lag != "" && !slices.Contains(forgiven, v.name) }); behind != nil {
		return r.errorf(wire.Unavailable, behind[0], "it does not serve %q as the fleet does: %s", behind[0], all[behind[0]].lag)
	}
	r.member.joined.Store(true)
	return nil
}

// forgive lets a host be ready without the plugins that fail on all the others too. If the
// database cannot say which those are, it may be ready without those that have served here.
func (r *Reconciler) forgive() {
	all, _ := r.published.load()
	if namesOf(all, func(v *view) bool { return v.lag != "" && !v.changing }) == nil {
		r.member.forgiven.Store(nil) // which spares each starting host reading all reports, again and again
		return
	}
	hosts, err := r.replica.Store.Hosts(r.life)
	all, _ = r.published.load()
	r.member.forgiven.Store(new(namesOf(all, func(v *view) bool {
		if v.changing || err != nil {
			return !v.changing && v.lastGood != nil
		}
		return !worksElsewhere(hosts, v.name)
	})))
}

// worksElsewhere reports whether another host has a plugin as the fleet wants it, or may be about to.
func worksElsewhere(hosts []inspect.Host, name string) bool {
	return slices.ContainsFunc(hosts, func(h inspect.Host) bool {
		p, ok := pluginOn(h, name)
		return ok && !h.Self && !h.Silent && p.Deployed && (!p.Lagging || p.Changing)
	})
}

// report keeps the fleet told of what this host serves.
func (r *Reconciler) report() {
	for {
		if _, started := r.published.load(); started && !r.member.joined.Load() {
			r.forgive()
		}
		wait := heartbeat
		// One that cannot read the fleet's changes falls silent, or each command would wait for it.
		if self := r.self(); r.replica.Err() != nil && !self.Lagging || r.replica.Store.Report(r.life, self) != nil {
			wait = reportRetry
		}
		for _, due := range []struct {
			early <-chan struct{}
			after time.Duration
		}{{nil, reportGap}, {r.reportDue, wait}} {
			select {
			case <-due.early:
			case <-time.After(due.after):
			case <-r.quit:
				return
			}
		}
	}
}

// self describes this host, but for what the store adds.
func (r *Reconciler) self() inspect.Host {
	all, revision, closing := r.published.standing()
	h := inspect.Host{
		Self: true, Started: r.member.since, Revision: revision, Stopping: closing || r.member.leaving.Load(), Plugins: []inspect.HostPlugin{},
		Rollouts: maps.Clone(r.published.rolloutSettings()),
	}
	h.Ready = !h.Stopping && r.Ready() == nil && r.registry.CheckRequired() == nil
	if r.replica != nil && errors.As(r.replica.Err(), new(replica.Foreign)) {
		h.Revision, h.Lagging, h.Reason = 0, true, r.FleetErr().Error()
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		v := all[name]
		p := inspect.HostPlugin{
			Name: name, State: v.state, Deployed: v.isDeployed(), Pinned: v.pinned, Lagging: v.lag != "", Changing: v.changing, SetAside: v.setAside,
			Progress: r.observer.Redact(v.progress), Error: r.observer.Redact(cmp.Or(v.lag, v.problem)),
		}
		if p.Candidate = v.candidateVersion; v.changing {
			p.Error = ""
		}
		if v.manifest != nil {
			p.Version = v.manifest.Version.String()
		}
		if v.inForce != nil {
			p.Digest = v.inForce.digest
		}
		h.Plugins = append(h.Plugins, p)
	}
	return h
}

// Standing returns what this host reports.
func (r *Reconciler) Standing() inspect.Host { return r.self() }

// Hosts returns what each host of the fleet serves. With an error it still has this one.
func (r *Reconciler) Hosts(ctx context.Context) ([]inspect.Host, error) {
	hosts, err := r.reports(ctx)
	if r.replica != nil {
		revision, _ := r.replica.Revision()
		markLagging(hosts, revision, r.FleetErr())
	}
	return hosts, err
}

// reports returns what the hosts say of themselves. In those only a host that follows another fleet is Lagging.
func (r *Reconciler) reports(ctx context.Context) ([]inspect.Host, error) {
	self := r.self()
	if self.Seen = time.Now(); r.replica == nil {
		return []inspect.Host{self}, nil
	}
	if !r.InFleet() {
		_ = r.replica.Store.Report(ctx, self) // it only gives the name
	}
	hosts, err := r.replica.Store.Hosts(ctx)
	if at := slices.IndexFunc(hosts, func(h inspect.Host) bool { return h.Self }); at >= 0 {
		self.ID, self.Name = hosts[at].ID, hosts[at].Name
		hosts[at] = self
	} else {
		hosts = append(hosts, self)
	}
	if err != nil {
		return hosts, r.errorf(wire.Unavailable, "", "%v", err)
	}
	return hosts, nil
}

// markLagging says which hosts are behind. A plugin that serves nowhere has failed, and puts none behind.
func markLagging(hosts []inspect.Host, revision int64, cutOff error) {
	served := map[string]bool{}
	for _, h := range hosts {
		for _, p := range h.Plugins {
			served[p.Name] = served[p.Name] || !h.Silent && p.Deployed && !p.Lagging
		}
	}
	for i := range hosts {
		h := &hosts[i]
		var behind []string
		for _, p := range h.Plugins {
			if p.Lagging && (served[p.Name] || p.State == inspect.Active || p.State == inspect.Degraded) {
				behind = append(behind, p.Name)
			}
		}
		switch {
		case h.Lagging:
		case h.Self && cutOff != nil:
			h.Reason = "it is cut off from the fleet: " + cutOff.Error()
		case h.Revision < revision:
			h.Reason = fmt.Sprintf("it has not taken in the fleet's changes after number %d, and the last is %d", h.Revision, revision)
		case behind != nil && !h.Stopping:
			h.Reason = "it does not serve the fleet's " + strings.Join(behind, ", ")
		}
		h.Lagging = h.Reason != ""
	}
}

func pluginOn(h inspect.Host, name string) (inspect.HostPlugin, bool) {
	at, ok := slices.BinarySearchFunc(h.Plugins, name, func(p inspect.HostPlugin, name string) int { return cmp.Compare(p.Name, name) })
	if !ok {
		return inspect.HostPlugin{}, false
	}
	return h.Plugins[at], true
}
