package scanner

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/watch"
	"github.com/plughost/plughost/loader"
)

// lossDelay is how long a folder or its config must stay gone before that is
// published. Tools often delete or truncate a file just before they write it.
const lossDelay = 2 * time.Second

// folder is what is known of one plugin folder. Scanner.mu guards the fields
// from Identity on.
type folder struct {
	dir      string
	updating sync.Mutex // one update at a time; taken before Scanner.mu

	Identity
	latest    *loader.Folder // the latest reading
	published *loader.Folder // the reading that claims are made from; nil until there is one
	listed    bool           // the last scan found it
	missing   bool           // the last update found no plugin folder
	queued    bool           // an immediate update is scheduled
	stale     bool           // publish the next reading, even if it seems unchanged
	lostAt    time.Time      // when the folder or its config was first seen gone
	changing  string         // a file that keeps changing
	rootGone  error          // set while it is a guard whose plugin directory is gone

	guards       *source.Guards // those that the published manifest mentions, if it cannot be loaded
	latestGuards *source.Guards // the same of the latest reading
	syntaxError  error          // in the published code
}

// invalidate has a folder read again, and its claim renewed even if it seems the same.
func (s *Scanner) invalidate(f *folder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.stale = true
	s.scheduleUpdateLocked(f, s.settings.Debounce)
}

func (s *Scanner) scheduleUpdateLocked(f *folder, delay time.Duration) {
	if delay == 0 {
		if f.queued {
			return
		}
		f.queued = true
	}
	s.afterLocked(delay, func() { s.update(f, nil) })
}

// updateAtOnce reads folders in parallel. Those with a wanted plugin name are
// published without a debounce.
func (s *Scanner) updateAtOnce(folders []*folder, wanted func(name string) bool) {
	var group errgroup.Group
	group.SetLimit(cap(s.readSlots))
	for _, f := range folders {
		group.Go(func() error { s.update(f, wanted); return nil })
	}
	_ = group.Wait() // no update returns an error
}

// update reads a folder, renews its watches, and publishes the reading once the
// folder has stopped changing. With atOnce it publishes without waiting, but only
// if atOnce accepts the old or the new plugin name.
func (s *Scanner) update(f *folder, atOnce func(name string) bool) {
	f.updating.Lock()
	defer f.updating.Unlock()
	s.mu.Lock()
	f.queued = false
	last, listed, watcher, known := f.latest, f.listed, s.watcher, s.folders[f.dir] == f
	name, roots := cmp.Or(f.Name, filepath.Base(f.dir)), s.settings.Dirs
	s.mu.Unlock()
	if !known {
		return
	}

	found := finding{reading: s.read(f.dir, listed, last), watched: watcher != nil}
	if reading := found.reading; reading == nil {
		found.missingRoot = cmp.Or(Missing([]string{RootOf(f.dir, roots)})...)
	} else {
		if reading.Manifest == nil {
			found.guards = source.ReadGuards(f.dir, name)
		}
		if watcher != nil {
			watcher.Watch(f.dir, watch.Target{Dirs: reading.Watch, Relevant: reading.AffectedBy})
			found.busy = watcher.Busy(f.dir)
		}
	}
	if gone := s.noteFinding(f, found, atOnce); gone {
		if watcher != nil {
			watcher.Forget(f.dir) // first, or it could end the watches of the next folder at this path
		}
		s.remove(f)
	}
}

// finding is what an update has learned from the disk and from the watcher.
type finding struct {
	reading       *loader.Folder // nil if there is no plugin folder
	guards        *source.Guards
	missingRoot   string // the plugin directory, if that is gone too
	watched, busy bool
}

// noteFinding takes in a finding, and publishes it if that is due. It reports whether the folder is to be removed.
func (s *Scanner) noteFinding(f *folder, found finding, atOnce func(name string) bool) (gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reading, first := found.reading, f.latest == nil
	if reading != nil {
		f.latest, f.latestGuards = reading, found.guards
	}
	if missing := reading == nil; missing != f.missing {
		f.missing = missing
		s.markChangedLocked(f.Name)
	}
	due := false
	switch {
	case atOnce != nil:
		due = atOnce(f.Name) || reading != nil && atOnce(f.identify(reading).Name)
		if !due && found.watched {
			s.scheduleUpdateLocked(f, s.settings.Debounce)
		}
	case found.busy:
		// It is being written. The watcher calls again once it is quiet.
	case reading != nil && found.watched && first:
		s.scheduleUpdateLocked(f, s.settings.Debounce) // its watch is new, so it may be in the middle of a write
	case reading == nil && f.rootGone != nil && !s.keepGuardLocked(f, found.missingRoot):
		f.rootGone, f.lostAt = nil, time.Time{} // the directory is back, and may still be filled
		s.markChangedLocked(f.Name)
		s.lossConfirmedLocked(f)
	default:
		due = !f.hasLost(reading) || s.lossConfirmedLocked(f)
	}
	if due && reading != nil {
		s.publishLocked(f, reading)
	}
	return due && reading == nil && !s.keepGuardLocked(f, found.missingRoot)
}

// read returns nil if dir is no longer a plugin folder.
func (s *Scanner) read(dir string, listed bool, last *loader.Folder) *loader.Folder {
	s.readSlots <- struct{}{}
	defer func() { <-s.readSlots }()
	if found, _, _ := loader.Scan([]string{dir}, s.knows); !listed || !slices.Contains(found, dir) {
		return nil
	}
	return loader.ReadFolder(dir, last)
}

// hasLost reports whether the published folder, or its config, is gone from a new reading.
func (f *folder) hasLost(reading *loader.Folder) bool {
	return f.published != nil && (reading == nil || jsondoc.Blank(reading.Config) && !jsondoc.Blank(f.published.Config))
}

// lossConfirmedLocked reports whether a loss has lasted for lossDelay. The first call
// starts that wait, and schedules an update for its end.
func (s *Scanner) lossConfirmedLocked(f *folder) bool {
	if f.lostAt.IsZero() {
		f.lostAt = time.Now()
		s.scheduleUpdateLocked(f, lossDelay)
	}
	return time.Since(f.lostAt) >= lossDelay
}

// identify returns the plugin in a reading. Without a manifest that is the one
// last seen there, or else one named after the folder.
func (f *folder) identify(reading *loader.Folder) Identity {
	switch {
	case reading.Manifest != nil:
		return Identity{reading.Manifest.Name, reading.Manifest.Version}
	case f.Name != "":
		return f.Identity
	}
	return Identity{Name: filepath.Base(f.dir)}
}
