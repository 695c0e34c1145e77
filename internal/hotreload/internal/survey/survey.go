// Package survey follows the plugin directories, and says which folder claims
// each plugin name.
package survey

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/hotreload/internal/watch"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
)

// Settings say where to look, and when.
type Settings struct {
	Dirs     []string
	Manual   bool // look only when asked
	Debounce time.Duration
	Rescan   time.Duration
}

// Identity is the plugin that a folder last held. It outlasts a broken manifest.
type Identity struct {
	Name    string
	Version depgraph.Version
}

// Claim is the folder that holds a name.
type Claim struct {
	*loader.Folder
	Shadowed []string // the other folders that claim the name
	Restless string   // a file that keeps changing
	Stranded error    // says that the folder, a guard's, has gone with its plugin directory
	// Guards, if the manifest cannot be loaded, has the guards that it mentions.
	Guards *manifest.Guards
	// SyntaxError is looked for only in a lazy plugin, and follows in a claim of its own.
	SyntaxError error
}

// Options configure a Survey. Its callbacks must not block.
type Options struct {
	Settings
	Known   map[string]Identity // by folder, from an earlier run
	Changed func()              // Changes has news
	Warn    func(error)
}

// Survey is safe for concurrent use.
type Survey struct {
	changed  func()
	warn     func(error)
	life     context.Context
	end      context.CancelFunc
	tasks    sync.WaitGroup
	readers  chan struct{} // bounds how many folders are read at once
	scanning sync.Mutex    // one scan at a time; taken before mu
	syntax   loader.SyntaxChecker

	mu        sync.Mutex
	settings  Settings
	watcher   *watch.Watcher // nil while the scan is manual
	known     map[string]Identity
	places    map[string]*place   // by folder
	claimants map[string][]*place // by name
	news      map[string]bool     // names whose claim has changed
	problems  []string            // of the last scan
	unchecked []*place            // lazy plugins whose syntax is yet to be checked
	checking  bool
}

// New reads every plugin folder once before it returns. The Survey must be closed.
func New(options Options) *Survey {
	const parallelReads = 8
	s := &Survey{
		changed: options.Changed, warn: options.Warn, readers: make(chan struct{}, parallelReads),
		known: options.Known, places: map[string]*place{}, claimants: map[string][]*place{}, news: map[string]bool{},
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.apply(options.Settings)
	s.lookAtOnce(s.scan(), func(string) bool { return true })
	return s
}

// Configure applies new settings. Calls must not overlap.
func (s *Survey) Configure(settings Settings) {
	s.mu.Lock()
	old := s.settings
	s.mu.Unlock()
	sameDirs := slices.Equal(old.Dirs, settings.Dirs)
	if sameDirs && old.Manual == settings.Manual && old.Debounce == settings.Debounce && old.Rescan == settings.Rescan {
		return
	}
	s.apply(settings)
	if !settings.Manual || !sameDirs {
		s.background(s.rescan)
	}
}

func (s *Survey) apply(settings Settings) {
	var watcher *watch.Watcher
	if !settings.Manual && len(settings.Dirs) > 0 {
		watcher = watch.New(watch.Options{
			Debounce: settings.Debounce, Rescan: settings.Rescan,
			Changed: s.onChange, Everything: func() { s.background(s.rescan) }, Restless: s.onRestless, Warn: s.warn,
		})
	}
	s.mu.Lock()
	s.settings, s.watcher, watcher = settings, watcher, s.watcher
	s.mu.Unlock()
	if watcher != nil {
		watcher.Close()
	}
}

// Changes returns the claims that have changed since it was last called. A name
// that no folder claims any longer maps to nil.
func (s *Survey) Changes() map[string]*Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := make(map[string]*Claim, len(s.news))
	for name := range s.news {
		changes[name] = claimOf(s.claimants[name])
	}
	clear(s.news)
	return changes
}

// claimOf gives a name to the highest version. Of equal versions a folder that
// is there wins, which is how a renamed folder stays the same plugin.
func claimOf(claimants []*place) *Claim {
	if len(claimants) == 0 {
		return nil
	}
	absence := map[bool]int{true: 1}
	slices.SortFunc(claimants, func(a, b *place) int {
		return cmp.Or(b.Version.Compare(a.Version), absence[a.missing]-absence[b.missing], cmp.Compare(a.dir, b.dir))
	})
	winner := claimants[0]
	claim := &Claim{Folder: winner.shown, Restless: winner.restless, Stranded: winner.stranded, Guards: winner.guards, SyntaxError: winner.syntaxError}
	for _, loser := range claimants[1:] {
		if !loser.missing {
			claim.Shadowed = append(claim.Shadowed, loser.dir)
		}
	}
	return claim
}

// Refresh looks now at the folders that claim a name, or have come to. What it
// finds counts at once.
func (s *Survey) Refresh(name string) {
	s.scan()
	s.mu.Lock()
	places := slices.Collect(maps.Values(s.places))
	places = slices.DeleteFunc(places, func(p *place) bool { return p.shown != nil && p.Name != name })
	s.mu.Unlock()
	s.lookAtOnce(places, func(found string) bool { return found == name })
}

// Close stops the survey, and waits for its work to end.
func (s *Survey) Close() {
	s.apply(Settings{})
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.tasks.Wait()
}

func (s *Survey) background(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterLocked(0, work)
}

func (s *Survey) afterLocked(delay time.Duration, work func()) {
	if s.life.Err() != nil {
		return
	}
	s.tasks.Go(func() {
		select {
		case <-time.After(delay):
			work()
		case <-s.life.Done():
		}
	})
}
