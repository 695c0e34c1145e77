package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Use says what a working copy is for.
type Use struct {
	// Name is the plugin whose writes the copy gets and keeps. Without a name
	// it is a plain copy of the version, and is thrown away.
	Name   string
	Digest string
	// Source is the author's folder.
	Source string
	// Program holds the paths of the files that start the version. They are always
	// the author's, or a plugin that broke one could never run again.
	Program []string
	// Adapt, if set, returns new content for the files that must change to work
	// in dir. Its changes are not the plugin's writes.
	Adapt func(dir string, contents []Content) map[string][]byte
}

// Copy is a folder with the files of a version, for processes to run in.
type Copy struct {
	// Dir has a parent of its own, where a runtime may put what it needs.
	Dir string
	// Linked says that the disk was full, and that the copy has links into the store.
	Linked bool
	// Strays holds the files that a run by hand seems to have left in the author's
	// folder. The copy has the plugin's own at those paths.
	Strays []string
	// Release is to be called when the processes have ended. It is safe to call twice.
	Release func()
	// Join is for a process that can reach the plugin's other copies. With meet
	// called before and after each of its calls, it shares new databases with
	// the processes that it overlaps. Without those, meet costs nothing.
	Join func() (meet func())
}

// Checkout returns a working copy of a version, with all that the plugin has
// written in earlier ones. The version is held until the copy is released.
func (s *Store) Checkout(ctx context.Context, use Use) (*Copy, error) {
	letGo := s.Hold(use.Digest)
	checkOut := s.checkOutKept
	if use.Name == "" {
		checkOut = s.checkOutThrowaway
	}
	c, release, err := checkOut(ctx, use)
	if err != nil {
		letGo()
		return nil, err
	}
	home, leave := s.enter(use.Name)
	return &Copy{
		Dir: c.files(), Linked: c.Linked, Strays: c.Strays,
		Release: sync.OnceFunc(func() { release(); leave(); letGo() }),
		Join: func() func() {
			home.join(c.dir)
			return func() { s.meet(home) }
		},
	}, nil
}

func (s *Store) checkOutThrowaway(ctx context.Context, use Use) (c *workCopy, release func(), err error) {
	var dir string
	if err := s.reserve.spendOn(func() (err error) { dir, err = os.MkdirTemp(s.path(runDir), ""); return err }); err != nil {
		return nil, nil, err
	}
	release = func() { _ = removeTree(dir) } // the next Open tries again
	if c, err = s.draft(ctx, use, dir, dir, nil); err != nil {
		release()
	}
	return c, release, err
}

func (s *Store) checkOutKept(ctx context.Context, use Use) (c *workCopy, release func(), err error) {
	home, leave := s.enter(use.Name)
	home.Lock()
	defer home.Unlock()
	if c, err = s.provide(ctx, use, home); err != nil {
		leave()
		return nil, nil, err
	}
	home.setRunning(c, true)
	return c, func() {
		defer leave()
		home.Lock()
		defer home.Unlock()
		home.setRunning(c, false)
		s.retire(home, c)
	}, nil
}

// source is an earlier copy, with what was written in it.
type source struct {
	*workCopy
	writes
}

