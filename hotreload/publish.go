package hotreload

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// A view is what has been published of one plugin. It is immutable, and of its
// releases only the fields that never change may be read.
type view struct {
	name, dir     string
	state         inspect.State
	reason        string
	problem       string
	lastCrash     string
	progress      string
	probationNote string
	setAside      string
	lag           string // why it is not as the fleet wants it, or ""
	whyOff        string // why no process of it may be asked for, or ""

	claim                               *source.Claim
	manifest, hooks                     *manifest.Manifest
	inForce, target, lastGood, incoming *release
	running                             *registry.Version
	history                             *history
	candidate                           *candidate // of which only the last decision may be read
	candidateVersion, noRollout         string
	rollout                             *record.Rollout
	secrets                             *configedit.Secrets

	pin                                    inspect.Pin
	pinned, required, hasSettled, changing bool
	retryAt, probationUntil                time.Time
	crashes                                int64
}

// views has the view of each listed plugin, by name. It is replaced, never changed.
type views map[string]*view

// published is what readers see in place of the entries.
type published struct {
	// mu is held only to exchange the fields, and to change the table and tell the
	// observer at that same instant: whoever learns of one sees the others too.
	mu       sync.RWMutex
	views    views
	started  bool
	closing  bool
	revision int64 // of the fleet's state
	rollouts map[string]inspect.Rollout
}

func (p *published) rolloutSettings() map[string]inspect.Rollout {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.rollouts
}

func (p *published) standing() (_ views, revision int64, closing bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.views, p.revision, p.closing
}

func (v *view) isDeployed() bool { return v.claim != nil && v.claim.Deployed != nil }

func (p *published) load() (_ views, started bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.views, p.started
}

func (p *published) find(name string) (views, *view, error) {
	all, _ := p.load()
	if all[name] == nil {
		return nil, nil, notFound(name, slices.Sorted(maps.Keys(all)))
	}
	return all, all[name], nil
}

// publishLocked makes known what has become of some entries, and puts placeholders in the table.
func (r *Reconciler) publishLocked(entries iter.Seq[*entry], placeholders ...registry.Placeholder) {
	p := &r.published
	next, copied := p.views, false
	for e := range entries {
		v, was := r.viewLocked(e), next[e.name]
		listed := e.listed()
		if listed == (was != nil) && (!listed || v == *was) {
			continue
		}
		if !copied {
			next, copied = make(views, len(p.views)+1), true
			maps.Copy(next, p.views)
		}
		if delete(next, e.name); listed {
			next[e.name] = new(v)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if copied || p.started != r.started || p.closing != r.closing || p.revision != r.fleetRevision {
		wakeup.Signal(r.reportDue)
	}
	p.views, p.started, p.closing, p.revision, p.rollouts = next, r.started, r.closing, r.fleetRevision, r.settings.Rollouts
	r.registry.SetPlaceholders(placeholders...)
	for _, t := range r.transitions {
		r.observer.Transition(t)
	}
	r.transitions = nil
}

func (r *Reconciler) viewLocked(e *entry) view {
	v := view{
		name: e.name, dir: e.dir(), state: e.label.state, reason: e.label.reason,
		problem: errorText(errors.Join(e.problem(), e.syntaxError())), lastCrash: errorText(e.lastCrash), probationNote: e.probationNote(),
		claim: e.claim, manifest: e.manifest(), hooks: r.hooksLocked(e),
		inForce: e.inForce(), target: e.target, lastGood: e.lastGood, incoming: e.incoming(), history: e.history, secrets: e.secrets,
		pin: e.pinStatus(), pinned: e.rolledBack(), required: slices.Contains(r.settings.Required, e.name), hasSettled: e.hasSettled,
		retryAt: e.nextTry(), probationUntil: e.probationUntil, crashes: e.allCrashes, setAside: e.setAside,
	}
	v.lag, v.changing = r.standingLocked(e)
	if !r.mayRunLocked(e) {
		_, v.whyOff = r.whyStoppedLocked(e)
	}
	if i := e.running(); i != nil {
		v.running = i.version
	}
	if c := e.candidate; e.isBeingPromoted() || e.hasCandidate() {
		v.candidate, v.candidateVersion, v.rollout = c, c.version, cmp.Or(c.state, e.rollout())
	}
	v.noRollout, v.progress = r.noRolloutForLocked(e, v.manifest), e.progress()
	return v
}

// progress says what a slow step, or the start of a candidate, is doing.
func (e *entry) progress() string {
	if e.move != nil {
		return e.move.progress
	} else if c := e.candidate; c != nil && c.move != nil {
		return c.move.progress
	}
	return ""
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
