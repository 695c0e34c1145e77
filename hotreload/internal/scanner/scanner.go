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
	"github.com/plughost/plughost/internal/watch"
	"github.com/plughost/plughost/loader"
)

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

func (s *Scanner) onChange(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key == watch.RootKey {
		s.afterLocked(0, s.scanAndUpdate)
	} else if f := s.folders[key]; f != nil {
		s.scheduleUpdateLocked(f, 0)
	}
}

func (s *Scanner) onUnsettled(key, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key == watch.RootKey {
		s.afterLocked(0, s.scanAndUpdate) // or constant changes beside the plugins would hide new ones
	} else if f := s.folders[key]; f != nil && f.latest != nil {
		if f.published == nil {
			s.publishLocked(f, f.latest)
		}
		f.changing = path
		s.markChangedLocked(f.Name)
	}
}

func (s *Scanner) scanAndUpdate() {
	moved := s.scan()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range moved {
		s.scheduleUpdateLocked(f, 0)
	}
}

// rescan reads every folder, one at a time, in case an event was missed.
func (s *Scanner) rescan() {
	s.scan()
	s.mu.Lock()
	folders := slices.Collect(maps.Values(s.folders))
	s.mu.Unlock()
	for _, f := range folders {
		if s.ctx.Err() == nil {
			s.update(f, nil)
		}
	}
}

// scan searches the plugin directories, and returns the folders that came or went, or may have.
func (s *Scanner) scan() (moved []*folder) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	s.mu.Lock()
	roots, watcher := s.settings.Dirs, s.watcher
	s.mu.Unlock()

	dirs, groups, problems := loader.Scan(roots, s.knows)
	if watcher != nil {
		watcher.Watch(watch.RootKey, watch.Target{Dirs: groups})
	}

	var texts []string
	for _, problem := range problems {
		if texts = append(texts, problem.Error()); !slices.Contains(s.problems, problem.Error()) {
			s.options.Warn(problem)
		}
	}
	s.problems = texts

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range dirs {
		if s.folders[dir] == nil {
			s.folders[dir] = &folder{dir: dir, Identity: s.known[dir]}
		}
	}
	s.known = nil
	for dir, f := range s.folders {
		if _, listed := slices.BinarySearch(dirs, dir); listed != f.listed || f.rootGone != nil {
			f.listed, moved = listed, append(moved, f)
		}
	}
	return moved
}

// knows reports whether dir has held a plugin, in this run or the one before.
func (s *Scanner) knows(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.folders[dir] != nil || s.known[dir].Name != ""
}
