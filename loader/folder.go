package loader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/packages"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

const debugFileName = "_debug.txt"

// Folder is what a plugin folder held at one moment. It is immutable.
type Folder struct {
	Dir      string
	Manifest *manifest.Manifest // nil if it cannot be read
	Err      error              // why this folder cannot be loaded
	Warning  string             // about a file that looks like a misnamed config.json
	Config   []byte             // config.json, unparsed; nil if absent
	Digest   string             // "" if the files could not be read
	Files    map[string]string  // slash path -> hash of what Digest covers; a package folder is one entry
	Debug    bool               // _debug.txt is there
	Watch    []string           // the directories in which a change may matter
	// Unmet says how the folder's own .venv or node_modules falls short of what it declares.
	Unmet error
	// PackageWarnings include Unmet.
	PackageWarnings []string
	// Resolved is for [Spec.Resolved]. Only [Loader.LayOut] sets it.
	Resolved []byte

	stored   bool // its files are those of a stored version, which Dir only shows
	rules    ignoreRules
	snapshot *snapshot.Snapshot
	tree     *versions.Tree
	recipes  []*packages.Recipe
	awaited  []string // the folders of its own packages, while those are Unmet
	links    []string // where the links manifest.json and config.json lead, hop by hop
}

// ignoreRules say which files are left out of a version. They survive an edit
// that breaks the manifest, so that ignored files stay ignored.
type ignoreRules struct {
	source   []byte // the manifest's file as last seen
	manifest *manifest.Manifest
}

func (r ignoreRules) ignores(path string) bool {
	if path == manifest.ConfigFileName {
		return r.configurable()
	}
	return r.manifest != nil && r.manifest.Ignores(path)
}

func (r ignoreRules) configurable() bool { return r.manifest == nil || r.manifest.Configurable() }

// ReadFolder reads a plugin folder. Given the previous result for that folder,
// which may be nil, it does not read unchanged files again, and Manifest keeps its
// pointer while Digest stays the same. If nothing has changed it may return
// previous. It touches the disk.
func ReadFolder(dir string, previous *Folder) *Folder {
	previous = cmp.Or(previous, &Folder{})
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if previous.Dir == dir && previous.stored {
		return previous
	}
	if previous.Dir == dir && previous.Err == nil && previous.Unmet == nil && previous.snapshot.Unchanged() && !previous.linksChanged() {
		return previous
	}
	f, began := &Folder{Dir: dir, rules: previous.rules}, time.Now()
	manifestErr := f.readIgnoreRules()

	var filesErr, configErr error
	if f.snapshot, filesErr = snapshot.Take(dir, f.rules.ignores, previous.snapshot, began); filesErr == nil {
		f.tree, f.Digest, f.Files = f.snapshot.Tree, f.snapshot.Tree.Digest, snapshot.Files(f.snapshot.Tree)
	}
	// The manifest is read after the digest is taken. An edit in between then
	// shows as a new digest next time, and cannot leave a stale manifest in place.
	switch {
	case manifestErr != nil:
	case f.Digest != "" && f.Digest == previous.Digest && dir == previous.Dir && previous.Manifest != nil:
		f.Manifest = previous.Manifest
	default:
		if f.Manifest, manifestErr = manifest.Read(dir); manifestErr == nil {
			f.rules.manifest = f.Manifest
		}
	}
	if f.rules.configurable() {
		f.Config, configErr = readSettingsFile(filepath.Join(dir, manifest.ConfigFileName))
	}
	f.Err = errors.Join(cmp.Or(manifestErr, filesErr, f.readPackages()), cmp.Or(configErr, f.checkConfigName()))
	f.Debug = disk.Exists(filepath.Join(dir, debugFileName))
	f.Watch, f.links = slices.Clone(f.snapshot.Dirs), settingsLinks(dir)
	f.Watch = append(f.Watch, f.awaited...)
	for _, hop := range f.links {
		f.Watch = append(f.Watch, filepath.Dir(hop))
	}
	slices.Sort(f.Watch)
	f.Watch = slices.Compact(f.Watch)
	return f
}

// filesDir returns where the version's files are to be read.
func (f *Folder) filesDir() string {
	if f.tree == nil {
		return f.Dir
	}
	return f.tree.Source
}

func (f *Folder) readIgnoreRules() error {
	source, err := readSettingsFile(filepath.Join(f.Dir, cmp.Or(manifest.Detect(f.Dir), manifest.FileName)))
	if err != nil || f.rules.manifest != nil && bytes.Equal(source, f.rules.source) {
		return err
	}
	if m, err := manifest.Read(f.Dir); err == nil {
		f.rules = ignoreRules{source, m}
	}
	return nil
}

func (f *Folder) linksChanged() bool {
	return len(f.links) > 0 && !slices.Equal(f.links, settingsLinks(f.Dir))
}

func settingsLinks(dir string) []string {
	return append(realpath.Hops(filepath.Join(dir, manifest.FileName)), realpath.Hops(filepath.Join(dir, manifest.ConfigFileName))...)
}

// AffectedBy reports whether a change at an absolute path may change what
// ReadFolder returns. It does not touch the disk.
func (f *Folder) AffectedBy(path string) bool {
	if slices.Contains(f.links, path) || slices.Contains(f.awaited, filepath.Dir(path)) && packages.EndsInstall(filepath.Base(path)) {
		return true
	}
	relative, err := filepath.Rel(f.Dir, path)
	if err != nil || !filepath.IsLocal(relative) || f.stored {
		return false
	}
	switch relative {
	case ".", manifest.ConfigFileName, debugFileName:
		return true
	}
	return f.snapshot.AffectedBy(relative)
}

// readSettingsFile reads manifest.json or config.json, through links. It
// returns nil if there is none, and one byte too many if it is too large.
func readSettingsFile(path string) ([]byte, error) {
	source, err := jsondoc.ReadFile(path)
	if err == nil {
		return source, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	} else if target, err := os.Readlink(path); err == nil {
		return nil, fmt.Errorf("%s: is a link to %q, which does not exist: mend or remove the link", path, target)
	}
	return nil, nil
}
