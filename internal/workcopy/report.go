package workcopy

import (
	"maps"
	"path"
	"slices"

	"github.com/plughost/plughost/internal/versions"
)

// ListLimit is the most paths that a list of a plugin's files has.
const ListLimit = 100

func shortList(paths []string) []string {
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return slices.Clone(paths[:min(len(paths), ListLimit)])
}

// scanForReport scans a plugin's copies, running ones included, and waits for nothing.
func (m *Manager) scanForReport(name string) (all []scanned) {
	p, release := m.plugin(name)
	defer release()
	copies, _, _ := p.copies() // the next start reports what cannot be read
	for _, c := range copies {
		before := c.stamp(".").Inode
		// A copy whose folder has changed was merged or dropped meanwhile.
		if w, err := c.scan(); err == nil && before != 0 && c.stamp(".").Inode == before {
			all = append(all, scanned{c, w})
		}
	}
	return all
}

// data returns the first of the files that the plugin wrote in a copy.
func (c scanned) data() (paths []string) {
	outside := slices.DeleteFunc(slices.Clone(c.written), func(path string) bool { return within(path, c.mixed) })
	c.walk(outside, func(path string, _ stamp) bool {
		paths = append(paths, path)
		return len(paths) < ListLimit
	})
	return shortList(append(paths, c.amongPackages...))
}

// Written returns the paths that a plugin's processes have created, changed or
// deleted: sorted, and at most ListLimit. Those that are gone end in " (deleted)".
func (m *Manager) Written(name string) []string {
	var paths []string
	for _, c := range m.scanForReport(name) {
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
func (m *Manager) Changes(name, digest string, program []string) (changes Changes) {
	copies := m.scanForReport(name)
	if len(copies) == 0 {
		return changes
	}
	items, _ := m.versions.List(digest) // a start of the version reports the error
	for _, c := range copies {
		changes.Packages = append(changes.Packages, c.mixed...)
		changes.Gone = append(changes.Gone, m.missing(name, c.Had[digest], copies)...)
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
func (m *Manager) missing(name string, paths []string, copies []scanned) []string {
	var aside []string
	for _, batch := range readBatches(m.workDir(name)) {
		aside = append(aside, batch.kept()...)
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return within(path, aside) || slices.ContainsFunc(copies, func(c scanned) bool { return c.stamp(path) != stamp{} })
	})
}

// filesByVersion returns what a new copy is to know of the files that the plugin had under each stored version.
func (m *Manager) filesByVersion(req Request, copies []scanned) map[string][]string {
	had := map[string][]string{}
	for _, from := range copies {
		maps.Copy(had, from.Had)
	}
	for _, from := range copies {
		if from.Digest != req.Digest {
			had[from.Digest] = slices.DeleteFunc(from.data(), from.isSidecar)
		}
	}
	// What the version deletes from now on is its own doing.
	had[req.Digest] = m.missing(req.Name, had[req.Digest], copies)
	maps.DeleteFunc(had, func(digest string, paths []string) bool {
		return len(paths) == 0 || !m.versions.Has(digest)
	})
	return had
}

// WouldSetAside returns the plugin's files that would give way to those of a
// folder, were it loaded now: sorted, and at most ListLimit.
func (m *Manager) WouldSetAside(name string, tree *versions.Tree, program []string) (paths []string) {
	copies := m.scanForReport(name)
	items, _ := withoutStrays(tree.Items(), copies, program)
	for _, item := range items {
		if slices.ContainsFunc(copies, func(c scanned) bool {
			return item.Sum != c.base(item.Path) && within(item.Path, c.written) && c.stamp(item.Path).Kind != 0 &&
				(item.Sum != versions.DirSum || c.stamp(item.Path).Kind != versions.Directory)
		}) {
			paths = append(paths, item.Path)
		}
	}
	return shortList(paths)
}

// LacksWrites reports whether a plugin's newest running process lacks something
// that an older one has written. A start with no process left running merges the two.
func (m *Manager) LacksWrites(name string) bool {
	p, release := m.plugin(name)
	defer release()
	p.Lock()
	defer p.Unlock()
	copies, _, _ := p.copies() // the next start reports what cannot be read
	for i, newest := range slices.Backward(copies) {
		if newest.running {
			return slices.ContainsFunc(copies[:i], func(older *workCopy) bool {
				w, err := older.scan()
				return err == nil && !newest.hasAllWrites(older, w)
			})
		}
	}
	return false
}
