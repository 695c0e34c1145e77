package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// home is a plugin's folder in work/. It holds the plugin's copies, in
// numbered folders, and what is set aside.
type home struct {
	dir   string
	users int // guarded by the Store's mu

	sync.Mutex              // held while copies are made, merged or dropped
	running    sync.Map     // folder -> *workCopy; it can be read meanwhile
	members    atomic.Int32 // how many those are
}

func (s *Store) workDir(name string) string { return s.path(workDir, fileName(name)) }

// enter returns a plugin's home, which is remembered until all have left it.
func (s *Store) enter(name string) (h *home, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h = s.homes[name]; h == nil {
		h = &home{dir: s.workDir(name)}
		s.homes[name] = h
	}
	h.users++
	return h, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if h.users--; h.users == 0 {
			delete(s.homes, name)
		}
	}
}

// setRunning publishes a copy of c, which nobody changes afterwards.
func (h *home) setRunning(c *workCopy, running bool) {
	if !running {
		h.running.Delete(c.dir)
		h.members.Add(-1)
		return
	}
	published := *c
	published.running = true
	if _, known := h.running.Swap(c.dir, &published); !known {
		h.members.Add(1)
	}
}

// join lets a running copy borrow databases.
func (h *home) join(dir string) {
	h.Lock()
	defer h.Unlock()
	if running, ok := h.running.Load(dir); ok {
		c := *running.(*workCopy)
		c.borrows = true
		h.setRunning(&c, true)
	}
}

// copies returns the plugin's copies, oldest first, and the folders of those without a sound baseline.
func (h *home) copies() (copies []*workCopy, damaged []string, err error) {
	entries, err := os.ReadDir(h.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		dir := filepath.Join(h.dir, entry.Name())
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		if c, ok := h.running.Load(dir); ok {
			copies = append(copies, c.(*workCopy))
			continue
		}
		c, failure := readCopy(dir)
		_, unreadable := errors.AsType[*fs.PathError](failure)
		switch {
		case unreadable && !vanished(failure):
			err = errors.Join(err, failure) // such as too many open files, which will pass
		case failure != nil, !exists(c.files()):
			damaged = append(damaged, dir)
		default:
			copies = append(copies, c)
		}
	}
	slices.SortFunc(copies, func(a, b *workCopy) int { return cmp.Compare(a.Serial, b.Serial) })
	return copies, damaged, err
}

// sources scans the plugin's copies, and sets the damaged ones aside.
func (s *Store) sources(h *home, root *os.Root) (sources []source, err error) {
	copies, damaged, err := h.copies()
	for _, dir := range damaged {
		err = cmp.Or(err, setCopyAside(dir))
	}
	if err != nil {
		return nil, err
	}
	for _, c := range copies {
		w, err := s.writesIn(c)
		if errors.Is(err, fs.ErrPermission) && !c.running {
			openUp(root, filepath.Base(c.dir))
			w, err = s.writesIn(c)
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{c, w})
	}
	return sources, nil
}

// writesIn scans a copy, after it has got back what its ended process left in the store.
func (s *Store) writesIn(c *workCopy) (writes, error) {
	if c.running {
		return c.scan()
	}
	if err := c.giveBack(); err != nil {
		return writes{}, err
	}
	if c.Linked {
		if err := s.reserve.spendOn(func() error { return s.reclaim(c) }); err != nil {
			return writes{}, err
		}
	}
	return c.scan()
}

func (h *home) freeSlot() string {
	for n := 1; ; n++ {
		if dir := filepath.Join(h.dir, strconv.Itoa(n)); !exists(dir) {
			return dir
		}
	}
}

// retire drops a copy whose processes have ended, unless the next start has a
// use for it. After any failure it stays, which is always safe.
func (s *Store) retire(h *home, ended *workCopy) {
	copies, _, err := h.copies()
	i := slices.IndexFunc(copies, func(c *workCopy) bool { return c.dir == ended.dir })
	if err != nil || i < 0 {
		return
	}
	c := copies[i]
	others := slices.Delete(copies, i, i+1)
	if len(others) == 0 && c.Packaged && !c.Linked {
		return // the next start need not copy the packages again
	}
	w, err := s.writesIn(c)
	if err != nil {
		return
	}
	others = slices.DeleteFunc(others, func(other *workCopy) bool { return !other.running })
	lacks := func(other *workCopy) bool { return !other.covers(c, w) }
	if len(others) == 0 && (!w.none() || w.installed() || len(c.Earlier)+len(c.Shared)+len(c.Had) > 0) || slices.ContainsFunc(others, lacks) {
		return
	}
	for _, other := range others {
		if s.takeOver(h, other, c) != nil {
			return
		}
	}
	if s.discard(c) == nil {
		_ = os.Remove(h.dir) // if it is empty
	}
}

// takeOver makes the files that a running copy shares with an ended one its own.
func (s *Store) takeOver(h *home, running, ended *workCopy) error {
	c := *running
	c.Shared = maps.Clone(c.Shared)
	maps.DeleteFunc(c.Shared, func(_ string, shared share) bool { return shared.From == ended.Serial })
	if len(c.Shared) == len(running.Shared) {
		return nil
	}
	err := s.saveBaseline(&c)
	if err == nil {
		h.setRunning(&c, true)
	}
	return err
}

// discard moves a copy away in one step. Half deleted, it would say that the plugin had deleted its files.
func (s *Store) discard(c *workCopy) error {
	trash := s.path(tempDir, "old-"+rand.Text())
	if err := s.reserve.spendOn(func() error { return os.Rename(c.dir, trash) }); err != nil {
		return err
	}
	_ = removeTree(trash) // the next Open tries again
	return nil
}

// Behind reports whether an older process of a plugin has written something
// that its newest running one has not got. A start with no process left
// running brings the two together.
func (s *Store) Behind(name string) bool {
	h, leave := s.enter(name)
	defer leave()
	h.Lock()
	defer h.Unlock()
	copies, _, _ := h.copies() // the next start reports what cannot be read
	for i, newest := range slices.Backward(copies) {
		if newest.running {
			return slices.ContainsFunc(copies[:i], func(older *workCopy) bool {
				w, err := older.scan()
				return err == nil && !newest.covers(older, w)
			})
		}
	}
	return false
}
