package workcopy

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
)

const databaseHeader = "SQLite format 3\x00"

func (c *workCopy) isDatabase(path string) bool {
	return string(readStart(c.path(path), len(databaseHeader))) == databaseHeader
}

// sidecarSuffixes name the files that SQLite keeps beside a database. Beside
// another database they would corrupt it, so they go where theirs goes.
func sidecarSuffixes() []string { return []string{"-wal", "-shm", "-journal"} }

// databaseOf returns the database that a path would be a sidecar of, or else the path.
func databaseOf(path string) (main string, isSidecar bool) {
	for _, suffix := range sidecarSuffixes() {
		if main, ok := strings.CutSuffix(path, suffix); ok && !strings.HasSuffix("/"+main, "/") {
			return main, true
		}
	}
	return path, false
}

// withSidecars returns the sidecars that a path has in the copy, and then the path.
func (c *workCopy) withSidecars(path string) (group []string) {
	if c.stamp(path).Kind == versions.File {
		for _, suffix := range sidecarSuffixes() {
			if c.stamp(path+suffix).Kind == versions.File {
				group = append(group, path+suffix)
			}
		}
	}
	return append(group, path)
}

// isSidecar reports whether a path is in the group of another.
func (c *workCopy) isSidecar(path string) bool {
	main, ok := databaseOf(path)
	return ok && c.stamp(main).Kind == versions.File && c.stamp(path).Kind == versions.File && !c.isSidecar(main)
}

// isEmptyDatabase reports whether a whole file is an SQLite database without a row.
func isEmptyDatabase(content []byte) bool {
	const pageSizeAt, leafOfTable, leafOfIndex = 16, 13, 10
	if len(content) < 512 || !bytes.HasPrefix(content, []byte(databaseHeader)) {
		return false
	}
	size := int(binary.BigEndian.Uint16(content[pageSizeAt:]))
	if size < 512 || len(content)%size != 0 {
		return false
	}
	// The first page has the schema. Each other must be a leaf with no cells.
	for page := range slices.Chunk(content[size:], size) {
		if page[0] != leafOfTable && page[0] != leafOfIndex || binary.BigEndian.Uint16(page[3:]) != 0 {
			return false
		}
	}
	return true
}

// searchLimit is how many of a copy's paths are looked at for new databases, at each call of an overlap.
const searchLimit = 2000

func (p *pluginDir) acceptLinks(dir string) {
	p.Lock()
	defer p.Unlock()
	if running := p.runningCopies()[dir]; running != nil {
		c := *running
		c.acceptsLinks = true
		p.setRunning(c)
	}
}

// linkDatabases has processes that run side by side use one database, where one has
// created it and the other is yet to. The other gets a symbolic link, which
// SQLite follows before it names its log. No other file is made for two writers.
func (m *Manager) linkDatabases(p *pluginDir) {
	copies := p.runningCopies()
	if len(copies) < 2 {
		return
	}
	for _, owner := range copies {
		for _, relative := range owner.newFiles() {
			for _, other := range copies {
				if other.wantsLink(relative) && owner.Shared[relative] == (sharedFile{}) && owner.isDatabase(relative) {
					_ = m.linkDatabase(p, other.dir, owner, relative) // if each then makes its own, one is set aside
				}
			}
		}
	}
}

func (c *workCopy) wantsLink(relative string) bool {
	return c.acceptsLinks && c.stamp(relative) == stamp{} && c.base(relative) == "" &&
		c.Shared[relative] == sharedFile{} && !slices.Contains(c.Borrowed, relative)
}

// newFiles returns the files that the version does not ship, outside its packages.
func (c *workCopy) newFiles() (paths []string) {
	seen := 0
	_ = fs.WalkDir(os.DirFS(c.files()), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil:
		case seen > searchLimit:
			return fs.SkipAll
		case isDisposable(entry.Name()), entry.Name() == "node_modules", entry.Name() == "site-packages":
			return skip(entry)
		case entry.Type().IsRegular() && c.Files[relative].Shipped == "":
			paths = append(paths, relative)
		}
		return nil
	})
	return paths
}

func (m *Manager) linkDatabase(p *pluginDir, dir string, owner *workCopy, relative string) error {
	p.Lock()
	defer p.Unlock()
	running := p.runningCopies()[dir]
	if running == nil || !running.wantsLink(relative) || !owner.isDatabase(relative) {
		return nil
	}
	c := *running
	c.Borrowed = append(slices.Clone(c.Borrowed), relative)
	if err := m.saveBaseline(&c); err != nil {
		return err
	}
	p.setRunning(c)
	root, err := os.OpenRoot(c.files())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(relative), 0o755); err != nil {
		return err
	}
	return root.Symlink(owner.path(relative), relative)
}

// isDatabaseLink reports whether a path is a link to another copy's database, and so no write.
func (c *workCopy) isDatabaseLink(relative string) bool {
	if !slices.Contains(c.Borrowed, relative) {
		return false
	}
	target, _ := os.Readlink(c.path(relative))
	return strings.HasSuffix(target, "/"+versions.FilesDir+"/"+relative)
}

// removeDatabaseLinks removes a copy's links to the databases of others, once its processes have ended.
func (c *workCopy) removeDatabaseLinks() error {
	for _, relative := range c.Borrowed {
		if c.isDatabaseLink(relative) {
			if err := os.Remove(c.path(relative)); err != nil {
				return err
			}
		}
	}
	return nil
}
