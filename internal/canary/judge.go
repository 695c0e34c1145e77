package canary

import (
	"cmp"
	"fmt"
	"slices"
)

// Verdict is what is to become of a candidate.
type Verdict int

const (
	Waiting  Verdict = iota // it stays at this share
	Sound                   // it goes on to the next share
	Worse                   // it is dropped
	Doubtful                // it is held for a person
	Fix                     // it is promoted at once, since the old version is the one that fails
)

func (v Verdict) String() string {
	return [...]string{"waiting", "sound", "worse", "doubtful", "fix"}[v]
}

const (
	// enoughCalls is what each version needs for Sound. After mostCalls, a lean is too small to wait for.
	enoughCalls = 150
	mostCalls   = 1000

	// No version is dropped for fewer failures than badToDrop, nor held for fewer than errorsToHold.
	badToDrop    = 3
	errorsToHold = 10

	// With nothing to compare, this many faults must make up half of a handler's calls. It takes
	// more if the old version has had a few, since each handler is then another chance to be unlucky.
	faultsAlone       = 10
	faultsNearlyAlone = 30

	// A fix has had callsToFix. It fails at most half as often, and less often by fixGain of all calls.
	callsToFix = 10
	fixGain    = 0.25
)

// Judge decides on the counts of one share, and gives the reason with its figures. Its rate of
// wrong verdicts is bounded however often it is asked. No reason quotes a call.
func Judge(c Counts) (verdict Verdict, reason string) {
	faults, failures := c.splits()
	traffic := c.traffic()
	var lean string

	byFaults := faults.weigh()
	if byFaults.shown() && byFaults.new.bad >= badToDrop {
		return Worse, byFaults.says("faults")
	} else if byFaults.leans {
		lean = byFaults.says("faults")
	}

	for i := range c.Handlers {
		alone, whyAlone := judgeAlone(faults[i], traffic)
		if alone == Worse {
			return Worse, whyAlone
		}
		slow, whySlow := judgeLatency(&c.Handlers[i], len(c.Handlers))
		if slow == Worse {
			return Worse, whySlow
		}
		lean = cmp.Or(lean, whyAlone, whySlow)
	}

	byFailures := failures.weigh()
	if byFailures.shown() && byFailures.new.bad >= badToDrop {
		return judgeErrors(failures, byFailures, traffic)
	} else if byFailures.leans {
		lean = cmp.Or(lean, byFailures.says("fails"))
	}

	if lean == "" && traffic.new >= callsToFix {
		if reason, ok := fixes(faults, failures); ok {
			return Fix, reason
		}
	}
	switch {
	case min(traffic.old, traffic.new) < enoughCalls:
		return Waiting, traffic.lacks()
	case lean == "":
		return Sound, fmt.Sprintf("it is no worse in %d %s than the old version in %d", traffic.new, traffic.unit, traffic.old)
	case traffic.exhausted():
		return Sound, "the difference is too small to tell from chance: " + lean
	}
	return Waiting, mayBeWorse + lean
}

const mayBeWorse = "it waits for more calls, since it may be worse: "

// judgeAlone is for a handler that the old version has run too seldom for any score to pass its bound.
func judgeAlone(faults split, t traffic) (Verdict, string) {
	switch {
	case faults.old.bad > 0 || faults.new.bad < badToDrop || faults.new.rate() < 0.5:
		return Sound, ""
	case faults.new.bad >= faultsNearlyAlone, faults.new.bad >= faultsAlone && t.old == 0:
		return Worse, faults.says("faults")
	}
	return Waiting, faults.says("faults")
}

// judgeErrors is for a version that is shown to fail more, but not to fault more. Its callers may be to blame.
func judgeErrors(failures splits, shown finding, t traffic) (Verdict, string) {
	rest, left := withoutLoudest(failures)
	byRest, said := rest.weigh(), shown.says("fails")
	switch {
	case byRest.shown():
		return Worse, said
	case !byRest.leans && left >= errorsToHold, t.exhausted():
		return Doubtful, said + ", but that rests on the tool errors of one or two sessions, which may be sending bad arguments"
	}
	return Waiting, mayBeWorse + said
}

// fixes reports whether the old version fails far more often, and not just for a few callers'
// arguments. A handler that looks broken in the new version speaks against that, however few its calls.
func fixes(faults, failures splits) (reason string, ok bool) {
	if slices.ContainsFunc(failures, func(s split) bool { return s.new.rate()-s.old.rate() >= fixGain }) {
		return "", false
	}
	mirror := failures.mirrored()
	f := mirror.weigh()
	if !f.shown() || f.new.rate()-f.old.rate() < fixGain || f.new.rate() < 2*f.old.rate() {
		return "", false
	}
	if rest, _ := withoutLoudest(mirror); !rest.weigh().shown() && !faults.mirrored().weigh().shown() {
		return "", false
	}
	return fmt.Sprintf("in the old version %s fails in %d of %d calls, and in the new one in %d of %d",
		f.subject(), f.new.bad, f.new.calls, f.old.bad, f.old.calls), true
}

// splits gives each handler's faults, and its failures of any kind.
func (c Counts) splits() (faults, failures splits) {
	faults, failures = make(splits, len(c.Handlers)), make(splits, len(c.Handlers))
	for i := range c.Handlers {
		h := &c.Handlers[i]
		faults[i] = split{handler: h.Name, old: h.Old.faults(), new: h.New.faults()}
		failures[i] = split{handler: h.Name, old: h.Old.failures(), new: h.New.failures()}
	}
	return faults, failures
}

func (s *Side) faults() arm   { return arm{calls: s.Calls, bad: s.Faults} }
func (s *Side) failures() arm { return arm{s.Calls, s.Faults + s.Errors, s.Cohorts} }

// traffic is the calls that count towards enough. Hooks run so much more often that they count only if nothing else is called.
type traffic struct {
	unit           string
	old, new, cold int64
}

func (c Counts) traffic() traffic {
	tools, hooks := traffic{unit: "calls"}, traffic{unit: "calls"}
	for i := range c.Handlers {
		h, t := &c.Handlers[i], &tools
		if isHook(h.Name) {
			t, tools.unit = &hooks, "calls other than hooks"
		}
		t.old, t.new, t.cold = t.old+h.Old.Calls, t.new+h.New.Calls, t.cold+h.New.Cold.Count
	}
	if tools.old+tools.new == 0 {
		return hooks
	}
	return tools
}

// exhausted leaves out cold calls, of which a large fleet has many, and which can show no slowness.
func (t traffic) exhausted() bool { return min(t.old, t.new-t.cold) >= mostCalls }

func (t traffic) lacks() string {
	if t.new >= enoughCalls {
		return fmt.Sprintf("it waits for %s: the old version has had %d of %d, and the new one %d", t.unit, t.old, enoughCalls, t.new)
	}
	return fmt.Sprintf("it waits for %s: the new version has had %d of %d, and the old one %d", t.unit, t.new, enoughCalls, t.old)
}
