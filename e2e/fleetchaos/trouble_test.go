package fleetchaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A trouble is something that the test does to a host, or to the database.
type trouble struct {
	span
	name, target string
	member       *member
	plugin       string    // for a sickness, the one that cannot load there
	cured        time.Time // a sickness lasts beyond that, until the host has caught up
}

// A deed begins a trouble, and returns what ends it.
type deed struct {
	name  string
	begin func(*member) (end func())
}

const (
	killed    = "host killed"
	restarted = "host restarted"
	wiped     = "host wiped"
	sick      = "plugin sick"
)

func (w *world) deeds(dice *rand.Rand) []deed {
	return []deed{
		{killed, (*member).kill},
		{killed, (*member).kill},
		{restarted, func(m *member) func() {
			wait := m.terminate()
			return func() { wait(); m.launch() }
		}},
		{wiped, func(m *member) func() {
			wait := m.terminate() // or each command would wait 10 s for the host that it was
			return func() { wait(); m.host.Remove(".plughost"); m.launch() }
		}},
		{"host frozen", func(m *member) func() {
			m.host.Signal(syscall.SIGSTOP)
			return func() { m.host.Signal(syscall.SIGCONT) }
		}},
		{"host cut off", func(m *member) func() { m.proxy.Cut(); return m.proxy.Mend }},
		{"host unheard", func(m *member) func() {
			m.proxy.DropAfter(dice.Int64N(20_000))
			return func() { m.proxy.Cut(); m.proxy.Mend() }
		}},
		{"database killed", func(*member) func() { w.database.Kill(); return w.database.Start }},
		{"database stopped", func(*member) func() { w.database.Stop(); return w.database.Start }},
		{sick, func(m *member) func() { return m.sicken(lib) }},
		{sick, func(m *member) func() { return m.sicken(moody) }},
	}
}

// makeTrouble deals the deeds out like cards, so that even the shortest run has them all. Several go on
// at once, but a host's process, its link and its plugins each have one at a time.
func (w *world) makeTrouble(dice *rand.Rand) {
	type pending struct {
		due time.Time
		end func()
	}
	busy := map[string]pending{}
	var deck []deed
	var last time.Time
	var quota int64 // of commands taken, for which the next deed waits, so that a slow machine has as many
	for over := time.Now().Add(*length); ; time.Sleep(10 * time.Millisecond) {
		for target, p := range busy {
			if time.Now().After(p.due) {
				p.end()
				delete(busy, target)
			}
		}
		switch done := w.t.Failed() || len(deck) == 0 && time.Now().After(over); {
		case done && len(busy) == 0:
			w.check(os.WriteFile(w.path("calm"), nil, 0o600))
			return
		case done, time.Since(last) < 200*time.Millisecond, w.taken.Load() < quota && time.Since(last) < 3*time.Second:
			continue
		case len(deck) == 0:
			deck = w.deeds(dice)
			dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if d, m := deck[0], oneOf(dice, w.members...); busy[d.target(m)].end == nil {
			busy[d.target(m)] = pending{time.Now().Add(d.length(dice)), d.do(m)}
			deck, last, quota = deck[1:], time.Now(), w.taken.Load()+dice.Int64N(8)
		}
	}
}

func (d deed) target(m *member) string {
	switch {
	case strings.HasPrefix(d.name, "database"):
		return "database"
	case d.name == "host cut off", d.name == "host unheard":
		return m.name + "'s link"
	case d.name == sick:
		return m.name + "'s plugins"
	}
	return m.name
}

func (d deed) length(dice *rand.Rand) time.Duration {
	switch {
	case strings.HasPrefix(d.name, "database"): // nothing can be changed meanwhile
		return upTo(dice, 600*time.Millisecond)
	case d.name == sick:
		return time.Second + upTo(dice, 2*time.Second)
	}
	return 200*time.Millisecond + upTo(dice, 1300*time.Millisecond)
}

func (d deed) do(m *member) (end func()) {
	t := &trouble{span: span{from: time.Now()}, name: d.name, target: d.target(m), member: m}
	m.mu.Lock()
	m.trouble = append(m.trouble, t)
	m.mu.Unlock()
	undo := d.begin(m)
	return func() {
		undo()
		m.mu.Lock()
		defer m.mu.Unlock()
		if t.cured = time.Now(); t.name != sick {
			t.to = t.cured
		}
	}
}

// sicken keeps every version of a plugin from loading on one host.
func (m *member) sicken(plugin string) (cure func()) {
	m.mu.Lock()
	m.trouble[len(m.trouble)-1].plugin = plugin
	m.mu.Unlock()
	sign := m.path(m.name + "-fails-" + plugin)
	m.check(os.WriteFile(sign, nil, 0o600))
	return func() { m.check(os.Remove(sign)) }
}

func (m *member) kill() (launch func()) {
	m.listenAt("")
	m.host.Kill()
	return m.launch
}

func (m *member) terminate() (wait func()) {
	m.listenAt("")
	m.client.CloseIdleConnections() // one that was dialled but never used would delay the shutdown
	m.host.Signal(syscall.SIGTERM)
	return func() {
		if err := m.host.Wait(); err != nil {
			m.t.Errorf("%s did not stop cleanly: %v", m.name, err)
		}
	}
}

// launch starts the host. Unless it says that it cannot reach the database, it is thereby told all that any host knew.
func (m *member) launch() {
	m.mu.Lock()
	m.run++
	told := sighting{time: time.Now(), run: m.run, settled: cast()}
	for _, other := range m.members {
		told.revision = max(told.revision, other.revisionAt(told.time))
	}
	m.mu.Unlock()
	// A longer value would be taken for a secret, and masked in answers.
	m.host.Env = append(m.host.Env, "CHAOS_HOST="+strings.TrimPrefix(m.name, "host"), fmt.Sprint("CHAOS_RUN=", told.run))
	logged := len(m.host.Log())
	if m.host.Launch(); !strings.Contains(m.host.Log()[logged:], "cut off from the fleet's database") {
		m.mu.Lock()
		m.sightings = append(m.sightings, told)
		m.mu.Unlock()
	}
	m.listenAt(m.host.URL)
}

func (m *member) listenAt(address string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.address, m.ready = address, false
}

// wasDown reports whether the host was being stopped or started at some point of a span.
func (m *member) wasDown(during span) bool {
	return slices.ContainsFunc(m.trouble, func(t *trouble) bool {
		return t.member == m && slices.Contains([]string{killed, restarted, wiped}, t.name) && t.meets(during)
	})
}

// wasSick reports likewise whether a plugin could not load there, or the one that it goes together with.
func (m *member) wasSick(plugin string, during span) bool {
	return slices.ContainsFunc(m.trouble, func(t *trouble) bool { return t.member == m && t.afflicts(plugin) && t.meets(during) })
}

func (t *trouble) afflicts(plugin string) bool {
	return t.plugin == plugin || t.plugin == lib && plugin == app
}
