package replay

import (
	"cmp"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// failures is about the calls of a tool in which the new version faults, or is unavailable, while the old one answers.
type failures struct {
	inspect.Difference
	newRounds, oldRounds int
	proven               bool
	oldAnswered          int
	// refusedFor quotes the last fault, once they are proven to be the new version's own.
	refusedFor string
}

// failure is the same for one call.
type failure struct {
	rounds, timeouts int
	last             three[*reply]
}

func (t *trial) noteOldFailure() {
	t.oldFailed = true
	t.tool.failures.oldRounds++
}

func (t *trial) judgeFailure(runs three[*reply]) {
	next, f := runs[candidate], &t.tool.failures
	if !next.failed() {
		return
	}
	f.newRounds++
	t.failure.rounds++
	t.failure.last = runs
	if next.failedWith(wire.Timeout) {
		t.failure.timeouts++
	}
	maxTimeouts := 2 // each is a long wait
	if t.oldFailed {
		maxTimeouts = 4
	}
	f.proven = f.proven || leads(f.newRounds, f.oldRounds) ||
		!t.compared && (t.failure.rounds == longStreak || t.failure.timeouts == maxTimeouts)
	if f.proven && next.Fault {
		f.refusedFor = t.quote(next.message())
	}
}

func (t *trial) failureRepeats() bool { return !t.compared && !t.tool.failures.proven }

func (t *trial) failureInDoubt() bool {
	return t.failure.rounds > 0 && t.failure.timeouts == 0 && !t.oldFailed && !t.tool.failures.proven
}

func (t *trial) countFailure() {
	t.tool.failures.oldAnswered++
	if t.failure.rounds > 0 {
		t.addCall(&t.tool.failures.Difference, sighting{runs: t.failure.last})
	}
}

func (a Answer) message() string {
	return cmp.Or(cmp.Or(a.Err, &wire.Error{}).Message, "it gave no reason")
}
