package canary

import (
	"slices"
	"testing"
	"time"
)

// runs are n like calls. Without a cohort, each is a task of its own.
type runs struct {
	n int
	Run
}

func ofOld(n int, handler string, outcome Outcome) runs {
	return runs{n, Run{Handler: handler, Outcome: outcome}}
}

func ofNew(n int, handler string, outcome Outcome) runs {
	return runs{n, Run{Handler: handler, Outcome: outcome, New: true}}
}

func (r runs) by(cohort uint64) runs { r.Cohort = cohort; return r }

func (r runs) taking(ms time.Duration) runs { r.Duration = ms * time.Millisecond; return r }

func (r runs) among(running int64) runs { r.Running = running; return r }

func count(all ...runs) Counts {
	var tally Tally
	task := uint64(1000)
	for _, r := range all {
		for range r.n {
			run := r.Run
			if task++; run.Cohort == 0 {
				run.Cohort = task
			}
			tally.Add(run)
		}
	}
	return tally.Counts()
}

const total, rare, hook = "tool/total", "tool/rare", "hook/pre_tool_call"

func TestVerdictsAndReasons(t *testing.T) {
	fleet := func(hosts int, each ...runs) Counts { return Merge(slices.Repeat([]Counts{count(each...)}, hosts)...) }
	for _, c := range []struct {
		name    string
		counts  Counts
		verdict Verdict
		reason  string
	}{
		{"no calls", Counts{}, Waiting, ""},
		{"few calls", count(ofOld(702, total, OK), ofNew(37, total, OK)), Waiting,
			"it waits for calls: the new version has had 37 of 150, and the old one 702"},
		{"few calls of the old one", count(ofOld(149, total, OK), ofNew(2000, total, OK)), Waiting,
			"it waits for calls: the old version has had 149 of 150, and the new one 2000"},
		{"enough", count(ofOld(150, total, OK), ofNew(150, total, OK)), Sound,
			"it is no worse in 150 calls than the old version in 150"},
		{"hooks alone", count(ofOld(150, hook, OK), ofNew(150, hook, OK)), Sound, ""},
		{"hooks beside tools", count(ofOld(5000, hook, OK), ofNew(5000, hook, OK), ofOld(9, total, OK)), Waiting,
			"it waits for calls other than hooks: the new version has had 0 of 150, and the old one 9"},

		{"faults", count(ofOld(790, total, OK), ofNew(32, total, OK), ofNew(9, total, Fault).by(1)), Worse,
			"`total` faults in 9 of 41 calls, and the old version in 0 of 790"},
		{"faults of a hook", count(ofOld(790, hook, OK), ofNew(9, hook, Fault)), Worse,
			"hook `pre_tool_call` faults in 9 of 9 calls, and the old version in 0 of 790"},
		{"faults of several tools", count(ofOld(50, total, OK), ofOld(50, rare, OK), ofNew(45, total, OK), ofNew(45, rare, OK), ofNew(5, total, Fault), ofNew(5, rare, Fault)), Worse,
			"the plugin faults in 10 of 100 calls, and the old version in 0 of 100"},
		{"two faults", count(ofOld(790, total, OK), ofNew(2, total, Fault)), Waiting, ""},
		{"just over the bound", count(ofOld(200, total, OK), ofNew(192, total, OK), ofNew(8, total, Fault)), Worse, ""},
		{"a lean", count(ofOld(200, total, OK), ofNew(193, total, OK), ofNew(7, total, Fault)), Waiting,
			"it waits for more calls, since it may be worse: `total` faults in 7 of 200 calls, and the old version in 0 of 200"},
		{"a lean that lasts", count(ofOld(1000, total, OK), ofNew(997, total, OK), ofNew(3, total, Fault)), Sound,
			"the difference is too small to tell from chance: `total` faults in 3 of 1000 calls, and the old version in 0 of 1000"},
		{"a broken tool beside a noisy one", count(ofOld(7000, total, OK), ofOld(3000, total, Fault), ofNew(350, total, OK), ofNew(150, total, Fault), ofOld(80, rare, OK), ofNew(4, rare, Fault)), Worse,
			"`rare` faults in 4 of 4 calls, and the old version in 0 of 80"},
		{"a lean of one tool beside a noisy one", count(ofOld(7000, total, OK), ofOld(3000, total, Fault), ofNew(350, total, OK), ofNew(150, total, Fault), ofOld(20, rare, OK), ofNew(1, rare, Fault)), Waiting,
			"it waits for more calls, since it may be worse: `rare` faults in 1 of 1 calls, and the old version in 0 of 20"},
		{"another mix of tools", count(ofOld(900, total, OK), ofOld(10, rare, OK), ofOld(10, rare, Fault), ofNew(20, total, OK), ofNew(100, rare, OK), ofNew(100, rare, Fault)), Sound, ""},

		{"faults of one, where the old version has some", count(ofOld(790, total, OK), ofOld(2, total, Fault), ofNew(12, total, Fault).by(1)), Doubtful,
			"`total` faults in 12 of 12 calls, and the old version in 2 of 792, but that rests on one or two sessions, which may be sending bad arguments"},
		{"faults of three", count(ofOld(790, total, OK), ofOld(2, total, Fault), ofNew(9, total, Fault).by(1), ofNew(9, total, Fault).by(2), ofNew(9, total, Fault).by(3)), Worse, ""},
		{"faults of one against one", count(ofOld(790, total, OK).by(2), ofNew(12, total, Fault).by(1)), Doubtful, ""},
		{"faults of one against a long one", count(ofOld(1000, total, OK).by(2), ofNew(3, total, Fault).by(1)), Worse, ""},
		{"faults of one, as loud as one of the old version", count(ofOld(790, total, OK), ofOld(11, total, Fault).by(2), ofNew(12, total, Fault).by(1)), Waiting, ""},
		{"faults of one, with nothing to compare", count(ofNew(10, total, Fault).by(1)), Doubtful, ""},
		{"faults with nothing to compare", count(ofNew(10, total, OK), ofNew(10, total, Fault)), Worse,
			"`total` faults in 10 of 20 calls, and the old version has had none to compare"},
		{"too few of them", count(ofNew(9, total, Fault)), Waiting, ""},
		{"under half", count(ofNew(11, total, OK), ofNew(10, total, Fault)), Waiting, ""},
		{"faults with one call to compare", count(ofOld(1, total, OK), ofNew(30, total, Fault)), Worse, ""},
		{"a new tool that faults", count(ofOld(200, total, OK), ofNew(200, total, OK), ofNew(5, rare, Fault)), Waiting, ""},

		{"errors of many", count(ofOld(790, total, OK), ofNew(32, total, OK), ofNew(9, total, Error)), Worse,
			"`total` fails in 9 of 41 calls, and the old version in 0 of 790"},
		{"errors of three", count(ofOld(790, total, OK), ofNew(9, total, Error).by(1), ofNew(9, total, Error).by(2), ofNew(9, total, Error).by(3)), Worse, ""},
		{"errors of two", count(ofOld(790, total, OK), ofNew(9, total, Error).by(1), ofNew(9, total, Error).by(2)), Doubtful,
			"`total` fails in 18 of 18 calls, and the old version in 0 of 790, but that rests on one or two sessions, which may be sending bad arguments"},
		{"the first errors of one", count(ofOld(790, total, OK), ofNew(4, total, Error).by(1)), Waiting, ""},
		{"errors of one among the usual, on three hosts", fleet(3, ofOld(900, total, OK), ofOld(100, total, Error), ofNew(180, total, OK), ofNew(10, total, Error), ofNew(40, total, Error).by(1), ofNew(10, total, Error)), Doubtful, ""},

		{"a fix", count(ofOld(190, total, Fault).by(1), ofNew(10, total, OK)), Fix,
			"in the old version `total` fails in 190 of 190 calls, and in the new one in 0 of 10"},
		{"a fix of errors", count(ofOld(190, total, Error), ofNew(10, total, OK)), Fix, ""},
		{"a fix with too few calls", count(ofOld(190, total, Fault), ofNew(9, total, OK)), Waiting, ""},
		{"a small gain", count(ofOld(1800, total, OK), ofOld(200, total, Fault), ofNew(100, total, OK)), Waiting, ""},
		{"one caller's errors on the old one", count(ofOld(190, total, Error).by(1), ofOld(50, total, OK), ofNew(20, total, OK)), Waiting, ""},
		{"faults turned to errors", count(ofOld(190, total, Fault), ofNew(20, total, Error)), Waiting, ""},
		{"a fix that may break another tool", count(ofOld(190, total, Fault), ofNew(10, total, OK), ofOld(1, rare, OK), ofNew(1, rare, Fault)), Waiting, ""},

		{"slow", count(ofOld(900, total, OK).taking(1), ofNew(47, total, OK).taking(51)), Worse,
			"`total` takes over 21ms in 47 of 47 calls, and the old version in 0 of 900"},
		{"a little slower", count(ofOld(900, total, OK).taking(1), ofNew(150, total, OK).taking(15)), Sound, ""},
		{"a cold start and a stall", count(ofOld(900, total, OK).taking(1), ofNew(46, total, OK).taking(900)), Waiting, ""},
		{"the cold starts of a fleet", fleet(30, ofOld(900, total, OK).taking(1), ofNew(16, total, OK).taking(900)), Waiting, ""},
		{"a fleet that is not yet warm", fleet(100, ofOld(90, total, OK).taking(1), ofNew(16, total, OK).taking(900)), Waiting, ""},
		{"slow in under a tenth", count(ofOld(900, total, OK).taking(1), ofNew(910, total, OK).taking(1), ofNew(90, total, OK).taking(900)), Sound, ""},
		{"slow behind a stall of the old one", count(ofOld(140, total, OK).taking(1), ofOld(16, total, OK).taking(900), ofNew(182, total, OK).taking(51)), Worse, ""},
		{"a queue", count(ofOld(150, total, OK).taking(100), ofNew(300, total, OK).taking(1500).among(15)), Waiting,
			"it waits for more calls, since it may be worse: `total` takes over 177ms in 300 of 300 calls, and the old version in 0 of 150, but it has had more calls at once, which may have queued"},
		{"more than a queue", count(ofOld(100, total, OK).taking(100), ofNew(300, total, OK).taking(4500).among(15)), Worse, ""},
		{"a queue behind another tool", count(ofOld(100, total, OK).taking(1), ofOld(100, rare, OK).taking(200), ofNew(300, total, OK).taking(1400).among(15)), Waiting, ""},
		{"slow failures", count(ofOld(150, total, OK).taking(1), ofOld(90, total, Error).taking(1), ofNew(150, total, OK).taking(1), ofNew(90, total, Error).taking(900)), Sound, ""},
	} {
		if verdict, reason := Judge(c.counts); verdict != c.verdict || reason == "" || c.reason != "" && reason != c.reason {
			t.Errorf("%s: got %v: %s\nwant %v: %s", c.name, verdict, reason, c.verdict, c.reason)
		}
	}
}

func (v Verdict) String() string {
	return [...]string{"waiting", "sound", "worse", "doubtful", "fix"}[v]
}
