package workcopy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

type scanned struct {
	*workCopy
	writes
}

// prepare returns a copy with all of the plugin's writes: its idle one if that will do, and else a new one.
func (m *Manager) prepare(ctx context.Context, req Request, p *pluginDir) (*workCopy, error) {
	_, err := m.versions.Files(req.Digest)
	attached, attachedErr := m.versions.Attached(req.Digest)
	if err := cmp.Or(err, attachedErr); err != nil {
		return nil, err
	}
	for _, built := range attached {
		req.built += fmt.Sprint(built.Packages)
	}
	if _, err := m.dir.MakeDir(statedir.Work, statedir.FileName(req.Name)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	copies, err := m.scanCopies(p, root)
	if err != nil {
		return nil, fmt.Errorf("read what the plugin wrote in %s: %w", p.dir, err)
	}
	var c *workCopy
	if len(copies) == 1 && copies[0].reusable(req) {
		c, err = copies[0].workCopy, m.updateData(copies[0])
		copies = nil
	} else {
		c, err = m.add(ctx, req, p, copies)
	}
	if err != nil {
		return nil, err
	}
	c.program = req.Program
	if err := m.mergeWrites(root, c, copies); err != nil {
		return nil, fmt.Errorf("bring along what the plugin wrote in %s: %w", p.dir, err)
	}
	return c, nil
}

func (m *Manager) scanCopies(p *pluginDir, root *os.Root) (all []scanned, err error) {
	copies, damaged, err := p.copies()
	for _, dir := range damaged {
		err = cmp.Or(err, setCopyAside(dir))
	}
	if err != nil {
		return nil, err
	}
	for _, c := range copies {
		w, err := m.scanCopy(c)
		if errors.Is(err, fs.ErrPermission) && !c.running {
			makeAccessible(root, filepath.Base(c.dir))
			w, err = m.scanCopy(c)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, scanned{c, w})
	}
	return all, nil
}

// scanCopy scans a copy. If that is idle, it first removes the links to other
// copies' databases, and takes back what the process wrote into the store.
func (m *Manager) scanCopy(c *workCopy) (writes, error) {
	if c.running {
		return c.scan()
	}
	if err := c.removeDatabaseLinks(); err != nil {
		return writes{}, err
	}
	if c.Linked {
		if err := m.dir.WithReserve(func() error { return m.recoverFromStore(c) }); err != nil {
			return writes{}, err
		}
	}
	return c.scan()
}

// reusable reports whether a copy is just what a new one for req would be.
func (c scanned) reusable(req Request) bool {
	isProgram := func(path string) bool { return slices.Contains(req.Program, path) && c.Files[path].Shipped != "" }
	return !slices.ContainsFunc(slices.Concat(c.written, c.deleted), isProgram) && !slices.ContainsFunc(c.Strays, c.untouched) &&
		!c.running && !c.stale && !c.Linked && len(c.Shared) == 0 && c.Digest == req.Digest && c.Built == req.built && c.Source == req.SourceDir && c.Dir == c.dir
}

// updateData brings Data up to date in a copy that is to run again.
func (m *Manager) updateData(c scanned) error {
	if slices.Sort(c.amongPackages); slices.Equal(c.Data, c.amongPackages) {
		return nil
	}
	c.Data = c.amongPackages
	return m.saveBaseline(c.workCopy)
}

// add makes a new copy in a plugin's folder. It takes the path of the oldest
// idle one, so that an absolute path that the plugin has saved stays true.
func (m *Manager) add(ctx context.Context, req Request, p *pluginDir, copies []scanned) (*workCopy, error) {
	m.keepInstalls(p.dir, copies)
	dir := p.unusedDir()
	if i := slices.IndexFunc(copies, func(c scanned) bool { return !c.running }); i >= 0 {
		idle := copies[i]
		if err := os.Rename(idle.dir, dir); err != nil {
			return nil, err
		}
		idle.dir, dir = dir, idle.dir
		if wanted := filepath.Join(p.dir, filepath.Base(idle.Dir)); !disk.Exists(wanted) {
			dir = wanted // a start that failed has moved it before
		}
	}
	var staged string
	if err := m.dir.WithReserve(func() (err error) { staged, err = m.dir.Scratch(); return err }); err != nil {
		return nil, err
	}
	defer disk.RemoveTree(staged)
	c, err := m.build(ctx, req, staged, dir, copies)
	if err != nil {
		return nil, err
	}
	for _, from := range copies {
		c.Serial = max(c.Serial, from.Serial+1)
		c.inherit(from.workCopy, from.writes)
		c.Data = append(c.Data, from.amongPackages...)
	}
	slices.Sort(c.Data)
	c.Had = m.filesByVersion(req, copies)
	if err := m.saveBaseline(c); err != nil {
		return nil, err
	}
	c.dir = dir
	return c, m.dir.WithReserve(func() error { return os.Rename(staged, dir) })
}

// mergeWrites brings the plugin's writes into c. Where two claim one path, the first
// wins: what was set aside from this very version, the copies from the oldest
// on, and then the rest of what is set aside, from the newest on.
func (m *Manager) mergeWrites(root *os.Root, c *workCopy, copies []scanned) error {
	restoreBatches := func(sameVersion bool) error {
		for _, batch := range slices.Backward(readBatches(root.Name())) {
			if (batch.Digest == c.Digest) == sameVersion {
				if err := m.dir.WithReserve(func() error { return m.restoreBatch(root, batch, c) }); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := restoreBatches(true); err != nil {
		return err
	}
	for i, from := range copies {
		if err := m.dir.WithReserve(func() error { return m.mergeCopy(root, from, c, copies[:i]) }); err != nil {
			return err
		}
	}
	return restoreBatches(false)
}

// mergeCopy brings the writes of one copy into a new one, and deletes the old one if it is idle.
func (m *Manager) mergeCopy(root *os.Root, from scanned, to *workCopy, earlier []scanned) error {
	g := &merger{root: root, from: from.workCopy, to: to, earlier: earlier}
	known := len(to.Shared)
	g.repeatDeletions(from.deleted)
	switch err := g.mergeAll(from.written); {
	case err != nil:
		return err
	case from.running && len(to.Shared) == known:
		return nil
	case from.running:
		return m.saveBaseline(to)
	}
	if err := m.setConflictsAside(g); err != nil {
		return err
	}
	return m.discard(from.dir)
}