// provide returns the plugin's idle copy if that will do, and else makes one.
func (s *Store) provide(ctx context.Context, use Use, home *home) (*workCopy, error) {
	if _, err := s.Packages(use.Digest); err != nil {
		return nil, err
	}
	if _, err := s.makeDir(workDir, fileName(use.Name)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(home.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	sources, err := s.sources(home, root)
	if err != nil {
		return nil, fmt.Errorf("read what the plugin wrote in %s: %w", home.dir, err)
	}
	var c *workCopy
	if len(sources) == 1 && sources[0].serves(use) {
		c, err = sources[0].workCopy, s.noteData(sources[0])
		sources = nil
	} else {
		c, err = s.add(ctx, use, home, sources)
	}
	if err != nil {
		return nil, err
	}
	c.program = use.Program
	if err := s.gather(root, c, sources); err != nil {
		return nil, fmt.Errorf("bring along what the plugin wrote in %s: %w", home.dir, err)
	}
	return c, nil
}

// noteData brings Data up to date in a copy that is to run again.
func (s *Store) noteData(c source) error {
	if slices.Sort(c.amongPackages); slices.Equal(c.Data, c.amongPackages) {
		return nil
	}
	c.Data = c.amongPackages
	return s.saveBaseline(c.workCopy)
}

func (c source) serves(use Use) bool {
	isProgram := func(path string) bool { return slices.Contains(use.Program, path) && c.Files[path].Shipped != "" }
	return !slices.ContainsFunc(slices.Concat(c.written, c.deleted), isProgram) && !slices.ContainsFunc(c.Strays, c.pristine) &&
		!c.running && !c.stale && !c.Linked && len(c.Shared) == 0 && c.Digest == use.Digest && c.Source == use.Source && c.Dir == c.dir
}

// add makes a new copy in a plugin's folder. It takes the path of the oldest
// idle one, so that an absolute path that the plugin has saved stays true.
func (s *Store) add(ctx context.Context, use Use, home *home, sources []source) (*workCopy, error) {
	s.keepInstalls(home.dir, sources)
	dir := home.freeSlot()
	if i := slices.IndexFunc(sources, func(c source) bool { return !c.running }); i >= 0 {
		idle := sources[i]
		if err := os.Rename(idle.dir, dir); err != nil {
			return nil, err
		}
		idle.dir, dir = dir, idle.dir
		if wanted := filepath.Join(home.dir, filepath.Base(idle.Dir)); !exists(wanted) {
			dir = wanted // a start that failed has moved it before
		}
	}
	var staged string
	if err := s.reserve.spendOn(func() (err error) { staged, err = s.Scratch(); return err }); err != nil {
		return nil, err
	}
	defer removeTree(staged)
	c, err := s.draft(ctx, use, staged, dir, sources)
	if err != nil {
		return nil, err
	}
	for _, from := range sources {
		c.Serial = max(c.Serial, from.Serial+1)
		c.inherit(from.workCopy, from.writes)
		c.Data = append(c.Data, from.amongPackages...)
	}
	slices.Sort(c.Data)
	c.Had = s.recall(use, sources)
	if err := s.saveBaseline(c); err != nil {
		return nil, err
	}
	c.dir = dir
	if err := s.reserve.spendOn(func() error { return os.Rename(staged, dir) }); err != nil {
		return nil, err
	}
	return c, nil
}

// draft fills the folder staged with a copy that is to run in dir.
func (s *Store) draft(ctx context.Context, use Use, staged, dir string, sources []source) (*workCopy, error) {
	items, err := s.list(use.Digest)
	if err != nil {
		return nil, err
	}
	f := filler{replaced: map[string]bool{}, needed: map[string]bool{}, workCopy: &workCopy{dir: staged, program: use.Program, baseline: baseline{
		Digest: use.Digest, Made: time.Now(), Dir: dir, Source: use.Source, Earlier: map[string]edit{}, Shared: map[string]share{},
	}}}
	items, f.Strays = withoutStrays(items, sources, use.Program)
	if use.Adapt != nil {
		f.adapted = use.Adapt(filepath.Join(dir, filesDir), contentsOf(items))
	}
	f.plan(items, sources)
	again := func() error {
		if err := errors.Join(removeTree(f.files()), f.fill(ctx, items)); err != nil {
			return err
		}
		return s.restoreInstall(f.workCopy, sources)
	}
	if err = again(); diskFull(err) {
		f.Linked = true
		err = s.reserve.spendOn(again)
	}
	if err != nil {
		return nil, fmt.Errorf("copy version %.12s: %w", use.Digest, err)
	}
	return f.workCopy, nil
}

// gather brings the plugin's writes into c. Where two claim one path, the first
// wins: what was set aside from this very version, the copies from the oldest
// on, and then the rest of what is set aside, from the newest on.
func (s *Store) gather(root *os.Root, c *workCopy, sources []source) error {
	bringBack := func(sameVersion bool) error {
		for _, batch := range slices.Backward(readBatches(root.Name())) {
			if (batch.Digest == c.Digest) == sameVersion {
				if err := s.reserve.spendOn(func() error { return s.bringBack(root, batch, c) }); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := bringBack(true); err != nil {
		return err
	}
	for i, from := range sources {
		if err := s.reserve.spendOn(func() error { return s.absorb(root, from, c, sources[:i]) }); err != nil {
			return err
		}
	}
	return bringBack(false)
}

func (s *Store) absorb(root *os.Root, from source, to *workCopy, earlier []source) error {
	c := &carrier{root: root, from: from.workCopy, to: to, earlier: earlier}
	known := len(to.Shared)
	switch err := c.carry(from.writes); {
	case err != nil:
		return err
	case from.running && len(to.Shared) == known:
		return nil
	case from.running:
		return s.saveBaseline(to)
	}
	if err := s.setRefusedAside(c); err != nil {
		return err
	}
	return s.discard(from.workCopy)
}
