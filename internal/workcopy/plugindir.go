package workcopy

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// pluginDir is a plugin's folder in work/. It holds the plugin's copies, in
// numbered folders, and what is set aside.
type pluginDir struct {
	dir   string
	users int // guarded by the Manager's mu

	sync.Mutex // held while copies are made, merged or dropped
	// running has the copies with a process, by folder. The map and its copies
	// are replaced, never changed, so they can be read without the lock.
	running atomic.Pointer[map[string]*workCopy]
}

func (m *Manager) workDir(name string) string {
	return m.dir.Path(statedir.Work, statedir.FileName(name))
}

// plugin returns the one pluginDir of a name, which is remembered until all its users have released it.
func (m *Manager) plugin(name string) (p *pluginDir, release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p = m.plugins[name]; p == nil {
		p = &pluginDir{dir: m.workDir(name)}
		p.running.Store(&map[string]*workCopy{})
		m.plugins[name] = p
	}
	p.users++
	return p, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if p.users--; p.users == 0 {
			delete(m.plugins, name)
		}
	}
}

func (p *pluginDir) runningCopies() map[string]*workCopy { return *p.running.Load() }

// setRunning adds or replaces a running copy. Its caller holds the lock.
func (p *pluginDir) setRunning(c workCopy) {
	running := maps.Clone(p.runningCopies())
	c.running, running[c.dir] = true, &c
	p.running.Store(&running)
}

// setIdle notes that a copy's processes have ended. Its caller holds the lock.
func (p *pluginDir) setIdle(dir string) {
	running := maps.Clone(p.runningCopies())
	delete(running, dir)
	p.running.Store(&running)
}

// copies returns the plugin's copies, oldest first, and the folders of those without a sound baseline.
func (p *pluginDir) copies() (copies []*workCopy, damaged []string, err error) {
	entries, err := os.ReadDir(p.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		dir := filepath.Join(p.dir, entry.Name())
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		if c := p.runningCopies()[dir]; c != nil {
			copies = append(copies, c)
			continue
		}
		c, failure := readCopy(dir)
		switch {
		case disk.Unreadable(failure):
			err = errors.Join(err, failure)
		case failure != nil, !disk.Exists(c.files()):
			damaged = append(damaged, dir)
		default:
			copies = append(copies, c)
		}
	}
	slices.SortFunc(copies, func(a, b *workCopy) int { return cmp.Compare(a.Serial, b.Serial) })
	return copies, damaged, err
}

func (p *pluginDir) unusedDir() string {
	for n := 1; ; n++ {
		if dir := filepath.Join(p.dir, strconv.Itoa(n)); !disk.Exists(dir) {
			return dir
		}
	}
}

// dropIfUnneeded deletes a copy whose processes have ended, unless the next start
// has a use for it. After any failure it stays, which is always safe.
func (m *Manager) dropIfUnneeded(p *pluginDir, ended *workCopy) {
	copies, _, err := p.copies()
	i := slices.IndexFunc(copies, func(c *workCopy) bool { return c.dir == ended.dir })
	if err != nil || i < 0 {
		return
	}
	c := copies[i]
	others := slices.Delete(copies, i, i+1)
	if len(others) == 0 && c.Packaged && !c.Linked {
		return // the next start need not copy the packages again
	}
	w, err := m.scanCopy(c)
	if err != nil {
		return
	}
	others = slices.DeleteFunc(others, func(other *workCopy) bool { return !other.running })
	lacks := func(other *workCopy) bool { return !other.hasAllWrites(c, w) }
	worthKeeping := w.installed() || len(w.written)+len(w.deleted)+len(c.Earlier)+len(c.Shared)+len(c.Had) > 0
	if len(others) == 0 && worthKeeping || slices.ContainsFunc(others, lacks) {
		return
	}
	for _, other := range others {
		if m.adoptShared(p, other, c) != nil {
			return
		}
	}
	if m.discard(c.dir) == nil {
		_ = os.Remove(p.dir) // if it is empty
	}
}

// adoptShared makes the files that a running copy shares with an ended one its own.
func (m *Manager) adoptShared(p *pluginDir, running, ended *workCopy) error {
	c := *running
	c.Shared = maps.Clone(c.Shared)
	maps.DeleteFunc(c.Shared, func(_ string, shared sharedFile) bool { return shared.From == ended.Serial })
	if len(c.Shared) == len(running.Shared) {
		return nil
	}
	err := m.saveBaseline(&c)
	if err == nil {
		p.setRunning(c)
	}
	return err
}

// discard deletes a copy in one step. Half deleted, it would say that the plugin had deleted its files.
func (m *Manager) discard(dir string) error {
	trash, err := m.dir.Trash(dir)
	if err != nil {
		return err
	}
	_ = disk.RemoveTree(trash) // the next start of the host tries again
	return nil
}
