package registry

import (
	"context"
	"fmt"
	"slices"

	"github.com/plughost/plughost/internal/canary"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// A Candidate is a version that runs beside the one that serves. It ends
// with [Version.Retire], or a [Change] starts it and so promotes it.
type Candidate struct {
	Version *Version
	// Digest says which sessions its share takes. It is the same for each process of its code.
	Digest string
	// Share is the percentage of new tasks that go to it.
	Share int
	// Tally, if set, counts what comes of the runs of both versions.
	Tally *canary.Tally
}

// A pick is a candidate that a task goes to.
type pick struct {
	plugin, digest string
	drawn          bool // so it holds only while the candidate has a share
}

func (c *Candidate) pick(drawn bool) pick { return pick{c.Version.plugin.name, c.Digest, drawn} }

func (c *Candidate) isAmong(picks []pick) bool {
	return c.Share > 0 && slices.Contains(picks, c.pick(true)) || slices.Contains(picks, c.pick(false))
}

// LoadBeside loads a started version that is to be a candidate. After an error it has been ended.
func (v *Version) LoadBeside(ctx context.Context) error {
	if err := v.checkLoaded(v.load(ctx, nil, v.owner.State)); err != nil {
		v.dispose()
		return err
	}
	v.beside.Store(true)
	v.setGate(gateOpen)
	return nil
}

// SetCandidate makes a version that has been loaded beside its plugin's the one
// candidate of that name. Setting the same again costs little.
func (r *Registry) SetCandidate(c Candidate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := c.Version
	if was := v.plugin.candidate.Load(); was != nil && *was == c || !v.isBeside() {
		return
	}
	if old := r.Serving(v.plugin.name); old != nil && old.info.Version == v.info.Version {
		v.alias.Store(new(fmt.Sprintf("%s+%.8s", v.info.Version, c.Digest)))
	}
	r.putCandidateLocked(v.plugin, &c)
	r.swapLocked(nil)
}

// Retire ends a version that was loaded beside its plugin's, once the calls in it have ended.
func (v *Version) Retire() {
	r := v.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	v.leaveCandidatesLocked()
	r.swapLocked(nil)
	v.retireLocked(true)
}

// ToolMissingFrom returns a tool that callers have in v and not in next, or "".
func (v *Version) ToolMissingFrom(next *Version) string {
	for _, h := range v.handlers.Load().callables {
		if kept := next.handler(h.key); h.tool != nil && !h.isInternal() && (kept == nil || kept.isInternal()) {
			return h.tool.Name
		}
	}
	return ""
}

// Pause has calls wait until the candidate is retired, and they go to the process that follows it.
func (v *Version) Pause() { v.awaitRestart() }

// leaveCandidatesLocked takes effect with the next table.
func (v *Version) leaveCandidatesLocked() {
	if v.beside.Store(false); v.isCandidate() {
		v.registry.putCandidateLocked(v.plugin, nil)
	}
}

// isBeside is false for a nil version.
func (v *Version) isBeside() bool { return v != nil && v.beside.Load() }

func (v *Version) isCandidate() bool {
	c := v.plugin.candidate.Load()
	return c != nil && c.Version == v
}

func (r *Registry) putCandidateLocked(p *plugin, c *Candidate) {
	p.candidate.Store(c)
	r.candidates = slices.DeleteFunc(slices.Clone(r.candidates), func(other *Candidate) bool { return other.Version.plugin == p })
	if c != nil {
		r.candidates = append(r.candidates, c)
	}
}

// RecordedVersion tells a candidate from a version of the same number.
func (v *Version) RecordedVersion() string {
	if alias := v.alias.Load(); alias != nil {
		return *alias
	}
	return v.info.Version
}

// draw decides, once for the whole task, which candidates it goes to.
func (t *taskState) draw() {
	for _, c := range t.registry.table.Load().candidates {
		var percentile float64
		if percentile, t.cohort = canary.Place(t.caller.Session, c.Digest); percentile < float64(c.Share) {
			t.picks = append(t.picks, c.pick(true))
		}
	}
}

// picks returns those of the host's own task that is to go to v, whether it serves or is a candidate.
func (v *Version) picks() []pick {
	if c := v.plugin.candidate.Load(); c != nil && c.Version == v {
		return []pick{c.pick(false)}
	}
	return nil
}

// table returns where f's calls go.
func (f *callFrame) table() *table {
	t := f.task.registry.table.Load()
	if f.task.picks == nil {
		return t
	}
	return t.withPicks(f.task.picks)
}

// withPicks returns the table in which these candidates serve.
func (t *table) withPicks(picks []pick) *table {
	key := make([]byte, len(t.candidates))
	for i, c := range t.candidates {
		if c.isAmong(picks) {
			key[i] = 1
		}
	}
	if !slices.Contains(key, 1) {
		return t
	}
	view, ok := t.views.Load(string(key))
	if !ok {
		versions := map[string]*Version{}
		for i, c := range t.candidates {
			if key[i] == 1 {
				versions[c.Version.plugin.name] = c.Version
			}
		}
		view, _ = t.views.LoadOrStore(string(key), t.with(versions))
	}
	return view.(*table)
}

// tally counts a run of v, or a call that it could not take, if its plugin is in a canary.
func (f *callFrame) tally(v *Version, run observe.Run) {
	c := v.plugin.candidate.Load()
	if c == nil || c.Tally == nil || f.task.replay != nil || c.Version != v && f.task.registry.Serving(v.plugin.name) != v {
		return
	}
	outcome := canary.Error // also a denial, and a caller that left, as a version that hangs makes them do
	if _, verdict := run.Err.(*wire.Verdict); run.Err == nil || verdict {
		outcome = canary.OK
	} else if run.Fault {
		outcome = canary.Fault
	}
	c.Tally.Add(canary.Run{Handler: run.Handler, New: c.Version == v, Outcome: outcome, Duration: run.Duration, Running: run.Running, Cohort: f.task.cohort})
}

// tallyMissing counts a call of a tool that the serving version has, and the task's candidate lacks.
func (f *callFrame) tallyMissing(plugin, key string) {
	if old, v := f.task.registry.Serving(plugin), f.version(plugin); old != nil && v != nil && old.handler(key) != nil {
		f.tally(v, observe.Run{Handler: key, Err: wire.NotFound})
	}
}
