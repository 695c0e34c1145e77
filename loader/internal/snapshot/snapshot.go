// Package snapshot lists and hashes the part of a plugin folder that is captured.
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/manifest"
)

// Snapshot is the immutable result of Take.
type Snapshot struct {
	Tree *versions.Tree // nil if Take failed
	Dirs []string       // the folder and its captured directories, without packages
	// Environments are the relative paths of those that TakeSources left out.
	Environments []string

	limits       Limits
	onlySources  bool
	ignores      func(path string) bool
	stateFolders []string
	sums         map[stamp][sha256.Size]byte
	began        time.Time
	seen         struct{ own, packages []seenFile } // what Unchanged checks
}

// Take reads the folder dir, except for the relative paths that ignores names.
// It does not read files again that are unchanged since previous, which may be
// nil. With an error it still returns what can be watched. began is when the
// caller began to read the folder.
func Take(dir string, ignores func(path string) bool, previous *Snapshot, began time.Time) (*Snapshot, error) {
	s := &Snapshot{Dirs: []string{dir}, ignores: ignores, began: began, limits: localLimits}
	return s, s.take(dir, previous)
}

// TakeSources is Take for another machine. It leaves out package folders and virtual
// environments of any name, lists them in Environments, and has lower limits.
func TakeSources(dir string, ignores func(path string) bool, previous *Snapshot) (*Snapshot, error) {
	s := &Snapshot{ignores: ignores, began: time.Now(), limits: SourceLimits, onlySources: true}
	return s, s.take(dir, previous)
}

func (s *Snapshot) take(dir string, previous *Snapshot) error {
	if previous != nil {
		s.sums = previous.sums
	}
	w, err := list(s, dir)
	if err != nil {
		return err
	}
	if s.sums, err = hashFiles(w.files, s.sums, s.began); err != nil {
		return err
	}
	for _, packages := range w.version.Packages {
		packages.Digest = digest("packages", packages)
	}
	w.version.Digest = digest("version", w.version)
	s.Tree = w.version
	return nil
}

// digest leaves directories out, as git does: an empty one is no new version.
func digest(domain string, tree *versions.Tree) string {
	hash := sha256.New()
	hash.Write([]byte(domain + "\x00"))
	var line []byte
	for _, entry := range tree.Entries {
		if entry.Kind != versions.Directory {
			line = append(append(line[:0], byte(entry.Kind)), entry.Path...)
			line = append(append(line, 0), entry.Sum[:]...)
			hash.Write(line)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(tree.Packages)) {
		hash.Write([]byte("p" + path + "\x00" + tree.Packages[path].Digest))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Files maps each path that the digest covers to a hash. A package folder is one entry.
func Files(tree *versions.Tree) map[string]string {
	files := make(map[string]string, len(tree.Entries))
	for _, entry := range tree.Entries {
		if entry.Kind != versions.Directory {
			files[printable(entry.Path)] = entry.Fingerprint()
		}
	}
	for path, packages := range tree.Packages {
		files[printable(path)] = "p:" + packages.Digest
	}
	return files
}

// printable quotes a path that is not UTF-8, which a pin in JSON could not store.
func printable(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	return strconv.Quote(path)
}

// AffectedBy reports whether an event at a relative path may change the next snapshot.
func (s *Snapshot) AffectedBy(relative string) bool {
	if path.Base(relative) == "..data" { // a Kubernetes volume swaps this link to replace its whole folder
		relative = path.Dir(relative)
	}
	for dir := path.Dir(relative); dir != "."; dir = path.Dir(dir) {
		if IsPackageFolder(path.Base(dir)) {
			return false
		}
	}
	return s.covers(relative)
}

// covers reports whether neither a relative path nor a folder above it is left out.
func (s *Snapshot) covers(relative string) bool {
	for ; relative != "."; relative = path.Dir(relative) {
		if s.leavesOut(relative, IsLitter) || slices.Contains(s.stateFolders, relative) {
			return false
		}
	}
	return true
}

// LeavesOut reports whether no version would hold a relative path, given the manifest's ignores.
func LeavesOut(relative string, ignores func(path string) bool) bool {
	s, isLitter, at := Snapshot{ignores: ignores}, IsLitter, ""
	for name := range strings.SplitSeq(relative, "/") {
		if at = path.Join(at, name); s.leavesOut(at, isLitter) {
			return true
		}
		if IsPackageFolder(name) {
			isLitter = isPackageLitter
		}
	}
	return false
}

func (s *Snapshot) leavesOut(relative string, isLitter func(name string) bool) bool {
	switch relative {
	case manifest.FileName:
		return false
	case vimTestFile:
		return true
	}
	return isLitter(path.Base(relative)) || isNodeSDK(relative) || s.ignores(relative)
}
