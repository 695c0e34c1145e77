package workcopy

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// asideDir holds the files that had to give way, in one batch for each copy
// that they came from. A batch has the form of a copy: its baseline's Earlier
// lists its files, with the author's file that each descends from.
const asideDir = "aside"

// neverReturns is the base of a file that gave way to another of the plugin's own.
const neverReturns versions.Sum = "-"

// SetAside lists what is set aside of a plugin's writes, newest first, and at most ListLimit.
func (m *Manager) SetAside(name string) (list []inspect.SetAside) {
	for _, batch := range slices.Backward(readBatches(m.workDir(name))) {
		for _, path := range batch.kept() {
			list = append(list, inspect.SetAside{Path: path, KeptAt: filepath.Clean(batch.path(path))})
		}
	}
	return list[:min(len(list), ListLimit)]
}

// readBatches returns the batches in a plugin's folder, oldest first.
func readBatches(workDir string) (batches []*workCopy) {
	entries, _ := os.ReadDir(filepath.Join(workDir, asideDir)) // most plugins have none
	for _, entry := range entries {
		batch, err := readCopy(filepath.Join(workDir, asideDir, entry.Name()))
		if err != nil {
			batch.Earlier = map[string]edit{".": {Base: neverReturns}}
		}
		batches = append(batches, batch)
	}
	return batches
}

// kept returns the paths of a batch that nobody has taken away.
func (c *workCopy) kept() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Earlier)), func(path string) bool { return c.stamp(path) == stamp{} })
}

// setConflictsAside moves the conflicts of a merge into the batch of the old copy.
func (m *Manager) setConflictsAside(g *merger) error {
	if len(g.conflicts) == 0 {
		return nil
	}
	name := fmt.Sprintf("%s-%d", g.from.Made.UTC().Format("20060102T150405.000Z"), g.from.Serial)
	batch, err := readCopy(filepath.Join(g.root.Name(), asideDir, name))
	if err != nil {
		batch.baseline = baseline{Digest: g.from.Digest, Earlier: map[string]edit{}}
	}
	for _, path := range g.conflicts {
		main := path
		if g.from.isSidecar(path) {
			main, _ = databaseOf(path)
		}
		base := g.from.base(main)
		if base == g.to.Files[main].Shipped && !g.blocked(main) {
			base = neverReturns
		}
		batch.Earlier[path] = edit{Base: base}
	}
	if err := os.MkdirAll(batch.dir, 0o700); err != nil {
		return err
	}
	if err := m.saveBaseline(batch); err != nil {
		return err
	}
	for _, relative := range g.conflicts {
		if err := g.root.MkdirAll(g.in(batch, path.Dir(relative)), 0o755); err != nil {
			return err
		}
		if err := move(g.root, g.in(g.from, relative), g.in(batch, relative)); err != nil {
			return err
		}
	}
	return nil
}

// restoreBatch returns to a copy the files of a batch that descend from what its version ships.
func (m *Manager) restoreBatch(root *os.Root, batch, to *workCopy) error {
	fitting := slices.DeleteFunc(batch.kept(), func(path string) bool {
		main, _ := databaseOf(path)
		base := batch.Earlier[path].Base
		return base != to.Files[path].Shipped && base != to.Files[main].Shipped
	})
	// A file that returns does not descend from what another at its path did.
	edits := len(to.Earlier)
	maps.DeleteFunc(to.Earlier, func(path string, _ edit) bool { return slices.Contains(fitting, path) && to.untouched(path) })
	if len(to.Earlier) < edits {
		if err := m.saveBaseline(to); err != nil {
			return err
		}
	}
	g := merger{root: root, from: batch, to: to}
	for _, path := range fitting {
		if batch.logAlreadyMoved(path, to) && to.asShipped(path) {
			if err := move(root, g.in(batch, path), g.in(to, path)); err != nil {
				return err
			}
		}
	}
	if err := g.mergeAll(fitting); err != nil || len(fitting) == 0 {
		return err
	}
	// Only folders that are empty go, so that nothing a person has put here is lost.
	for _, relative := range fitting {
		for dir := path.Dir(relative); dir != "." && root.Remove(g.in(batch, dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
	if len(batch.kept()) == 0 && os.Remove(batch.files()) == nil {
		return disk.RemoveTree(batch.dir)
	}
	return nil
}

// logAlreadyMoved reports whether a kill has left a database in a batch, whose log is in a copy already.
func (c *workCopy) logAlreadyMoved(path string, to *workCopy) bool {
	return slices.ContainsFunc(sidecarSuffixes(), func(suffix string) bool {
		_, listed := c.Earlier[path+suffix]
		return listed && c.stamp(path+suffix) == stamp{} && to.stamp(path+suffix).Kind == versions.File
	})
}

// setCopyAside moves away a whole copy whose baseline cannot be read, since any of its files may be data.
func setCopyAside(dir string) error {
	batches := filepath.Join(filepath.Dir(dir), asideDir)
	if err := os.MkdirAll(batches, 0o700); err != nil {
		return err
	}
	batch, err := os.MkdirTemp(batches, "damaged-")
	if err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(dir, versions.FilesDir), filepath.Join(batch, versions.FilesDir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.RemoveTree(dir)
}
