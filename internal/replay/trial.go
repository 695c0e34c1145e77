package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

const (
	// maxRounds bounds the rounds of one call.
	maxRounds = 48
	// maxProbes and maxProbeTime bound the rounds of a comparison that wait for something to happen again.
	maxProbes    = 96
	maxProbeTime = 20 * time.Second
	// shiftRound has one more run of the old version. Without it, a backend that
	// takes turns between two replicas would always give each version the same one.
	shiftRound = 3
)

// trial is the runs of one call. They come in rounds of old, new and old, and
// the last run of a round is the first of the next.
type trial struct {
	*Comparison
	call      *Call
	tool      *tool
	old, next Runner

	round int
	// compared says that all runs of a round have answered.
	compared bool
	// mended says that the new version gave a result in one, and the old an error.
	mended  bool
	failure failure
	evidence
}

// reply is the answer of one run. What is made of it is kept, since it is needed more than once.
type reply struct {
	Answer
	parsed, redacted value
}

func (t *trial) run(ctx context.Context) error {
	first, err := t.ask(ctx, t.old)
	if err != nil {
		return err
	}
	for runs := (three[*reply]{before: first}); ; runs = (three[*reply]{before: runs[after]}) {
		t.round++
		began := time.Now()
		if t.skips(runs[before]) {
			return nil
		} else if runs[candidate], err = t.ask(ctx, t.next); err != nil {
			return err
		}
		// A call that has failed may have crashed the version that serves, so it is not run there again.
		if runs[after] = runs[before]; !runs[before].failed() && runs[candidate].Missing == "" {
			if runs[after], err = t.askOldAgain(ctx); err != nil {
				return err
			} else if t.skips(runs[after]) {
				return nil
			}
		}
		if runs[candidate].unable() != "" {
			t.countUnable(runs)
			return nil
		} else if runs[after].failed() {
			t.countOldFailure(runs[candidate])
			return nil
		}
		t.judge(runs)
		if !t.goesOn(time.Since(began)) {
			t.count()
			return nil
		}
	}
}

func (t *trial) ask(ctx context.Context, runner Runner) (*reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	answer, err := runner(ctx, t.call)
	return &reply{Answer: answer}, err
}

// askOldAgain ends a round. The old version has answered this call, so a failure is worth one more try.
func (t *trial) askOldAgain(ctx context.Context) (*reply, error) {
	r, err := t.ask(ctx, t.old)
	if err != nil || r.failedWith(wire.Timeout) || !r.failed() && t.round != shiftRound {
		return r, err
	} else if r.failed() {
		t.noteOldFailure()
	}
	return t.ask(ctx, t.old)
}

func (t *trial) skips(old *reply) bool {
	if old.unable() == "" {
		return false
	}
	t.sum.Skipped++
	t.sum.WhySkipped = t.quote(old.unable())
	return true
}

func (t *trial) judge(runs three[*reply]) {
	t.tool.oldWorks = t.tool.oldWorks || !runs[before].failedWith(wire.ToolError) || !runs[after].failedWith(wire.ToolError)
	if t.judgeFailure(runs); runs[candidate].failed() {
		return
	}
	isError := each(runs, func(r *reply) bool { return r.Err != nil })
	t.mended = t.mended || isError[before] && isError[after] && !isError[candidate]
	t.compared = true

	root := &t.tool.outcome
	d := &differ{seed: t.seed, report: func(path []step, place uint64, a aspect, v verdict) {
		t.note(sighting{root, path, runs}, place, a, v)
	}}
	switch {
	case !allSame(isError):
		vote(d, aspectType, isError)
	case isError[before] || anyPair(func(a, b int) bool { return !bytes.Equal(runs[a].Result, runs[b].Result) }):
		if root = &t.tool.results; isError[before] {
			root = &t.tool.errors
		}
		d.values(each(runs, t.parse))
	}
	t.endRound()
	runs[before].parsed, runs[candidate].parsed = value{}, value{} // a sighting may keep the runs
}

func (t *trial) parse(r *reply) value {
	if r.parsed.kind() == kindAbsent {
		r.parsed = parse(r.json(), t.seed)
	}
	return r.parsed
}

// goesOn reports whether another round is worth its cost.
func (t *trial) goesOn(lastRound time.Duration) bool {
	switch {
	case t.round == maxRounds || t.tool.failures.refusedFor != "":
		return false
	case t.failureRepeats() || t.hasOpenStreak():
		return true
	case t.probes < maxProbes && t.probeTime < maxProbeTime && (t.failureInDoubt() || t.inDoubt()):
		t.probes, t.probeTime = t.probes+1, t.probeTime+lastRound
		return true
	}
	return false
}

func (t *trial) count() {
	t.sum.Compared++
	t.tool.compared++
	if t.mended {
		t.tool.mendedCalls++
	}
	t.countFailure()
	t.countDifferences()
}

func (t *trial) countOldFailure(next *reply) {
	t.noteOldFailure()
	switch {
	case t.round > 1:
		t.count()
	case next.failed():
		t.sum.Unanswered++
	default:
		t.sum.Fixed++
		t.sum.Compared++
		t.tool.compared++
	}
}

func (t *trial) countUnable(runs three[*reply]) {
	t.count()
	t.addCall(&t.tool.unable, sighting{runs: runs})
}

// unable says why the version could not be replayed, or is empty.
func (a Answer) unable() string { return cmp.Or(a.Missing, a.Refused) }

// json returns the result, or the error in the form in which it is compared and shown.
func (a Answer) json() json.RawMessage {
	if a.Err == nil {
		return a.Result
	}
	return errorJSON(a.Err.Code, a.Err.Message)
}

func errorJSON(code wire.Code, message string) json.RawMessage {
	return jsondoc.Encode(map[string]any{"error": map[string]any{"code": code, "message": message}})
}
