package loader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/loader/internal/snapshot"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

const debugFileName = "_debug.txt"

// Folder is what a plugin folder held at one moment. It is immutable.
type Folder struct {
	Dir      string
	Manifest *manifest.Manifest // nil if it cannot be read
	Err      error              // why this folder cannot be loaded
	Warning  string             // of a file that seems meant as config.json
	Config   []byte             // config.json, unparsed; nil if absent
	Digest   string             // "" if the files could not be read
	Files    map[string]string  // slash path -> hash of what Digest covers; a package folder is one entry
	Debug    bool               // _debug.txt is there
	Watch    []string           // the directories in which a change may matter

	rules    rules
	snapshot *snapshot.Snapshot
	tree     *store.Tree
	linked   []string // where the links manifest.json and config.json lead, hop by hop
}

// rules say which files are captured. They outlast an edit that breaks the
// manifest, so that ignored files stay ignored.
type rules struct {
	source   []byte // the manifest's file as last seen
	manifest *manifest.Manifest
}

func (r rules) ignores(path string) bool {
	if path == manifest.ConfigFileName {
		return r.configurable()
	}
	return r.manifest != nil && r.manifest.Ignores(path)
}

func (r rules) configurable() bool { return r.manifest == nil || r.manifest.Configurable() }

// Look reads a plugin folder. With the previous result for that folder, which
// may be nil, unchanged files are not read again, and Manifest keeps its
// pointer while Digest stays the same. If nothing has changed it may return previous.
func Look(dir string, previous *Folder) *Folder {
	previous = cmp.Or(previous, &Folder{})
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if previous.Dir == dir && previous.Err == nil && previous.snapshot.Current() && !previous.relinked() {
		return previous
	}
	f, began := &Folder{Dir: dir, rules: previous.rules}, time.Now()
	manifestErr := f.readRules()

	var filesErr, configErr error
	if f.snapshot, filesErr = snapshot.Take(dir, f.rules.ignores, previous.snapshot, began); filesErr == nil {
		f.tree, f.Digest, f.Files = f.snapshot.Tree, f.snapshot.Tree.Digest, f.snapshot.Files()
	}
	// The manifest is read after the digest is taken. An edit in between then
	// shows as a new digest next time, and cannot leave a stale manifest in place.
	switch {
	case manifestErr != nil:
	case f.Digest != "" && f.Digest == previous.Digest && dir == previous.Dir && previous.Manifest != nil:
		f.Manifest = previous.Manifest
	default:
		if f.Manifest, manifestErr = manifest.Read(dir, dir); manifestErr == nil {
			f.rules.manifest = f.Manifest
		}
	}
	if f.rules.configurable() {
		f.Config, configErr = readSettingsFile(filepath.Join(dir, manifest.ConfigFileName))
	}
	f.Err = errors.Join(cmp.Or(manifestErr, filesErr), cmp.Or(configErr, f.checkConfigName()))
	_, err := os.Lstat(filepath.Join(dir, debugFileName))
	f.Debug = err == nil
	f.listWatches()
	return f
}

func (f *Folder) readRules() error {
	source, err := readSettingsFile(filepath.Join(f.Dir, cmp.Or(manifest.Marker(f.Dir), manifest.FileName)))
	if err != nil || f.rules.manifest != nil && bytes.Equal(source, f.rules.source) {
		return err
	}
	if m, err := manifest.Read(f.Dir, f.Dir); err == nil {
		f.rules = rules{source, m}
	}
	return nil
}

func (f *Folder) listWatches() {
	f.Watch = slices.Clone(f.snapshot.Dirs)
	f.linked = settingsLinks(f.Dir)
	for _, hop := range f.linked {
		f.Watch = append(f.Watch, filepath.Dir(hop))
	}
	slices.Sort(f.Watch)
	f.Watch = slices.Compact(f.Watch)
}

// relinked is true if manifest.json or config.json takes another way to its file now.
func (f *Folder) relinked() bool {
	return len(f.linked) > 0 && !slices.Equal(f.linked, settingsLinks(f.Dir))
}

func settingsLinks(dir string) []string {
	return append(linkHops(filepath.Join(dir, manifest.FileName)), linkHops(filepath.Join(dir, manifest.ConfigFileName))...)
}

// Matters reports whether a change at an absolute path may change what Look returns.
func (f *Folder) Matters(path string) bool {
	if slices.Contains(f.linked, path) {
		return true
	}
	relative, err := filepath.Rel(f.Dir, path)
	if err != nil || !filepath.IsLocal(relative) {
		return false
	}
	switch relative {
	case ".", manifest.ConfigFileName, debugFileName:
		return true
	}
	return f.snapshot.Watches(relative)
}

// linkHops returns each path that a chain of links names. It is empty if path is no link.
func linkHops(path string) (hops []string) {
	const longestChain = 40
	for range longestChain {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				break
			}
			target = filepath.Join(dir, target)
		}
		path = filepath.Clean(target)
		hops = append(hops, path)
	}
	return hops
}

// readSettingsFile reads manifest.json or config.json, through links. It
// returns nil if there is none, and one byte too many if it is too large.
func readSettingsFile(path string) ([]byte, error) {
	file, err := store.OpenRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("%s: is a link to %q, which does not exist: mend or remove the link", path, target)
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, manifest.MaxFileSize+1))
}
