package fleetchaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

// The plugins. Only moody crashes, is disabled and is undeployed, so the others have few excuses.
const (
	lib   = "lib"
	app   = "app"  // calls lib, and needs its own major version of that
	desk  = "desk" // takes a new config without a restart
	moody = "moody"
)

func cast() []string { return []string{lib, app, desk, moody} }

// A world is a fleet, and the record of all that was done to it.
type world struct {
	t        *testing.T
	stage    string // the folder that the test shares with the plugins
	database *pgtest.Server
	members  []*member
	token    string
	client   *http.Client
	admins   chan string // those who have no command under way
	taken    atomic.Int64

	// These are read once the trouble is over.
	commits []*commit
	notes   []note

	mu      sync.Mutex // also guards what changes in a member
	orders  []*order
	remedy  kind // what moody seems to need in order to run, so that it mostly does
	calls   []call
	trouble []*trouble
}

// A member is one host. Only the test's own goroutine uses its rig.
type member struct {
	*world
	host  *rig.Host
	name  string
	proxy *pgtest.Proxy

	address   string // "" while it does not listen
	ready     bool
	run       int // counts its launches
	sightings []sighting
}

func newWorld(t *testing.T) *world {
	const admins = 12
	w := &world{
		t: t, database: pgtest.NewServer(t), stage: t.TempDir(), admins: make(chan string, admins),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: admins}},
	}
	if out, err := exec.Command(rig.Need(t, "go"), "build", "-buildvcs=false", "-o", w.path("actor"), "./testdata/actor").CombinedOutput(); err != nil {
		t.Fatalf("building the actor: %v\n%s", err, out)
	}
	callers := rig.M{}
	for i := range admins {
		name := fmt.Sprint("admin", i)
		callers[name] = rig.M{"token": tokenOf(name), "role": "admin"}
		w.admins <- name
	}
	f := rig.NewFleetOn(t, w.database.URL, 0)
	w.token = f.Token
	for i := range 3 {
		m := &member{world: w, name: fmt.Sprint("host", i+1), proxy: pgtest.NewProxy(t, w.database.URL)}
		f.Database = m.proxy.URL
		m.host = f.Add()
		m.host.Set("callers", callers)
		m.host.Set("reload.probation", "1s")
		m.host.Set("log.level", "warn")
		m.launch()
		w.members = append(w.members, m)
	}
	pgtest.Exec(t, w.database.URL, logCommits)
	t.Cleanup(w.tellStory)
	first := w.newOrder(deploy, lib, w.members[0], <-w.admins)
	for _, name := range cast() {
		first.versions = append(first.versions, version{name, "1.0.0", good})
	}
	if w.give(first); first.outcome != taken {
		t.Fatalf("the first deployment: %s", first.answer)
	}
	return w
}

func tokenOf(admin string) string { return "the-long-token-of-" + admin }

func (w *world) path(names ...string) string { return filepath.Join(w.stage, filepath.Join(names...)) }

// send makes a request of the host that runs at present. The status is 0 if there was no answer.
func (m *member) send(ctx context.Context, token, method, path string, body any) (status int, answer string) {
	m.mu.Lock()
	address := m.address
	m.mu.Unlock()
	if address == "" { // its last port may be somebody else's by now
		return 0, "it is down"
	}
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // the test's own values
	}
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	began := time.Now()
	request, _ := http.NewRequestWithContext(ctx, method, address+path, bytes.NewReader(text)) // likewise
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := m.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(response.Body)
	}
	if time.Since(began) >= rig.Patience {
		m.t.Errorf("%s %s on %s, begun at %s, did not end", method, path, m.name, clock(began))
	}
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// get reports whether the host has answered.
func (m *member) get(path string, into any) bool {
	status, answer := m.send(m.t.Context(), m.token, "GET", path, nil)
	return status == http.StatusOK && m.check(json.Unmarshal([]byte(answer), into))
}

// check may be called from any goroutine.
func (w *world) check(err error) (fine bool) {
	w.t.Helper()
	if err != nil {
		w.t.Error(err)
	}
	return err == nil
}

// until waits until there is no complaint, and fails the test with one that lasts.
func (w *world) until(invariant string, complaint func() string) {
	w.t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(50 * time.Millisecond) {
		if text := complaint(); text == "" {
			return
		} else if time.Now().After(deadline) {
			w.t.Errorf("%s: %s", invariant, text)
			return
		}
	}
}

// report fails the test with the first few breaches of an invariant.
func (w *world) report(invariant string, breaches []string) {
	w.t.Helper()
	if len(breaches) > 0 {
		w.t.Errorf("%s, %d times:\n%s", invariant, len(breaches), strings.Join(breaches[:min(5, len(breaches))], "\n"))
	}
}

func (w *world) sumUp() {
	troubles, orders, outcomes, served := map[string]int{}, map[kind]int{}, map[outcome]int{}, 0
	for _, trouble := range w.trouble {
		troubles[trouble.name]++
	}
	for _, o := range w.orders {
		orders[o.kind]++
		outcomes[o.outcome]++
	}
	for _, c := range w.calls {
		if c.failure == "" {
			served++
		}
	}
	automatic := 0
	for _, c := range w.commits {
		if c.isChange() && c.Record != nil && c.Record.Last.Automatic {
			automatic++
		}
	}
	w.t.Logf("seed %d: %d revisions, %d automatic rollbacks, %d starts and crashes; %d of %d calls served\ncommands: %v %v\ntrouble: %v",
		*seed, w.commits[len(w.commits)-1].Revision, automatic, len(w.notes), served, len(w.calls), orders, outcomes, troubles)
}

// tellStory writes all that has happened, in order, for whoever must find out why the test failed.
func (w *world) tellStory() {
	if !w.t.Failed() {
		return
	}
	var lines []string
	for _, o := range w.orders {
		lines = append(lines, o.String())
	}
	for _, c := range w.commits {
		lines = append(lines, c.String())
	}
	for _, n := range w.notes {
		lines = append(lines, n.String())
	}
	for _, t := range w.trouble {
		lines = append(lines, fmt.Sprintf("%s, %s: %s %s", t.span, t.target, t.name, t.plugin))
	}
	slices.Sort(lines)
	w.t.Logf("the story:\n%s", strings.Join(lines, "\n"))
}

// A span is a stretch of time, which goes on while to is zero.
type span struct{ from, to time.Time }

func (s span) meets(other span) bool {
	return (other.to.IsZero() || !s.from.After(other.to)) && (s.to.IsZero() || !other.from.After(s.to))
}

func (s span) has(t time.Time) bool { return s.meets(span{t, t}) }
func (s span) String() string       { return clock(s.from) + " to " + clock(s.to) }

func clock(t time.Time) string { return t.Local().Format("15:04:05.000") }

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }
