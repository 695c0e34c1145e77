package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/canary"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/replay"
)

// leastLateCalls is how many calls a sample needs that has missed earlier ones, as after a restart
// of the host, or that began after its candidate. Otherwise the very first call would pass any version.
const leastLateCalls = 20

// mostSkipped is such that a comparison which skips more than one call in so many is no pass.
const mostSkipped = 10

// Action is what is to be done with a candidate.
type Action int

// The actions.
const (
	Wait    Action = iota // for calls, or for a person
	Stuck                 // wait for a host on which it does not run
	Work                  // wait for the hosts, which will soon have more to say
	Advance               // to the Decision's Next
	Promote
	Drop
)

// A Decision also has what it was based on.
type Decision struct {
	Action Action
	Reason string
	Next   *record.Rollout

	Findings replay.Findings
	Counts   canary.Counts
}

// Waits reports whether the candidate stays as it is.
func (d Decision) Waits() bool { return d.Action == Wait || d.Action == Stuck || d.Action == Work }

// Stops reports whether the candidate is to take no more tasks.
func (d Decision) Stops() bool {
	return d.Action == Drop || d.Action == Advance && d.Next.Stage == inspect.Held
}

type judge struct {
	Decision
	state record.Rollout
	hosts []Evidence // where the plugin is to run
	named bool       // there is more than one, so a reason says which it is about
}

// Decide weighs the evidence of all hosts, of which there is at least one.
func Decide(state record.Rollout, all []Evidence) Decision {
	j := &judge{state: state, named: len(all) > 1, hosts: slices.DeleteFunc(slices.Clone(all), func(e Evidence) bool { return e.Off != "" })}
	var findings []replay.Findings
	var counts []canary.Counts
	for _, e := range j.hosts {
		if findings = append(findings, e.Comparison.Findings); e.Share == state.Share {
			counts = append(counts, e.Counts)
		}
	}
	if j.Findings, j.Counts = replay.Merge(findings...), canary.Merge(counts...); len(j.hosts) == 0 && state.Stage != inspect.Held {
		return j.so(Wait, "it waits for the plugin to run: %s", all[0].Off)
	}
	return j.decide()
}

func (j *judge) decide() Decision {
	verdict, why := canary.Judge(j.Counts)
	crash, obstacle := j.first(func(e Evidence) string { return e.Crash }), j.first(func(e Evidence) string { return e.Obstacle })
	starting, problem := j.first(func(e Evidence) string { return e.Starting }), j.first(func(e Evidence) string { return e.Problem })
	switch stage := j.state.Stage; {
	case crash != "":
		return j.so(Drop, "%s", crash)
	case stage == inspect.Held:
		return j.so(Wait, "%s", j.state.Reason)
	case stage == inspect.Canary && verdict == canary.Worse:
		return j.so(Drop, "at %d%% of the tasks, %s", j.state.Share, why)
	case stage == inspect.Canary && verdict == canary.Doubtful:
		return j.hold(why)
	case stage != inspect.Canary && j.Findings.Faults != "":
		return j.so(Drop, "%s", j.Findings.Faults)
	case obstacle != "" && stage == "" && !slices.ContainsFunc(j.hosts, func(e Evidence) bool { return e.Suspect }):
		return j.so(Promote, "it gets no rollout: %s", obstacle)
	case obstacle != "": // what has been seen of it so far may be what kept it back
		return j.hold("its rollout cannot go on: " + obstacle)
	case problem != "":
		return j.so(Stuck, "it does not run: %s", problem)
	case starting != "":
		return j.so(Work, "%s", starting)
	case !slices.ContainsFunc(j.hosts, func(e Evidence) bool { return !e.OldDown }):
		return j.so(Promote, "it runs, and the old version does not")
	case stage == inspect.Canary:
		return j.decideCanary(verdict, why)
	case j.state.Compare == 0:
		return j.nextShare("")
	case stage == "":
		return j.advance(inspect.Comparing, 0, "")
	}
	return j.decideComparison()
}

