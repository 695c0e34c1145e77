package fleetchaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

// A note is what a plugin has written down.
type note struct {
	Event, Host, Plugin, Version string
	Run                          int
	Time                         time.Time
}

func (n note) String() string {
	return fmt.Sprintf("%s: %s of %s %s on %s, in its run %d", clock(n.Time), n.Event, n.Plugin, n.Version, n.Host, n.Run)
}

func (w *world) readNotes() {
	text, err := os.ReadFile(w.path("notes"))
	w.check(err)
	for line := range bytes.Lines(text) {
		var n note
		w.check(json.Unmarshal(line, &n))
		w.notes = append(w.notes, n)
	}
}

// A sighting shows that by some time a host had been told of a revision. A start that it had begun
// before may be noted after, so that only counts for the plugins that it was not at work on.
type sighting struct {
	time     time.Time
	run      int
	revision int64
	settled  []string
}

// A standing is what a host says of itself.
type standing struct {
	Self, Ready, Lagging bool
	Revision             int64
	Plugins              []struct {
		Name              string
		Lagging, Changing bool
	}
}

func (m *member) look() (self standing) {
	m.mu.Lock()
	run, began := m.run, time.Now()
	m.mu.Unlock()
	var answer struct{ Hosts []standing }
	if !m.get("/v1/hosts", &answer) {
		return self
	}
	self = answer.Hosts[slices.IndexFunc(answer.Hosts, func(h standing) bool { return h.Self })]

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run != run || m.address == "" {
		return self
	}
	s := sighting{time.Now(), run, self.Revision, cast()}
	var lagging []string
	for _, p := range self.Plugins {
		if p.Changing {
			s.settled = slices.DeleteFunc(s.settled, func(name string) bool { return name == p.Name })
		}
		if p.Changing || p.Lagging {
			lagging = append(lagging, p.Name)
		}
	}
	m.sightings, m.ready = append(m.sightings, s), self.Ready
	for _, t := range m.trouble {
		if t.member == m && t.to.IsZero() && !t.cured.IsZero() && t.cured.Before(began) && self.Ready && !slices.ContainsFunc(lagging, t.afflicts) {
			t.to = s.time
		}
	}
	return self
}

// revisionAt returns the last revision that the host is known to have had by some time.
func (m *member) revisionAt(t time.Time) (revision int64) {
	for _, s := range m.sightings {
		if s.time.Before(t) {
			revision = max(revision, s.revision)
		}
	}
	return revision
}

// toldBefore returns the last revision that the host had been told of when it began a start.
func (m *member) toldBefore(start note) (revision int64) {
	for _, s := range m.sightings {
		if s.run < start.Run || s.run == start.Run && s.time.Before(start.Time) && slices.Contains(s.settled, start.Plugin) {
			revision = max(revision, s.revision)
		}
	}
	return revision
}

// checkStarts expects no host to start a version that it knows to be rejected, and none but its prover one that the fleet never took.
func (w *world) checkStarts() {
	var rejected, unproven []string
	provers, digests := map[[2]string]string{}, map[[2]string]string{}
	for _, o := range w.orders {
		for _, v := range o.versions {
			provers[[2]string{v.plugin, v.number}] = o.member.name
		}
	}
	for _, c := range w.commits {
		if c.Record != nil {
			digests[[2]string{c.Plugin, c.Record.Current.Version}] = c.Record.Current.Digest
		}
	}
	for _, start := range w.notes {
		if start.Event != "start" {
			continue
		}
		key, m := [2]string{start.Plugin, start.Version}, w.memberNamed(start.Host)
		if digests[key] == "" && provers[key] != start.Host {
			unproven = append(unproven, start.String())
		}
		if c := w.rejection(start, digests[key], m.toldBefore(start)); c != nil && !w.wasReloading(m, start) {
			rejected = append(rejected, fmt.Sprintf("%v, which had been told of revision %d; %v", start, m.toldBefore(start), c))
		}
	}
	w.report("a host started a version after it was told of its rejection", rejected)
	w.report("a version that the fleet never took started on a second host", unproven)
}

// rejection returns the commit, up to a revision, that has rejected a version, unless the fleet had taken that back by its start.
func (w *world) rejection(start note, digest string, told int64) (rejection *commit) {
	for _, c := range w.commits {
		switch r := c.Record; {
		case c.Plugin != start.Plugin || r == nil || c.Time.After(start.Time):
		case r.Current.Digest == digest, r.Pin != nil && r.Pin.Rejected.Digest == digest && !slices.Contains(r.Rejected, digest):
			rejection = nil
		case rejection == nil && c.Revision <= told && slices.Contains(r.Rejected, digest):
			rejection = c
		}
	}
	return rejection
}

// wasReloading reports whether an admin had asked this host to try a rejected version again.
func (w *world) wasReloading(m *member, start note) bool {
	return slices.ContainsFunc(w.orders, func(o *order) bool {
		together := o.plugin == start.Plugin || slices.Contains([]string{lib + app, app + lib}, o.plugin+start.Plugin)
		return o.kind == reload && o.member == m && together && o.has(start.Time)
	})
}

func (w *world) memberNamed(name string) *member {
	return w.members[slices.IndexFunc(w.members, func(m *member) bool { return m.name == name })]
}
