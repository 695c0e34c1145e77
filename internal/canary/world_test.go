package canary

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// A version is how simulated code behaves.
type version struct {
	faults, errors float64
	times          float64       // as long as the world's median; 0 is 1
	plus           time.Duration // on top of that
	last           *version      // how the last tool behaves, if not like the rest
}

// A world is the traffic of a simulated rollout.
type world struct {
	old, new version
	tools    int           // the nth is called 1/n as often as the first; 0 is 1
	median   time.Duration // of log-normal durations; 0 leaves them unmeasured
	sigma    float64
	hiccups  bool // the new version starts cold, and each share has one stall

	// With sessions, that many are open at once, and each makes sessionCalls on average.
	// One in ten is clumsy: it has that rate of tool errors or faults, whichever version it meets.
	sessions, sessionCalls int
	clumsy                 version

	queue *queue // if calls overlap
}

type session struct {
	percentile float64
	cohort     uint64
	clumsy     bool
}

// An ending is how a rollout ended, at which step of its plan, and after how many calls.
type ending struct {
	verdict            Verdict
	step               int
	newCalls, allCalls int
}

// simulation plays rollouts in one world.
type simulation struct {
	world
	random *rand.Rand
	every  int
	names  []string // each as often as it is called
	open   []session
	ending
}

func (w world) simulate(seed uint64, every int) *simulation {
	s := &simulation{world: w, every: every, random: rand.New(rand.NewPCG(seed, 0))}
	for tool := range max(w.tools, 1) {
		name := fmt.Sprint("tool/", tool)
		for range 100 / (tool + 1) {
			s.names = append(s.names, name)
		}
	}
	return s
}

func (s *simulation) rollout(plan []int) ending {
	s.ending, s.open = ending{}, s.open[:0]
	for range s.sessions {
		s.open = append(s.open, s.newSession())
	}
	share := s.share
	if s.queue != nil {
		share = (&overlap{simulation: s}).share
	}
	for s.step = range plan {
		if s.verdict = share(plan[s.step]); s.verdict != Sound {
			break
		}
	}
	return s.ending
}

// share judges as under a slow trickle: after each failure of the new version, when a score
// can jump, and at every few calls of the version with the smaller share.
func (s *simulation) share(share int) Verdict {
	const inFlight, delay = 16, 800 * time.Millisecond
	var tally Tally
	stall, smaller := s.random.IntN(enoughCalls*100/share), 0
	for call := 0; ; call++ {
		run := s.call(share)
		if s.allCalls++; run.New {
			s.newCalls++
		}
		if s.hiccups && (run.New && s.newCalls <= inFlight || call >= stall && call < stall+inFlight) {
			run.Duration += delay
		}
		tally.Add(run)
		due := run.New && run.Outcome != OK
		if run.New == (share <= 50) {
			smaller++
			due = due || smaller%s.every == 0
		}
		if due {
			if verdict, _ := Judge(tally.counts); verdict != Waiting {
				return verdict
			}
		}
	}
}

func (s *simulation) newSession() session {
	return session{s.random.Float64() * 100, s.random.Uint64(), s.sessions > 0 && s.random.IntN(10) == 0}
}

func (s *simulation) caller() session {
	if s.sessions == 0 {
		return s.newSession()
	}
	caller := &s.open[s.random.IntN(s.sessions)]
	if s.random.IntN(s.sessionCalls) == 0 {
		*caller = s.newSession()
	}
	return *caller
}

func (s *simulation) call(share int) Run {
	caller := s.caller()
	run := Run{Handler: s.names[s.random.IntN(len(s.names))], New: caller.percentile < float64(share), Cohort: caller.cohort}
	v := s.old
	if run.New {
		v = s.new
	}
	if v.last != nil && run.Handler == s.names[len(s.names)-1] {
		v = *v.last
	}
	if caller.clumsy {
		v.faults, v.errors = v.faults+s.clumsy.faults, v.errors+s.clumsy.errors
	}
	switch luck := s.random.Float64(); {
	case luck < v.faults:
		run.Outcome = Fault
	case luck < v.faults+v.errors:
		run.Outcome = Error
	}
	if s.median > 0 {
		run.Duration = time.Duration(float64(s.median)*cmp.Or(v.times, 1)*math.Exp(s.sigma*s.random.NormFloat64())) + v.plus
	}
	return run
}
