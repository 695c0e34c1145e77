package survey

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/internal/hotreload/internal/watch"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
)

// lossDelay is how long a folder or its config must stay gone to count. Tools
// often delete or truncate a file just before they write it.
const lossDelay = 2 * time.Second

// place is one plugin folder. Its fields after looking are guarded by Survey.mu.
type place struct {
	dir     string
	looking sync.Mutex // one look at a time; taken before Survey.mu

	Identity
	last     *loader.Folder // the latest look
	shown    *loader.Folder // the latest look that counts; nil until one does
	listed   bool           // by the last scan
	missing  bool
	queued   bool
	doubted  bool      // shown could not be captured, so the next look is news
	lostAt   time.Time // when the folder or its config was first seen gone
	restless string
	stranded error // its plugin directory is gone

	guards      *manifest.Guards // that the broken manifest of shown mentions
	syntaxError error            // in shown
}

// Doubt says that a folder has changed since it was claimed. A new claim follows.
func (s *Survey) Doubt(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.places[dir]; p != nil {
		p.doubted = true
		s.queueLocked(p, s.settings.Debounce)
	}
}

func (s *Survey) queueLocked(p *place, delay time.Duration) {
	if delay == 0 {
		if p.queued {
			return
		}
		p.queued = true
	}
	s.afterLocked(delay, func() { s.look(p, nil) })
}

// lookAtOnce looks without waiting for quiet, and shows the places whose name is wanted.
func (s *Survey) lookAtOnce(places []*place, wanted func(name string) bool) {
	var group errgroup.Group
	group.SetLimit(cap(s.readers))
	for _, p := range places {
		group.Go(func() error { s.look(p, wanted); return nil })
	}
	_ = group.Wait() // no look returns an error
}

func (s *Survey) look(p *place, atOnce func(name string) bool) {
	p.looking.Lock()
	defer p.looking.Unlock()
	s.mu.Lock()
	p.queued = false
	last, listed, watcher, known := p.last, p.listed, s.watcher, s.places[p.dir] == p
	s.mu.Unlock()
	if !known {
		return
	}

	folder := s.read(p.dir, listed, last)
	if folder != nil && watcher != nil {
		watcher.Watch(p.dir, watch.Target{Dirs: folder.Watch, Matters: folder.Matters})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if folder != nil {
		p.last = folder
	}
	if missing := folder == nil; missing != p.missing {
		p.missing = missing
		s.announceLocked(p.Name)
	}
	switch {
	case atOnce != nil:
		if atOnce(p.Name) || folder != nil && atOnce(p.identify(folder).Name) {
			s.showLocked(p, folder)
		} else if watcher != nil {
			s.queueLocked(p, s.settings.Debounce)
		}
	case folder != nil && watcher != nil && watcher.Busy(p.dir):
		// It is being written. The watcher calls again once it is quiet.
	case folder != nil && watcher != nil && last == nil:
		s.queueLocked(p, s.settings.Debounce) // only now can it be seen to be quiet
	case folder == nil && p.stranded != nil && !s.strandLocked(p):
		p.stranded, p.lostAt = nil, time.Time{} // the directory is back, and may still be filled
		s.announceLocked(p.Name)
		s.lossCountsLocked(p)
	case !p.hasLost(folder) || s.lossCountsLocked(p):
		s.showLocked(p, folder)
	}
}

// read returns nil if dir is no longer a plugin folder.
func (s *Survey) read(dir string, listed bool, last *loader.Folder) *loader.Folder {
	s.readers <- struct{}{}
	defer func() { <-s.readers }()
	if found, _, _ := loader.Scan([]string{dir}, s.knows); !listed || !slices.Contains(found, dir) {
		return nil
	}
	return loader.Look(dir, last)
}

func (p *place) hasLost(folder *loader.Folder) bool {
	return p.shown != nil && (folder == nil || manifest.Blank(folder.Config) && !manifest.Blank(p.shown.Config))
}

func (s *Survey) lossCountsLocked(p *place) bool {
	if p.lostAt.IsZero() {
		p.lostAt = time.Now()
		s.queueLocked(p, lossDelay)
	}
	return time.Since(p.lostAt) >= lossDelay
}

func (p *place) identify(folder *loader.Folder) Identity {
	switch {
	case folder.Manifest != nil:
		return Identity{folder.Manifest.Name, folder.Manifest.Version}
	case p.Name != "":
		return p.Identity
	}
	return Identity{Name: filepath.Base(p.dir)}
}

// showLocked makes a look count. A nil folder forgets the place.
func (s *Survey) showLocked(p *place, folder *loader.Folder) {
	switch {
	case folder == nil && s.strandLocked(p):
		return
	case folder == nil:
		s.withdrawLocked(p)
		s.forgetLocked(p)
	case p.shown == nil || p.doubted || p.stranded != nil || p.restless != "" || !alike(p.shown, folder):
		s.withdrawLocked(p)
		if p.shown == nil || p.shown.Digest != folder.Digest {
			s.queueCheckLocked(p, folder)
		}
		p.shown, p.Identity, p.guards = folder, p.identify(folder), nil
		if folder.Manifest == nil {
			p.guards = manifest.ReadGuards(p.dir, p.Name)
		}
		s.claimants[p.Name] = append(s.claimants[p.Name], p)
		s.announceLocked(p.Name)
	}
	p.lostAt, p.doubted, p.restless, p.stranded = time.Time{}, false, "", nil
}

func (s *Survey) withdrawLocked(p *place) {
	if p.shown == nil {
		return
	}
	s.claimants[p.Name] = slices.DeleteFunc(s.claimants[p.Name], func(other *place) bool { return other == p })
	if len(s.claimants[p.Name]) == 0 {
		delete(s.claimants, p.Name)
	}
	s.announceLocked(p.Name)
}

func (s *Survey) forgetLocked(p *place) {
	delete(s.places, p.dir)
	if s.watcher != nil {
		s.watcher.Forget(p.dir)
		s.afterLocked(0, s.followScan) // what is left of the folder is now watched as a group
	}
}

func (s *Survey) announceLocked(name string) {
	if name != "" {
		s.news[name] = true
		s.changed()
	}
}

func alike(a, b *loader.Folder) bool {
	return a.Digest == b.Digest && a.Debug == b.Debug && bytes.Equal(a.Config, b.Config) && fmt.Sprint(a.Err) == fmt.Sprint(b.Err)
}
