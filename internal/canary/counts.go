package canary

import (
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/histogram"
	"github.com/plughost/plughost/internal/observe"
)

const (
	// Handlers beyond maxHandlers are counted together, under one of two names.
	maxHandlers = 128
	otherTools  = "tool/*"
	otherHooks  = "hook/*"

	// coldCalls is how many of a handler's first calls on each host may be slow from a cold start.
	coldCalls = 16
)

// Counts are what a canary has seen at one share. Hosts exchange them as JSON.
type Counts struct {
	Handlers []Handler `json:"handlers,omitempty"` // by name
}

// Handler is how one handler has fared in each version.
type Handler struct {
	Name string `json:"name"`
	Old  Side   `json:"old,omitzero"`
	New  Side   `json:"new,omitzero"`
}

// Side is how one handler has fared in one version.
type Side struct {
	Calls  int64 `json:"calls"`
	Faults int64 `json:"faults,omitempty"`
	Errors int64 `json:"errors,omitempty"`
	// Erring and Faulting are the cohorts with the most errors and faults.
	Erring   cohorts `json:"erring,omitempty"`
	Faulting cohorts `json:"faulting,omitempty"`
	Seen     census  `json:"seen,string"`
	// Cold has the durations of each host's first successes, and Warm those of the rest.
	Cold histogram.Histogram `json:"cold,omitzero"`
	Warm histogram.Histogram `json:"warm,omitzero"`
	// Load is how the warm durations depend on the number of calls that were running.
	Load fit `json:"load,omitzero"`
}

// Merge adds up the counts of several hosts. The sum shares no memory with them.
func Merge(all ...Counts) (sum Counts) {
	for _, counts := range all {
		for _, h := range counts.Handlers {
			into := sum.handler(h.Name)
			into.Old.merge(h.Old)
			into.New.merge(h.New)
		}
	}
	return sum
}

// Figures sums up each version, over all its handlers.
func (c Counts) Figures() (old, new inspect.Figures) {
	var sum Handler
	for _, h := range c.Handlers {
		sum.Old.merge(h.Old)
		sum.New.merge(h.New)
	}
	return sum.Old.figures(), sum.New.figures()
}

// handler finds or makes the place where a name is counted.
func (c *Counts) handler(name string) *Handler {
	i, found := slices.BinarySearchFunc(c.Handlers, name, func(h Handler, name string) int { return strings.Compare(h.Name, name) })
	switch {
	case found:
	case len(c.Handlers) < maxHandlers || name == otherTools || name == otherHooks:
		c.Handlers = slices.Insert(c.Handlers, i, Handler{Name: name})
	case isHook(name):
		return c.handler(otherHooks)
	default:
		return c.handler(otherTools)
	}
	return &c.Handlers[i]
}

func isHook(handler string) bool { return strings.HasPrefix(handler, "hook/") }

func (s *Side) add(run Run) {
	s.Calls++
	s.Seen.add(run.Cohort)
	switch {
	case run.Outcome == Fault:
		s.Faults++
		s.Faulting.add(cohort{run.Cohort, 1})
	case run.Outcome == Error:
		s.Errors++
		s.Erring.add(cohort{run.Cohort, 1})
	case run.Duration <= 0:
	case s.Cold.Count < coldCalls:
		s.Cold.Add(run.Duration)
	default:
		s.Warm.Add(run.Duration)
		s.Load.add(run)
	}
}

func (s *Side) merge(other Side) {
	s.Calls, s.Faults, s.Errors = s.Calls+other.Calls, s.Faults+other.Faults, s.Errors+other.Errors
	s.Erring.merge(other.Erring)
	s.Faulting.merge(other.Faulting)
	s.Seen |= other.Seen
	s.Load.merge(other.Load)
	s.Cold.Merge(other.Cold)
	s.Warm.Merge(other.Warm)
}

func (s *Side) durations() (all histogram.Histogram) {
	all.Merge(s.Warm)
	all.Merge(s.Cold)
	return all
}

func (s *Side) figures() inspect.Figures {
	all := s.durations()
	return inspect.Figures{
		Calls: s.Calls, Faults: s.Faults, Errors: s.Errors,
		P50MS: observe.Milliseconds(all.Percentile(50)), P95MS: observe.Milliseconds(all.Percentile(95)),
	}
}
