package canary

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// bound is the score at which a difference is taken as shown. By chance alone,
	// a score reaches it about once in that many shares at most, however often it is read.
	bound = 60
	// A pool leans once "twice as often" is that much likelier than "equal", and one handler once its score passes that.
	poolLeans    = 1.5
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
	handlers int // how many handlers it sums up, if it is a pool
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
	for i, r := range [len(e)]float64{2, 4, 16, 64} {
		ofOld := 1 / (r*q + 1 - q)
		e[i] = float64(s.new.bad)*math.Log(r*ofOld) + float64(s.old.bad)*math.Log(ofOld)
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

// weigh gives half of the score to single handlers, so that a busy one hides no other, and half to pools,
// so that a rise in all handlers adds up. A mean of such scores is as rarely large by chance as one of them.
func (all splits) weigh() (f finding) {
	var most float64
	consider := func(s split, part float64, leans bool) {
		if f.score += part; leans && part > most {
			f.leans, f.split, most = true, s, part
		}
	}
	var tools, hooks pool
	for _, s := range all {
		e := s.evidence()
		score := e.score()
		consider(s, score/float64(2*len(all)), score > handlerLeans)
		if isHook(s.handler) {
			hooks.add(s, e)
		} else {
			tools.add(s, e)
		}
	}
	pools := slices.DeleteFunc([]pool{tools, hooks}, func(p pool) bool { return p.handlers == 0 })
	for _, p := range pools {
		consider(p.split, p.product.score()/float64(2*len(pools)), math.Exp(p.product[0]) > poolLeans)
	}
	return f
}

// A pool multiplies the ratios of its handlers. Each has its own q, so another mix of them is no evidence.
type pool struct {
	split
	product evidence
}

func (p *pool) add(s split, e evidence) {
	p.handler, p.handlers = s.handler, p.handlers+1
	p.old.calls, p.old.bad = p.old.calls+s.old.calls, p.old.bad+s.old.bad
	p.new.calls, p.new.bad = p.new.calls+s.new.calls, p.new.bad+s.new.bad
	for i := range e {
		p.product[i] += e[i]
	}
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
	if s.handlers > 1 {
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
