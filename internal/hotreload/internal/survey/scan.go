package survey

import (
	"maps"
	"slices"

	"github.com/plughost/plughost/internal/hotreload/internal/watch"
	"github.com/plughost/plughost/internal/loader"
)

// directories is the watcher's owner of all that is not a plugin folder.
const directories = ""

func (s *Survey) onChange(owner string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if owner == directories {
		s.afterLocked(0, s.followScan)
	} else if p := s.places[owner]; p != nil {
		s.queueLocked(p, 0)
	}
}

func (s *Survey) onRestless(owner, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if owner == directories {
		s.afterLocked(0, s.followScan) // or steady traffic beside the plugins would hide new ones
	} else if p := s.places[owner]; p != nil && p.last != nil {
		if p.shown == nil {
			s.showLocked(p, p.last)
		}
		p.restless = path
		s.announceLocked(p.Name)
	}
}

func (s *Survey) followScan() {
	moved := s.scan()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range moved {
		s.queueLocked(p, 0)
	}
}

// rescan looks at everything, one folder at a time, in case an event was missed.
func (s *Survey) rescan() {
	s.scan()
	s.mu.Lock()
	places := slices.Collect(maps.Values(s.places))
	s.mu.Unlock()
	for _, p := range places {
		if s.life.Err() == nil {
			s.look(p, nil)
		}
	}
}

// scan searches the plugin directories, and returns the places that came or went, or may have.
func (s *Survey) scan() (moved []*place) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	s.mu.Lock()
	roots, watcher := s.settings.Dirs, s.watcher
	s.mu.Unlock()

	folders, groups, problems := loader.Scan(roots, s.knows)
	if watcher != nil {
		watcher.Watch(directories, watch.Target{Dirs: groups})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range folders {
		if s.places[dir] == nil {
			s.places[dir] = &place{dir: dir, Identity: s.known[dir]}
		}
	}
	s.known = nil
	for dir, p := range s.places {
		if _, listed := slices.BinarySearch(folders, dir); listed != p.listed || p.stranded != nil {
			p.listed, moved = listed, append(moved, p)
		}
	}
	var texts []string
	for _, problem := range problems {
		if texts = append(texts, problem.Error()); !slices.Contains(s.problems, problem.Error()) {
			s.warn(problem)
		}
	}
	s.problems = texts
	return moved
}

func (s *Survey) knows(dir string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.places[dir] != nil || s.known[dir].Name != ""
}
