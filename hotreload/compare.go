package hotreload

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/rollout"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/registry"
)

// sampleInterval is how often a comparison that has run out of calls looks for new ones.
const sampleInterval = 200 * time.Millisecond

// The places of the two versions in what awaitVersions returns.
const oldSide, newSide = 0, 1

// A comparison runs a plugin's sampled calls in its old version and its candidate. It
// is about two releases, so a change of either's config ends it, and a restart does not.
type comparison struct {
	reconciler *Reconciler
	entry      *entry
	candidate  *candidate
	id         string
	old, next  *release
	end        context.CancelFunc

	progress rollout.Comparison // guarded by Reconciler.mu
}

// sampleLocked has calls sampled for as long as the settings or a rollout ask for that. It may return nil.
func (r *Reconciler) sampleLocked(e *entry) *replay.Sample {
	size := r.settings.Rollouts[e.name].Compare
	if state := e.rollout(); state != nil {
		size = max(size, state.Compare)
	}
	if !e.listed() || size == 0 && e.sampledSince.IsZero() {
		return nil
	}
	if size == 0 {
		e.sampledSince = time.Time{}
	} else if e.sampledSince.IsZero() {
		e.sampledSince = time.Now()
	}
	return r.registry.Sample(e.name, size)
}

// tendComparisonLocked also compares a candidate that is held, which gives its examples again after a restart.
func (r *Reconciler) tendComparisonLocked(e *entry, c *candidate) {
	x := c.comparison
	if x != nil && (x.old != e.lastGood || x.next != c.release) {
		x.end()
		x, c.comparison = nil, nil
	}
	switch {
	case x != nil && (c.state.Stage == inspect.Canary || r.closing):
		x.end()
	case x != nil, c.state.Compare == 0, c.state.Stage == inspect.Canary, r.closing, !c.runs(), e.running() == nil:
	default:
		ctx, end := context.WithCancel(c.ctx)
		c.comparison = &comparison{id: rand.Text(), reconciler: r, entry: e, candidate: c, old: e.lastGood, next: c.release, end: end}
		x, sample, limit := c.comparison, r.sampleLocked(e), c.state.Compare
		r.tasks.Go(func() { x.run(ctx, sample, limit) })
	}
}

// run compares up to limit calls, as they come.
func (x *comparison) run(ctx context.Context, sample *replay.Sample, limit int) {
	var versions []*registry.Version
	answers := replay.NewComparison(func(call *replay.Call, value json.RawMessage, isArgs bool) json.RawMessage {
		return x.reconciler.registry.RedactReplayed(call, value, isArgs, versions...)
	})
	suffices := func(f replay.Findings) bool { return f.Compared+f.Skipped >= limit || f.Faults != "" }
	context.AfterFunc(ctx, func() { x.reconciler.observer.Secrets.Forget(x.secretsKey()) })
	for done := map[*replay.Call]bool{}; ; {
		var err error
		if versions, err = x.awaitVersions(ctx); err != nil {
			return
		}
		progress := rollout.Comparison{NoTools: !versions[oldSide].HasReplayableTool(), TooLarge: sample.TooLarge(), Seen: sample.Seen(), Findings: answers.Findings()}
		calls := sample.Calls()
		done = among(done, calls)
		for _, call := range calls {
			if done[call] || suffices(progress.Findings) {
				continue
			}
			x.report(progress)
			x.reconciler.observer.Secrets.Add(x.secretsKey(), registry.SecretsOf(call, versions...))
			if err := x.add(ctx, answers, call, calls); err != nil {
				return
			}
			done[call], progress.Findings = true, answers.Findings()
		}
		progress.Done = true
		if x.report(progress); suffices(progress.Findings) || !wakeup.Sleep(ctx, sampleInterval) {
			return
		}
	}
}

// secretsKey has the secret arguments of the latest replays kept out of what the two processes print.
func (x *comparison) secretsKey() string { return "/replay/" + x.id }

// add does not give the old version a call that crashed it or made it hang. Only if all
// did so is the candidate tried on them, for then they are what it has to mend.
func (x *comparison) add(ctx context.Context, answers *replay.Comparison, call *replay.Call, all []*replay.Call) error {
	old := x.runner(oldSide)
	if call.Fatal && !slices.ContainsFunc(all, func(other *replay.Call) bool { return !other.Fatal }) {
		call = new(*call)
		call.Fatal, old = false, func(context.Context, *replay.Call) (replay.Answer, error) {
			return replay.Answer{Fault: true, Err: wire.Errorf(wire.PluginFault, "it crashed or timed out")}, nil
		}
	}
	return answers.Add(ctx, call, old, x.runner(newSide))
}

// runner replays calls in one of the two versions. One that its version no longer takes goes to the next process.
func (x *comparison) runner(side int) replay.Runner {
	return func(ctx context.Context, call *replay.Call) (replay.Answer, error) {
		for {
			versions, err := x.awaitVersions(ctx)
			if err != nil {
				return replay.Answer{}, err
			}
			answer, err := versions[side].Replay(ctx, call)
			if err == nil {
				return answer, nil
			} else if !wakeup.Sleep(ctx, sampleInterval) {
				return replay.Answer{}, context.Cause(ctx)
			}
		}
	}
}

// awaitVersions returns the old version and the candidate, once both run and neither is being changed.
func (x *comparison) awaitVersions(ctx context.Context) ([]*registry.Version, error) {
	r, e, c := x.reconciler, x.entry, x.candidate
	ready := func() bool {
		return ctx.Err() == nil && e.running().releaseOrNil() == x.old && !e.unsettled() && c.instance.releaseOrNil() == x.next
	}
	r.mu.Lock()
	defer r.unlock()
	if !ready() {
		if err := r.awaitLocked(ctx, ready); err != nil {
			return nil, err
		}
	}
	return []*registry.Version{e.running().version, c.instance.version}, nil
}

func (x *comparison) report(progress rollout.Comparison) {
	x.reconciler.mu.Lock()
	defer x.reconciler.unlock()
	if x.progress = progress; progress.Done {
		wakeup.Signal(x.candidate.judgeDue)
	}
}

// among forgets the calls that have left the sample.
func among(done map[*replay.Call]bool, calls []*replay.Call) map[*replay.Call]bool {
	kept := make(map[*replay.Call]bool, len(calls))
	for _, call := range calls {
		kept[call] = done[call]
	}
	return kept
}
