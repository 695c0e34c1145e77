// Package workcopy gives each process a writable copy of a stored version, and
// keeps what a plugin writes there for its next process.
//
// Each copy has a baseline, which says what the host put in it. All that differs
// from that is the plugin's, so nothing need be noted when a process ends, and a
// kill is no special case. Checkout scans the plugin's earlier copies (scan.go),
// builds a new one (build.go), moves the writes over (merge.go), and sets aside
// those whose path another file has taken (aside.go). What a package manager did
// stays with its version (installs.go). docs/state.md has the rules.
package workcopy

import (
	"context"
	"os"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
)

// Manager makes and drops the working copies in a state folder. It is safe for concurrent use.
type Manager struct {
	dir      *statedir.Dir
	versions *versions.Store

	mu      sync.Mutex
	plugins map[string]*pluginDir // by name, while in use
}

func NewManager(dir *statedir.Dir, stored *versions.Store) *Manager {
	return &Manager{dir: dir, versions: stored, plugins: map[string]*pluginDir{}}
}

type Request struct {
	// Name is the plugin whose writes the copy gets and keeps. Without a name
	// it is a plain copy of the version, and is thrown away.
	Name   string
	Digest string
	// SourceDir is the author's folder.
	SourceDir string
	// Program holds the paths of the files that start the version. They are always
	// the author's, or a plugin that broke one could never run again.
	Program []string
	// Adapt, if set, returns new content for the files that must change to work
	// in dir. Its changes are not the plugin's writes.
	Adapt func(dir string, contents []versions.Item) map[string][]byte

	built string // see baseline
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
	// ShareDatabases is for a process that can reach the plugin's other copies.
	// With link called before and after each of its calls, it uses the same new
	// databases as the processes that it overlaps. While it runs alone, link does nothing.
	ShareDatabases func() (link func())
}

// Checkout returns a working copy of a version, with all that the plugin has
// written in earlier ones. The version is held until the copy is released.
func (m *Manager) Checkout(ctx context.Context, req Request) (*Copy, error) {
	releaseVersion := m.versions.Hold(req.Digest)
	p, releasePlugin := m.plugin(req.Name)
	checkOut := m.checkOutKept
	if req.Name == "" {
		checkOut = m.checkOutThrowaway
	}
	c, releaseCopy, err := checkOut(ctx, req, p)
	if err != nil {
		releasePlugin()
		releaseVersion()
		return nil, err
	}
	return &Copy{
		Dir: c.files(), Linked: c.Linked, Strays: c.Strays,
		Release: sync.OnceFunc(func() { releaseCopy(); releasePlugin(); releaseVersion() }),
		ShareDatabases: func() func() {
			p.acceptLinks(c.dir)
			return func() { m.linkDatabases(p) }
		},
	}, nil
}

func (m *Manager) checkOutThrowaway(ctx context.Context, req Request, _ *pluginDir) (c *workCopy, release func(), err error) {
	var dir string
	if err := m.dir.WithReserve(func() (err error) { dir, err = os.MkdirTemp(m.dir.Path(statedir.Run), ""); return err }); err != nil {
		return nil, nil, err
	}
	release = func() { _ = disk.RemoveTree(dir) } // the next start of the host tries again
	if c, err = m.build(ctx, req, dir, dir, nil); err != nil {
		release()
	}
	return c, release, err
}

func (m *Manager) checkOutKept(ctx context.Context, req Request, p *pluginDir) (c *workCopy, release func(), err error) {
	p.Lock()
	defer p.Unlock()
	if c, err = m.prepare(ctx, req, p); err != nil {
		return nil, nil, err
	}
	p.setRunning(*c)
	return c, func() {
		p.Lock()
		defer p.Unlock()
		p.setIdle(c.dir)
		m.dropIfUnneeded(p, c)
	}, nil
}
