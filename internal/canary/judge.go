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

const (
	// enoughCalls is what each version needs for Sound. After mostCalls, a lean is too small to wait for.
	enoughCalls = 150
	mostCalls   = 1000

	// No version is dropped for fewer failures than badToDrop, nor held for fewer than badToHold.
	badToDrop = 3
	badToHold = 10
	// To hold it early, its loudest sessions must fail this many times as much as those of the old version.
	louder = 2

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
	var lean, doubt string
	worse := func(v Verdict, why string) bool {
		if reason = why; v == Doubtful {
			doubt = cmp.Or(doubt, why)
		}
		lean = cmp.Or(lean, why)
		return v == Worse
	}

	if worse(judgeFailures(faults, "faults", traffic)) {
		return Worse, reason
	}
	mean := meanOfOld(c.Handlers...)
	for i := range c.Handlers {
		h := &c.Handlers[i]
		if worse(judgeAlone(faults[i], traffic)) || worse(judgeLatency(h, len(c.Handlers), mean)) {
			return Worse, reason
		}
	}
	if worse(judgeFailures(failures, "fails", traffic)) {
		return Worse, reason
	}
	if doubt != "" {
		return Doubtful, doubt + ", but that rests on one or two sessions, which may be sending bad arguments"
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
	return Waiting, "it waits for more calls, since it may be worse: " + lean
}

// judgeAlone is for a handler that the old version has run too seldom for any score to pass its bound.
func judgeAlone(faults split, t traffic) (Verdict, string) {
	if faults.old.bad > 0 || faults.new.bad < badToDrop || faults.new.rate() < 0.5 {
		return Sound, ""
	}
	enough := int64(faultsNearlyAlone)
	if t.old == 0 {
		enough = faultsAlone
	}
	switch rest, _ := withoutLoudest(splits{faults}); {
	case rest[0].new.bad >= enough:
		return Worse, faults.says("faults")
	case faults.new.bad >= enough && rest[0].new.bad < badToDrop:
		return Doubtful, faults.says("faults")
	}
	return Waiting, faults.says("faults")
}

// judgeFailures weighs faults, or failures of any kind. If a few sessions have most of them, those may be to blame.
func judgeFailures(all splits, verb string, t traffic) (Verdict, string) {
	found := all.weigh()
	if !found.shown() || found.new.bad < badToDrop {
		if found.leans {
			return Waiting, found.says(verb)
		}
		return Sound, ""
	}
	rest, left := withoutLoudest(all)
	byRest, said := rest.weigh(), found.says(verb)
	if byRest.shown() {
		return Worse, said
	}
	// If the old version has sessions nearly as loud, more calls are likely to even it out.
	_, leftOfOld := withoutLoudest(all.mirrored())
	if !byRest.leans && left >= max(badToHold, louder*leftOfOld) || t.exhausted() {
		return Doubtful, said
	}
	return Waiting, said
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
		faults[i].handler, failures[i].handler = h.Name, h.Name
		faults[i].old, failures[i].old = h.Old.arms(&h.New)
		faults[i].new, failures[i].new = h.New.arms(&h.Old)
	}
	return faults, failures
}

// arms names the cohorts that may be to blame. For faults, none is if the other version has shown that callers cause none.
func (s *Side) arms(other *Side) (faults, failures arm) {
	faults, failures = arm{calls: s.Calls, bad: s.Faults}, arm{s.Calls, s.Faults + s.Errors, s.Erring}
	if faultless := other.Faults == 0 && (other.Seen.many() || other.Calls >= mostCalls); !faultless {
		faults.cohorts = s.Faulting.repeaters()
		failures.cohorts = append(slices.Clip(s.Erring), faults.cohorts...)
	}
	return faults, failures
}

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
