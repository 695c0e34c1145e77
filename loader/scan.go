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
	if manifest.Detect(dir) != "" || s.known != nil && s.known(dir) && hasFiles(dir) {
		s.folders = append(s.folders, dir)
		return
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) { // a link to something else
		return
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == statedir.MarkerFile }) {
		return
	}
	s.groups = append(s.groups, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.problems = append(s.problems, fmt.Errorf("cannot search for plugins: %w", err))
	}
	for _, entry := range entries {
		if depth > 0 && (entry.IsDir() || entry.Type() == fs.ModeSymlink) && !skippedByScan(entry.Name()) {
			s.visit(filepath.Join(dir, entry.Name()), depth-1)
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
