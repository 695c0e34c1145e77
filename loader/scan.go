package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// scanDepth reaches a plugin directory's own folders, and two levels further.
const scanDepth = 3

// Scan finds the plugin folders in the plugin directories, as sorted absolute
// paths. A folder for which known (which may be nil) is true stays a plugin
// folder without a manifest, while it has any file besides litter and packages.
// Groups are the other directories in which a manifest or a plugin folder may
// yet appear, missing ones included. Scan touches the disk.
func Scan(roots []string, known func(dir string) bool) (folders, groups []string, problems []error) {
	s := scan{known: known}
	for _, root := range roots {
		dir, err := filepath.Abs(root)
		if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
			s.groups = append(s.groups, dir)
			err = fmt.Errorf("the plugin directory %s is a file: name the folder that holds the plugins", dir)
		}
		if err != nil {
			s.problems = append(s.problems, err)
			continue
		}
		s.visit(dir, scanDepth)
	}
	slices.Sort(s.folders)
	slices.Sort(s.groups)
	return slices.Compact(s.folders), slices.Compact(s.groups), s.problems
}

type scan struct {
	known           func(dir string) bool
	folders, groups []string
	problems        []error
}

func (s *scan) visit(dir string, depth int) {
	s.visitListed(dir)
	// A plugin directory is a plugin only if a file says so.
	if name := manifest.Detect(dir); name != "" && (depth < scanDepth || disk.Exists(filepath.Join(dir, name))) || s.staysPlugin(dir, depth) {
		s.folders = append(s.folders, dir)
	} else {
		s.visitGroup(dir, depth)
	}
}

// staysPlugin reports whether a folder that has been a plugin still is one. A Claude Code
// plugin that never had a manifest becomes a group once it holds other plugins.
func (s *scan) staysPlugin(dir string, depth int) bool {
	if s.known == nil || !s.known(dir) || !hasFiles(dir) {
		return false
	}
	var below scan
	if claudecode.PartsIn(dir) != nil && manifest.Detect(dir) == "" {
		below.visitGroup(dir, depth)
	}
	return below.folders == nil
}

func (s *scan) visitGroup(dir string, depth int) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) { // a link to something else
		return
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == statedir.MarkerFile }) {
		return
	}
	s.groups = append(s.groups, dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == claudecode.Folder && e.IsDir() }) {
		s.groups = append(s.groups, filepath.Join(dir, claudecode.Folder))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.problems = append(s.problems, fmt.Errorf("cannot search for plugins: %w", err))
	}
	for _, entry := range entries {
		if depth > 0 && (entry.IsDir() || entry.Type() == fs.ModeSymlink) && !skippedByScan(entry.Name()) {
			s.visit(filepath.Join(dir, entry.Name()), depth-1)
		}
	}
}

// visitListed finds the plugins that a marketplace in dir lists, however deep they are, and also inside a plugin.
func (s *scan) visitListed(dir string) {
	entries, err := claudecode.ReadMarketplace(dir)
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ELOOP) { // those concern dir itself
		s.problems = append(s.problems, err)
	}
	for _, entry := range entries {
		if listed := filepath.Join(dir, entry.Path); listed != dir && manifest.Detect(listed) != "" {
			s.folders = append(s.folders, listed)
		}
	}
}

func skippedByScan(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") ||
		name == "lost+found" || snapshot.IsPackageFolder(name)
}

// hasFiles is false for what git leaves of a folder that it removes.
func hasFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return errors.Is(err, fs.ErrPermission) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if snapshot.IsLitter(entry.Name()) || snapshot.IsPackageFolder(entry.Name()) {
			return false
		}
		return !entry.IsDir() || hasFiles(filepath.Join(dir, entry.Name()))
	})
}