func (j *judge) decideComparison() Decision {
	f, noTools, late, young := j.Findings, true, true, true
	var seen, tooLarge int64
	for _, e := range j.hosts {
		c := e.Comparison
		if e.OldDown {
			continue
		} else if !c.Done {
			return j.so(Work, "it has been compared in %s so far", calls(f.Compared))
		}
		noTools, late, young = noTools && c.NoTools, late && c.Late, young && c.Young
		seen, tooLarge = seen+c.Seen, tooLarge+c.TooLarge
	}
	switch least := min(j.state.Compare, leastLateCalls); {
	case len(f.Differences) > 0:
		return j.hold(summary(f.Differences))
	case noTools:
		return j.skipComparison("nothing was compared, as the old version has no read_only tool that runs without a confirmation")
	case seen == 0:
		return j.so(Wait, "there is no sample yet, so nothing has been compared: it waits for %s of its read_only tools", calls(least))
	case late && seen < int64(least):
		return j.so(Wait, "the sample is only beginning: it waits for %s of its read_only tools, and has had %d", calls(least), seen)
	case tooLarge*mostSkipped > seen:
		return j.skipComparison(fmt.Sprintf("%d of %s were not compared, as they are too large for the sample", tooLarge, calls(int(seen))))
	case late && young && f.Fixed == 0 && f.Compared+f.Skipped < least:
		return j.so(Wait, "the sample is only beginning: it waits up to %.0f minutes for %s with different arguments, and has compared %d", YoungFor.Minutes(), calls(least), f.Compared)
	case f.Compared+f.Skipped == 0 && f.Unanswered > 0:
		return j.so(Wait, "neither version answers the sampled calls, so nothing has been compared: it waits for others")
	case f.Compared == 0:
		return j.skipComparison("nothing was compared, as " + cmp.Or(f.WhySkipped, "the sample is empty"))
	case f.Skipped*mostSkipped > f.Compared+f.Skipped:
		return j.skipComparison(fmt.Sprintf("%d of %s were not compared, as %s", f.Skipped, calls(f.Compared+f.Skipped), f.WhySkipped))
	}
	return j.nextShare(agreement(f))
}

// skipComparison claims no pass. The canary is then the only test, and without one a person decides.
func (j *judge) skipComparison(why string) Decision {
	if j.followingShare() == 0 {
		return j.hold(why)
	}
	return j.nextShare(why)
}

func (j *judge) decideCanary(verdict canary.Verdict, why string) Decision {
	switch {
	case verdict == canary.Fix:
		return j.so(Promote, "the old version is the one that fails: %s", why)
	case verdict != canary.Sound:
		return j.so(Wait, "%s", joined(why, j.state.Reason))
	case j.followingShare() == 0:
		return j.so(Promote, "%s", joined(fmt.Sprintf("at %d%% of the tasks, %s", j.state.Share, why), j.state.Reason))
	}
	return j.advance(inspect.Canary, j.followingShare(), j.state.Reason)
}

// followingShare is 0 if promotion comes next. At 100% there would be nothing to compare with.
func (j *judge) followingShare() int {
	for _, share := range j.state.Canary {
		if share > j.state.Share && share < 100 {
			return share
		}
	}
	return 0
}

// nextShare ends the comparison, of which shown says what it showed.
func (j *judge) nextShare(shown string) Decision {
	if lacks := j.first(func(e Evidence) string { return e.Lacks }); lacks != "" {
		return j.hold(lacks)
	} else if j.followingShare() == 0 {
		return j.so(Promote, "%s", cmp.Or(shown, "its only share is 100%"))
	}
	return j.advance(inspect.Canary, j.followingShare(), shown)
}

func (j *judge) hold(why string) Decision { return j.advance(inspect.Held, 0, why) }

func (j *judge) advance(stage inspect.RolloutStage, share int, reason string) Decision {
	next := j.state
	if next.Stage != inspect.Canary {
		next.Compared, next.Differences = j.Findings.Compared, slices.Clone(j.Findings.Differences)
		for i := range next.Differences {
			next.Differences[i].Examples = []inspect.Example{}
		}
	}
	next.Stage, next.Share, next.Reason, next.Since = stage, share, reason, time.Now().UTC()
	j.Next = &next
	return j.so(Advance, "%s", reason)
}

func (j *judge) so(action Action, format string, args ...any) Decision {
	j.Action, j.Reason = action, fmt.Sprintf(format, args...)
	return j.Decision
}

// first returns what the first host that has anything to say of this kind says.
func (j *judge) first(says func(Evidence) string) string {
	for _, e := range j.hosts {
		if text := says(e); text != "" && j.named {
			return fmt.Sprintf("on %s, %s", e.Host, text)
		} else if text != "" {
			return text
		}
	}
	return ""
}

func summary(differences []inspect.Difference) string {
	switch first, more := fmt.Sprintf("%s of `%s`", differences[0].Summary, differences[0].Tool), len(differences)-1; more {
	case 0:
		return first
	case 1:
		return first + ", and there is 1 more difference"
	default:
		return fmt.Sprintf("%s, and there are %d more differences", first, more)
	}
}

func agreement(f replay.Findings) string {
	var parts []string
	if alike := f.Compared - f.Fixed; alike > 0 {
		parts = append(parts, fmt.Sprintf("it answered %s as the old version does", calls(alike)))
	}
	if len(parts) > 0 && len(f.Noise) > 0 {
		parts[0] += fmt.Sprintf(", leaving aside %s of noise", counted(len(f.Noise), "field"))
	}
	if f.Fixed > 0 {
		parts = append(parts, fmt.Sprintf("it answered %s that the old version fails", calls(f.Fixed)))
	}
	if left := f.Skipped + f.Unanswered; left > 0 {
		parts = append(parts, fmt.Sprintf("%s could not be compared", calls(left)))
	}
	return strings.Join(parts, "; ")
}

func calls(n int) string { return counted(n, "call") }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func joined(now, before string) string {
	if before == "" {
		return now
	}
	return fmt.Sprintf("%s (before the canary, %s)", now, before)
}
