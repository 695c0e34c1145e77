package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

// A world is a host, its plugins, and the record of all that was done to them.
type world struct {
	*host.Host
	t    *testing.T
	dir  string
	cast []*player

	served, denied, malformed, edits atomic.Int64

	mu       sync.Mutex
	trips    []trip // by the ID of the call
	failures []failure
	outages  []*outage
	deeds    map[string]int
}

// A player is one plugin. Only its own troublemaker changes it.
type player struct {
	*world
	name   string
	traits []string // see testdata/actor
	needs  []string
	hook   rig.M

	immortal  bool // it is never killed, so its count must be exact
	permanent bool // it is never removed, so its hook must see every call

	editors []*editor // they share its config.json, which its troublemaker leaves alone

	edition, kills int
}

func newCast() []*player {
	onVault := func(priority int, guard bool) rig.M {
		return rig.M{"name": "pre_tool_call", "tools": []string{"vault/visit"}, "priority": priority, "guard": guard}
	}
	return []*player{
		{name: "front", needs: []string{"middle", "side", "vault"}},
		{name: "middle", needs: []string{"counter", "vault"}, traits: []string{"stateful", "live"}},
		{name: "counter", traits: []string{"stateful", "writes"}, immortal: true},
		{name: "side", traits: []string{"live", "writes"}},
		{name: "vault", traits: []string{"guarded"}},
		{name: "guard", needs: []string{"side"}, traits: []string{"guards", "stateful"}, hook: onVault(1000, true), permanent: true},
		{name: "stamp", hook: onVault(0, false), permanent: true},
		{name: "panel", traits: []string{"live"}, permanent: true, editors: newEditors()},
	}
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, dir: t.TempDir(), cast: newCast(), deeds: map[string]int{}}
	build := exec.Command(rig.Need(t, "go"), "build", "-buildvcs=false", "-o", w.path("actor"), "./testdata/actor")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the actor: %v\n%s", err, out)
	}
	w.check(os.Mkdir(w.path("ledgers"), 0o755))
	for _, p := range w.cast {
		p.world = w
		w.check(os.MkdirAll(filepath.Join(p.folder(), "node_modules", "kit"), 0o755))
		p.save("shipped", "")
		p.save("node_modules/kit/diary", "")
		p.save("config.json", sharedConfig)
		p.editWell()
	}

	w.open()
	t.Cleanup(w.close)
	return w
}

func (w *world) open() {
	var err error
	w.Host, err = host.New(host.Options{StateDir: w.path("state"), Settings: host.Settings{
		Dirs: []string{w.path("plugins")}, Debounce: 10 * time.Millisecond, Rescan: time.Hour, Probation: 300 * time.Millisecond,
	}})
	if err != nil {
		w.t.Fatal(err)
	}
	w.check(w.Settle(w.t.Context()))
}

func (w *world) close() {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	w.check(w.Close(ctx))
}

func (w *world) path(names ...string) string { return filepath.Join(w.dir, filepath.Join(names...)) }

// check may be called from any goroutine.
func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Error(err)
	}
}

// until waits until there is no complaint, and fails the test with one that lasts.
func (w *world) until(complaint func() string) {
	w.t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(2 * time.Millisecond) {
		text := complaint()
		if text == "" {
			return
		}
		if time.Now().After(deadline) {
			w.t.Error(text)
			return
		}
	}
}

func (w *world) reloads() (n int64) {
	for _, p := range w.cast {
		if p.editors == nil { // or their edits would be most of the count
			n += p.status().Counts.Reloads
		}
	}
	return n
}

// status is zero while the plugin is removed.
func (p *player) status() host.Status {
	status, _ := p.Plugin(p.name)
	return status
}

func (p *player) folder() string  { return p.path("plugins", p.name) }
func (p *player) version() string { return fmt.Sprintf("1.0.%d", p.edition) }

func (p *player) save(file, text string) {
	draft := p.path(p.name + ".draft")
	p.check(os.WriteFile(draft, []byte(text), 0o644))
	p.check(os.Rename(draft, filepath.Join(p.folder(), file)))
}

// edit saves the next version, with other manifest fields and more traits.
func (p *player) edit(fields rig.M, traits ...string) {
	p.edition++
	manifest := rig.M{
		"name": p.name, "version": p.version(), "dependencies": append([]string{}, p.needs...),
		"command":       append(append([]string{p.path("actor"), p.path("ledgers"), p.name}, p.traits...), traits...),
		"tools":         []rig.M{{"name": "visit"}, {"name": "count"}, {"name": "diary"}},
		"config_schema": rig.M{"type": "object", "properties": rig.M{"n": rig.M{"type": "integer"}}},
	}
	if p.hook != nil {
		manifest["events"] = []rig.M{p.hook}
	}
	maps.Copy(manifest, fields)
	text, err := json.Marshal(manifest)
	p.check(err)
	p.save("manifest.json", string(text))
}

func (p *player) configureWell() {
	p.edition++
	p.configure(fmt.Sprintf(`{"n": %d}`, p.edition))
}

func (p *player) configure(text string) {
	if p.editors == nil {
		p.save("config.json", text)
	}
}

func (p *player) editWell() {
	p.configureWell()
	p.edit(nil)
}
