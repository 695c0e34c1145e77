package fleetchaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/pgtest"
)

type call struct {
	span
	member  *member
	plugin  string
	failure string
}

type result struct {
	Version string
	Config  map[string]int
	Lib     *result
}

// call asks a host that is ready, as a balancer would.
func (m *member) call(dice *rand.Rand) {
	m.mu.Lock()
	ready := m.ready
	m.mu.Unlock()
	if ready {
		m.ask(oneOf(dice, app, desk, moody))
	}
}

func (m *member) ask(plugin string) (_ result, failure string) {
	c := call{span: span{from: time.Now()}, member: m, plugin: plugin}
	var answer struct{ Result result }
	if status, text := m.send(m.t.Context(), m.token, "POST", "/v1/tools/"+plugin+"/ask", struct{}{}); status != http.StatusOK {
		c.failure = fmt.Sprint(status, " ", text)
	} else if m.check(json.Unmarshal([]byte(text), &answer)) && plugin == app && majorOf(answer.Result.Version) != majorOf(answer.Result.Lib.Version) {
		m.t.Errorf("%s: app ran beside a lib that it does not fit, on %s: %s", clock(c.from), m.name, text)
	}
	c.to = time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, c)
	return answer.Result, c.failure
}

// checkCalls allows a call to fail only for what the test has done to that host or that plugin. An outage of the database is no excuse.
func (w *world) checkCalls() {
	var breaches []string
	for _, c := range w.calls {
		if m := c.member; c.failure != "" && !m.wasDown(c.span) && !m.wasSick(c.plugin, c.span) && !w.wasOff(c) && !w.crashed(m, c.plugin, c.span) {
			breaches = append(breaches, fmt.Sprintf("%s, %s on %s: %s", c.span, c.plugin, m.name, c.failure))
		}
	}
	w.report("a call failed for no reason of the test's", breaches)
}

// wasOff reports whether a call's plugin was disabled or undeployed in a revision that its host may have been at.
func (w *world) wasOff(failed call) (off bool) {
	known := failed.member.revisionAt(failed.from)
	for _, c := range w.commits {
		if c.Plugin == failed.plugin && c.Time.Before(failed.to) {
			off = off && c.Revision > known || c.Record == nil || c.Record.Disabled
		}
	}
	return off
}

// crashed reports whether a plugin crashed on a host during a span, or had done so before and was yet to start again.
func (w *world) crashed(m *member, plugin string, during span) bool {
	var down span
	for _, n := range w.notes {
		switch {
		case n.Host != m.name || n.Plugin != plugin || n.Time.After(during.to):
		case n.Event == "crash":
			down = span{from: n.Time}
		case down.to.IsZero():
			down.to = n.Time
		}
	}
	return !down.from.IsZero() && down.meets(during)
}

// checkHistory expects each host's served calls in the fleet's history, once. A kill loses the last
// records, and a wipe those that waited for the database.
func (w *world) checkHistory() {
	for _, m := range w.members {
		least, most := 0, 0
		for _, c := range w.calls {
			if c.member != m || c.plugin != desk {
				continue
			}
			if most++; c.failure == "" && !m.mayHaveLost(c) {
				least++
			}
		}
		w.until("the history does not match the calls", func() string {
			n := pgtest.Query[int](w.t, w.database.URL, `SELECT count(*) FROM plughost_calls WHERE tool = 'desk/ask' AND host = '`+m.name+`'`)
			return unless(least <= n && n <= most, fmt.Sprintf("it has %d calls of desk on %s, and should have %d to %d", n, m.name, least, most))
		})
	}
	for what, query := range map[string]string{
		"calls":                  `SELECT count(*) - count(DISTINCT id) FROM plughost_calls`,
		"entries of the journal": `SELECT count(*) - count(DISTINCT (host, time, plugin, version, state, reason)) FROM plughost_journal`,
	} {
		if n := pgtest.Query[int](w.t, w.database.URL, query); n != 0 {
			w.t.Errorf("the history has %d %s twice", n, what)
		}
	}
}

func (m *member) mayHaveLost(c call) bool {
	return slices.ContainsFunc(m.trouble, func(t *trouble) bool {
		reach := map[string]time.Duration{killed: time.Second, wiped: 10 * time.Second}[t.name]
		return t.member == m && reach > 0 && c.meets(span{t.from.Add(-reach), t.to})
	})
}

func unless(fine bool, complaint string) string {
	if fine {
		return ""
	}
	return complaint
}
