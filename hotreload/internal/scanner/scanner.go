// Package scanner is the source.Source of the plugin directories. It follows them,
// and says which folder claims each plugin name.
//
// A slow disk never delays Changes: Scanner.mu is not held over disk work, nor over
// a call of the watcher. The locks that are, scanning and updating, only order reads.
package scanner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/hotreload/internal/watch"
	"github.com/plughost/plughost/loader"
)

// Settings say which directories are scanned, and when.
type Settings struct {
	Dirs     []string
	Manual   bool // no watching: folders are read only by Refresh
	Debounce time.Duration
	Rescan   time.Duration
}

// Identity is the plugin that a folder last contained. It is kept while the manifest is broken.
type Identity struct {
	Name    string
	Version depgraph.Version
}

// Options configure a Scanner. Its callbacks must not block.
type Options struct {
	Settings
	Known   map[string]Identity // by folder, from an earlier run
	Changed func()              // Changes has something to return
	Warn    func(error)
	// CheckSyntax is loader.Loader.CheckSyntax. Unlike the others it may block.
	CheckSyntax func(context.Context, *loader.Folder) error
}

// Scanner keeps the claims up to date. It is safe for concurrent use.
type Scanner struct {
	options   Options // its Settings and Known are only the first values of the fields below
	ctx       context.Context
	cancel    context.CancelFunc
	tasks     sync.WaitGroup
	readSlots chan struct{} // bounds how many folders are read at once
	scanning  sync.Mutex    // one scan at a time; taken before mu
	problems  []string      // of the last scan, so that each is warned of once; guarded by scanning

	mu           sync.Mutex
	settings     Settings
	watcher      *watch.Watcher       // nil while the scan is manual
	known        map[string]Identity  // Options.Known, until the first scan
	folders      map[string]*folder   // by folder
	claimants    map[string][]*folder // by name
	changedNames map[string]bool      // names whose claim has changed
	unchecked    []*folder            // lazy plugins whose syntax is yet to be checked
	checking     bool
}

// New reads every plugin folder once before it returns. The Scanner must be closed.
func New(options Options) *Scanner {
	const parallelReads = 8
	s := &Scanner{
		options: options, readSlots: make(chan struct{}, parallelReads),
		known: options.Known, folders: map[string]*folder{}, claimants: map[string][]*folder{}, changedNames: map[string]bool{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.apply(options.Settings)
	s.updateAtOnce(s.scan(), func(string) bool { return true })
	return s
}

// Configure applies new settings. Calls must not overlap.
func (s *Scanner) Configure(settings Settings) {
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

func (s *Scanner) apply(settings Settings) {
	var watcher *watch.Watcher
	if !settings.Manual && len(settings.Dirs) > 0 {
		watcher = watch.New(watch.Options{
			Debounce: settings.Debounce, Rescan: settings.Rescan,
			Changed: s.onChange, RescanDue: func() { s.background(s.rescan) }, Unsettled: s.onUnsettled, Warn: s.options.Warn,
		})
	}
	s.mu.Lock()
	s.settings, s.watcher, watcher = settings, watcher, s.watcher
	s.mu.Unlock()
	if watcher != nil {
		watcher.Close()
	}
}

// Refresh reads the folders that claim a name, and any new ones, and publishes
// that name's claim without a debounce.
func (s *Scanner) Refresh(name string) {
	s.scan()
	s.mu.Lock()
	folders := slices.DeleteFunc(slices.Collect(maps.Values(s.folders)), func(f *folder) bool { return f.published != nil && f.Name != name })
	s.mu.Unlock()
	s.updateAtOnce(folders, func(found string) bool { return found == name })
}

// Close stops the scanner, and waits for its work to end.
func (s *Scanner) Close() {
	s.apply(Settings{})
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.tasks.Wait()
}

func (s *Scanner) background(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterLocked(0, work)
}

func (s *Scanner) afterLocked(delay time.Duration, work func()) {
	if s.ctx.Err() != nil {
		return
	}
	s.tasks.Go(func() {
		select {
		case <-time.After(delay):
			work()
		case <-s.ctx.Done():
		}
	})
}
