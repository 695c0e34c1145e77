package canary

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"
)

// A queue is a plugin whose calls overlap, and its callers.
type queue struct {
	workers int  // of each version; 0 is one for each call
	shared  bool // all calls take turns on the workers, as threads do on a processor
	callers int  // who never pause; with 0, calls come at random, at 95% of what the old version can bear, or 16 at once
	sticky  bool // each caller is one session
}

func queues() (all []queue) {
	for _, q := range []queue{{workers: 1}, {workers: 1, shared: true}, {workers: 4}, {}} {
		for _, q.callers = range []int{4, 16, 64, 0} {
			all = append(all, q)
		}
		q.callers, q.sticky = 16, true
		all = append(all, q)
	}
	return all
}

func (q queue) String() string {
	return fmt.Sprintf("workers=%d,shared=%t,callers=%d,sticky=%t", q.workers, q.shared, q.callers, q.sticky)
}

func (q queue) world(median time.Duration, sigma float64, v version) world {
	return world{new: v, median: median, sigma: sigma, queue: &q}
}

// A job is a call in flight. Its times are in nanoseconds.
type job struct {
	Run
	caller      int
	began, left float64
}

// overlap plays one rollout of a queue. Calls in flight stay so as the share rises.
type overlap struct {
	*simulation
	now, next float64
	jobs      [2][]job // of the old version and the new one, in the order of arrival
	places    []float64
}

func (o *overlap) send(share, caller int) {
	if o.queue.sticky && o.places[caller] < float64(share) {
		share = 100
	} else if o.queue.sticky {
		share = 0
	}
	run, side := o.call(share), 0
	if run.New {
		side = 1
	}
	if run.Running = int64(len(o.jobs[side]) + 1); run.Running > 100 {
		return // or an overloaded version's queue would have no end
	}
	o.jobs[side] = append(o.jobs[side], job{run, caller, o.now, float64(run.Duration)})
}

// working returns the jobs of one version that make progress, and how fast.
func (o *overlap) working(side int) (_ []job, speed float64) {
	jobs, workers := o.jobs[side], o.queue.workers
	switch {
	case workers == 0 || len(jobs) <= workers:
		return jobs, 1
	case o.queue.shared:
		return jobs, float64(workers) / float64(len(jobs))
	}
	return jobs[:workers], 1
}

// finish runs until a call ends.
func (o *overlap) finish(share int) job {
	for {
		side, first, wait := -1, 0, math.Inf(1)
		if o.queue.callers == 0 {
			wait = o.next - o.now
		}
		for s := range o.jobs {
			jobs, speed := o.working(s)
			for i := range jobs {
				if jobs[i].left < wait*speed {
					side, first, wait = s, i, jobs[i].left/speed
				}
			}
		}
		o.now += wait
		for s := range o.jobs {
			jobs, speed := o.working(s)
			for i := range jobs {
				jobs[i].left -= wait * speed
			}
		}
		if side >= 0 {
			ended := o.jobs[side][first]
			o.jobs[side] = slices.Delete(o.jobs[side], first, first+1)
			ended.Duration = time.Duration(o.now - ended.began)
			return ended
		}
		o.send(share, 0)
		atOnce := 16.0
		if o.queue.workers > 0 {
			atOnce = 0.95 * float64(o.queue.workers)
		}
		o.next += o.random.ExpFloat64() * float64(o.median) * math.Exp(o.sigma*o.sigma/2) / atOnce
	}
}

func (o *overlap) share(share int) Verdict {
	for caller := len(o.places); caller < o.queue.callers; caller++ {
		// The first two keep either version from having no session at all.
		o.places = append(o.places, []float64{0, 99, 100 * o.random.Float64()}[min(caller, 2)])
		o.send(share, caller)
	}
	var tally Tally
	for {
		ended := o.finish(share)
		tally.Add(ended.Run)
		if o.queue.callers > 0 {
			o.send(share, ended.caller)
		}
		if o.allCalls++; ended.New {
			o.newCalls++
		}
		if o.allCalls%(2*o.every) == 0 {
			if verdict, _ := Judge(tally.counts); verdict != Waiting {
				return verdict
			}
		}
	}
}

func TestAQueueNeitherDropsNorExcuses(t *testing.T) {
	var equal endings
	for _, q := range queues() {
		if q.callers == 16 || q.callers == 0 && q.workers == 1 {
			equal = append(equal, q.world(200*time.Millisecond, 0.3, version{}).play(2, 50, 75)...)
		}
	}
	if equal.percent(Sound) < 95 {
		t.Errorf("equal versions: %v", equal)
	}
	for _, workers := range []int{0, 1, 4} {
		q := queue{workers: workers, callers: 16}
		worse := append(q.world(time.Millisecond, 0.3, version{plus: 50 * time.Millisecond}).play(3, 5, 25),
			q.world(200*time.Millisecond, 0.3, version{times: 3}).play(5, 50)...)
		if worse.percent(Worse) < 100 {
			t.Errorf("slower versions, with %v: %v", q, worse)
		}
	}
}
