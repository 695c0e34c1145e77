// Package loader takes a plugin from a folder to a running instance:
//
//   - [Scan] finds the plugin folders, and [ReadFolder] reads one.
//   - [Loader.Capture] stores its files as a version, which later edits cannot change.
//   - For another machine, [Pack], [Loader.Unpack] and [Loader.LayOut] take the place of those.
//   - [Loader.Install] adds the packages that the version asks for.
//   - [Loader.Permit] checks what the plugin asks for against a [Sandbox].
//   - [Loader.Start] runs the version, confined and in a working copy, as an [Instance].
//
// The package is one of the host's parts, and may change in any release.
// Programs should use package host.
//
// Each function says whether it touches the disk. One that does may be slow,
// and should not be called under a lock.
package loader

import (
	"errors"
	"sync"

	"github.com/plughost/plughost/internal/oauth"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/sandbox"
	"github.com/plughost/plughost/loader/internal/showcase"
)

// ErrChanged means that files were edited while they were being captured or replaced.
var ErrChanged = versions.ErrChanged

// Loader stores and starts versions in one state folder. It is safe for concurrent use.
type Loader struct {
	// The parts of the state folder, for the host's other parts.
	Dir      *statedir.Dir
	Records  *record.Store
	Versions *versions.Store
	Copies   *workcopy.Manager
	SignIns  *oauth.Store

	launcher *launch.Launcher
	builds   *builds
	deployed *showcase.Folders
	system   func() sandbox.System // probes the kernel when a plugin is first confined
}

// Open creates or opens a state folder, and locks it until Close. It touches the disk.
func Open(stateDir string) (*Loader, error) {
	dir, err := statedir.Open(stateDir)
	if err != nil {
		return nil, err
	}
	stored, err := versions.Open(dir)
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &Loader{
		Dir: dir, Records: record.NewStore(dir, stored.Digests), Versions: stored, Copies: workcopy.NewManager(dir, stored),
		SignIns: oauth.NewStore(dir.Path(), dir.WithReserve), launcher: launch.New(), builds: newBuilds(), system: sync.OnceValue(sandbox.Probe),
		deployed: showcase.New(dir),
	}, nil
}

// Close unlocks the state folder. Close every Instance first. It touches the
// disk, and is safe to call twice.
func (l *Loader) Close() error {
	l.builds.close()
	l.SignIns.Close()
	return l.Dir.Close()
}
