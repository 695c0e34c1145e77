package store

import (
	"maps"
	"path"
	"slices"
)

// ListLimit is the most paths that a list of a plugin's files has.
const ListLimit = 100

func shortList(paths []string) []string {
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return slices.Clone(paths[:min(len(paths), ListLimit)])
}

// peek scans a plugin's copies, running ones included, and waits for nothing.
func (s *Store) peek(name string) (sources []source) {
	h, leave := s.enter(name)
	defer leave()
	copies, _, _ := h.copies() // the next start reports what cannot be read
	for _, c := range copies {
		before := c.stamp(".").Inode
		// Otherwise it was merged or dropped meanwhile.
		if w, err := c.scan(); err == nil && before != 0 && c.stamp(".").Inode == before {
			sources = append(sources, source{c, w})
		}
	}
	return sources
}

// data returns the first of the files that the plugin wrote in a copy.
func (c source) data() (paths []string) {
	outside := slices.DeleteFunc(slices.Clone(c.written), func(path string) bool { return within(path, c.mixed) })
	c.walk(outside, func(path string, _ stamp) bool {
		paths = append(paths, path)
		return len(paths) < ListLimit
	})
	return shortList(append(paths, c.amongPackages...))
}

// Written returns the paths that a plugin's processes have created, changed or
// deleted: sorted, and at most ListLimit. Those that are gone end in " (deleted)".
func (s *Store) Written(name string) []string {
	var paths []string
	for _, c := range s.peek(name) {
		paths = append(paths, c.data()...)
		for _, gone := range c.deleted {
			if _, withFolder := slices.BinarySearch(c.deleted, path.Dir(gone)); !withFolder && c.stamp(gone) == (stamp{}) && !within(gone, c.mixed) {
				paths = append(paths, gone+" (deleted)")
			}
		}
	}
	return shortList(paths)
}

// Changes are those of a plugin's writes that would make a version run otherwise than it did.
type Changes struct {
	Code     []string // the version's scripts that the plugin has changed or deleted
	Packages []string // the folders whose packages are carried along with the data in them
	Gone     []string // the files that it had when the version last ran
}

// Changes says what a rollback to a version does not take back of a plugin's writes.
func (s *Store) Changes(name, digest string, program []string) (changes Changes) {
	sources := s.peek(name)
	if len(sources) == 0 {
		return changes
	}
	items, _ := s.list(digest) // its start reports that
	for _, c := range sources {
		changes.Packages = append(changes.Packages, c.mixed...)
		changes.Gone = append(changes.Gone, s.missing(name, c.Had[digest], sources)...)
		for _, item := range items {
			_, written := slices.BinarySearch(c.written, item.Path)
			_, deleted := slices.BinarySearch(c.deleted, item.Path)
			if (written || deleted) && IsScript(item.Path) && item.Sum == c.base(item.Path) && !slices.Contains(program, item.Path) && !within(item.Path, c.mixed) {
				changes.Code = append(changes.Code, item.Path)
			}
		}
	}
	return Changes{shortList(changes.Code), shortList(changes.Packages), shortList(changes.Gone)}
}

// missing returns the paths that are in no copy, and are not set aside.
func (s *Store) missing(name string, paths []string, sources []source) []string {
	var aside []string
	for _, batch := range readBatches(s.workDir(name)) {
		aside = append(aside, batch.kept()...)
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return within(path, aside) || slices.ContainsFunc(sources, func(c source) bool { return c.stamp(path) != stamp{} })
	})
}

// recall returns what a new copy is to know of the files that the plugin had under each stored version.
func (s *Store) recall(use Use, sources []source) map[string][]string {
	had := map[string][]string{}
	for _, from := range sources {
		maps.Copy(had, from.Had)
	}
	for _, from := range sources {
		if from.Digest != use.Digest {
			had[from.Digest] = slices.DeleteFunc(from.data(), from.isSidecar)
		}
	}
	// What the version deletes from now on is its own doing.
	had[use.Digest] = s.missing(use.Name, had[use.Digest], sources)
	maps.DeleteFunc(had, func(digest string, paths []string) bool {
		return len(paths) == 0 || !exists(s.path(versionsDir, digest))
	})
	return had
}
