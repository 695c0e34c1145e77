package scanner

import (
	"maps"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/watch"
	"github.com/plughost/plughost/loader"
)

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

// scanAndUpdate scans, and schedules an update of each folder that came or went.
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
