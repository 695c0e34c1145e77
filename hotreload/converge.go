package hotreload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// While a command waits, the hosts' reports are read this often, and more slowly for each host.
const lookInterval, lookPerHost = 25 * time.Millisecond, 3 * time.Millisecond

// awaitHosts waits until no live host is at work on an agreement, and returns the stage that
// each has reached. If the database goes meanwhile, those that had not finished count as silent.
func (r *Reconciler) awaitHosts(ctx context.Context, a agreement, progress func(inspect.Progress)) ([]inspect.Progress, error) {
	names := slices.Sorted(maps.Keys(a.changes))
	type place struct{ host, plugin string }
	told := map[place]inspect.Progress{}
	var others []inspect.Host
	for heard := time.Now(); ; {
		hosts, err := r.reports(ctx)
		if err == nil {
			heard, others = time.Now(), slices.DeleteFunc(slices.Clone(hosts), func(h inspect.Host) bool { return h.Self })
		} else {
			for _, h := range others {
				h.Silent = h.Silent || time.Since(heard) > inspect.SilentAfter
				hosts = append(hosts, h)
			}
		}

		stages, done := []inspect.Progress{}, true
		for _, h := range hosts {
			if h.Stopping {
				continue
			}
			for _, name := range names {
				now := r.stageOn(h, name, a)
				if stages, done = append(stages, now), done && now.Stage != inspect.Following; progress != nil && told[place{h.ID, name}] != now {
					told[place{h.ID, name}] = now
					progress(now)
				}
			}
		}
		if done {
			return stages, nil
		}
		select {
		case <-time.After(lookInterval + time.Duration(len(hosts))*lookPerHost):
		case <-ctx.Done():
		}
		if r.life.Err() != nil {
			return nil, r.errorf(wire.Unavailable, "", "the fleet has taken the change, but this host has stopped; `plughost hosts` shows who has followed")
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

func (r *Reconciler) stageOn(h inspect.Host, name string, a agreement) inspect.Progress {
	wanted := a.changes[name]
	p, _ := pluginOn(h, name)
	now := inspect.Progress{Host: h.Name, Plugin: name, Stage: inspect.Serving}
	if wanted != nil {
		now.Version = wanted.Current.Version
	}
	revision, _ := r.replica.Revision()
	agreed := r.replica.Agreed()[name]
	behind := h.Revision < a.revision || p.Changing
	// A host may also show another version because it is proving that.
	differs := wanted != nil && (!p.Deployed || p.Digest != wanted.Digest())
	switch {
	case h.Silent && (behind || wanted != nil):
		now.Stage = inspect.Unheard
	case h.Lagging:
		now.Stage, now.Detail = inspect.Stuck, h.Reason
	case behind:
		now.Stage, now.Detail = inspect.Following, p.Progress
	case wanted == nil && !p.Deployed && p.Error != "" && (p.State == inspect.Active || p.State == inspect.Idle):
		now.Stage, now.Detail = inspect.Stuck, "the deployed version serves on there, as the folder that it shadowed does not load: "+p.Error
	case wanted == nil:
	case p.Lagging:
		now.Stage, now.Detail = inspect.Stuck, p.Error
	case differs && h.Revision > revision && r.replica.Err() == nil:
		now.Stage = inspect.Following // until this host knows why
	case differs && agreed.Digest() != wanted.Digest():
		now.Stage, now.Detail = inspect.Stuck, overtakenBy(agreed)
	case differs && h.Revision > revision:
		now.Stage, now.Detail = inspect.Stuck, "a later change has put another version in its place"
	case differs && !p.Deployed:
		now.Stage, now.Detail = inspect.Stuck, "a plugin of that name is registered in its code"
	case p.State == inspect.Disabled:
		now.Stage = inspect.SwitchedOff
	case p.SetAside != "":
		now.Detail = "what it had written is set aside: " + p.SetAside
	}
	return now
}

func overtakenBy(d *deployed.Record) string {
	if d == nil {
		return "a later change has undeployed it"
	}
	return fmt.Sprintf("a later change has put version %s in its place: %s", d.Current.Version, credited(d.Last))
}

// awaitFollowed is awaitHosts with an error, which begins with done, if a host is stuck.
func (r *Reconciler) awaitFollowed(ctx context.Context, a agreement, done string) error {
	stages, err := r.awaitHosts(ctx, a, nil)
	agreed := r.replica.Agreed()
	stages = slices.DeleteFunc(stages, func(p inspect.Progress) bool {
		return p.Stage != inspect.Stuck || agreed[p.Plugin].ID() != a.changes[p.Plugin].ID() // a later change answers for itself
	})
	if err != nil || len(stages) == 0 {
		return err
	}
	var hosts []string
	for _, p := range stages {
		hosts = append(hosts, p.Host)
	}
	return r.errorf(wire.Conflict, stages[0].Plugin, "%s, but %s could not follow: %s", done, strings.Join(slices.Compact(hosts), ", "), stages[0].Detail)
}

// named returns a progress function that is not nil, and that puts this host's name where there is none.
func (r *Reconciler) named(ctx context.Context, progress func(inspect.Progress)) func(inspect.Progress) {
	if progress == nil {
		return func(inspect.Progress) {}
	}
	hosts, _ := r.reports(ctx) // it has this one in any case
	self := hosts[slices.IndexFunc(hosts, func(h inspect.Host) bool { return h.Self })]
	return func(p inspect.Progress) {
		p.Host = cmp.Or(p.Host, self.Name)
		progress(p)
	}
}
