package canary

import (
	"fmt"
	"math"
	"strings"
)

const (
	// bound is the score at which a difference is taken as shown. By chance alone,
	// a score reaches it about once in that many shares at most, however often it is read.
	bound = 60
	// A score leans once it passes these. One handler of many does so by chance more easily.
	poolLeans    = 1
	handlerLeans = 5
)

// An arm is the calls of one handler in one version, and how many of them went badly.
type arm struct {
	calls, bad int64
	cohorts    cohorts
}

func (a arm) rate() float64 { return float64(a.bad) / float64(max(a.calls, 1)) }

// A split is how the bad calls of a handler, or of a pool of them, fell between the versions.
type split struct {
	handler  string
	pool     int // how many handlers it sums up, if it is a pool
	old, new arm
}

type splits []split

// evidence has the logarithm of a likelihood ratio for each guess at how many times as often the new version goes badly.
type evidence [4]float64

// evidence weighs each bad call by the share q of the calls that the new version really had: one of
// its own multiplies the ratio by r/(rq+1-q), and one of the old version by 1/(rq+1-q).
func (s split) evidence() (e evidence) {
	if s.old.calls == 0 || s.new.calls == 0 || s.old.bad+s.new.bad == 0 {
		return e
	}
	q := float64(s.new.calls) / float64(s.new.calls+s.old.calls)
	for i, doublings := range [len(e)]int{1, 2, 4, 6} {
		r := float64(int(1) << doublings)
		e[i] = float64(s.new.bad)*float64(doublings)*math.Ln2 - float64(s.new.bad+s.old.bad)*math.Log(r*q+1-q)
	}
	return e
}

// score is the mean of the ratios. It may be infinite.
func (e evidence) score() (mean float64) {
	for _, logRatio := range e {
		mean += math.Exp(logRatio) / float64(len(e))
	}
	return mean
}

// A finding is what the splits of all handlers say against the new version.
type finding struct {
	score float64
	leans bool
	split // the one that says most
}

func (f finding) shown() bool { return f.score >= bound }

// weigh gives half of the score to single handlers, so that a busy one hides no other. The other half is
// for the tools as one pool and the hooks as another, where the ratios of the handlers multiply, so that a rise
// in all of them adds up. Products and means of such ratios are as rarely large by chance as one of them.
func (all splits) weigh() (f finding) {
	var most float64
	consider := func(s split, e evidence, among int, leansOver float64) {
		score := e.score()
		part := score / float64(2*among)
		f.score += part
		if score > leansOver && (!f.leans || part > most) {
			f.leans, f.split, most = true, s, part
		}
	}
	var pools [2]struct {
		split
		sum evidence
	}
	for _, s := range all {
		e := s.evidence()
		consider(s, e, len(all), handlerLeans)
		pool := &pools[0]
		if isHook(s.handler) {
			pool = &pools[1]
		}
		pool.add(s)
		for i := range e {
			pool.sum[i] += e[i]
		}
	}
	for _, pool := range pools {
		if pool.pool > 0 {
			consider(pool.split, pool.sum, min(pools[0].pool, 1)+min(pools[1].pool, 1), poolLeans)
		}
	}
	return f
}

func (s *split) add(other split) {
	s.handler = other.handler
	s.pool++
	s.old.calls, s.old.bad = s.old.calls+other.old.calls, s.old.bad+other.old.bad
	s.new.calls, s.new.bad = s.new.calls+other.new.calls, s.new.bad+other.new.bad
}

// mirrored swaps the versions, in order to weigh what speaks against the old one.
func (all splits) mirrored() splits {
	mirror := make(splits, len(all))
	for i, s := range all {
		mirror[i] = split{handler: s.handler, old: s.new, new: s.old}
	}
	return mirror
}

// subject names a split for operators: "`total`", "hook `pre_tool_call`" or "the plugin".
func (s split) subject() string {
	if s.pool > 1 {
		return "the plugin"
	}
	switch kind, name, found := strings.Cut(s.handler, "/"); {
	case !found:
		return "`" + kind + "`"
	case name == "*":
		return "a less used " + kind
	case kind == "tool":
		return "`" + name + "`"
	default:
		return kind + " `" + name + "`"
	}
}

func (s split) says(verb string) string {
	said := fmt.Sprintf("%s %s in %d of %d calls", s.subject(), verb, s.new.bad, s.new.calls)
	if s.old.calls == 0 {
		return said + ", and the old version has had none to compare"
	}
	return fmt.Sprintf("%s, and the old version in %d of %d", said, s.old.bad, s.old.calls)
}
