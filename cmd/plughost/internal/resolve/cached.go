package resolve

import (
	"context"
	"encoding/csv"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/runner"
)

// CachedData returns the files that a package has written beside its code, in the caches of the
// runners that have fetched it. Those are the user's own, caches, and the usual ones in homes.
func CachedData(ctx context.Context, registry runner.Registry, name string, caches, homes []string) (files []string) {
	home, _ := os.UserHomeDir()
	inHomes := func(paths ...string) (dirs []string) {
		for _, path := range paths {
			dirs = append(dirs, glob(append([]string{home}, homes...), path)...)
		}
		return dirs
	}
	ask := func(command ...string) []string {
		answer, _ := tool{command: command, dir: "/"}.run(ctx) // without the tool, the usual places remain
		return []string{strings.TrimSpace(string(answer))}
	}
	if registry == runner.NPM {
		for _, modules := range glob(slices.Concat(caches, ask("npm", "config", "get", "cache"), inHomes(".npm")), "_npx/*/node_modules") {
			files = append(files, writtenInNodePackage(modules, name)...)
		}
	} else {
		environments := slices.Concat(
			glob(slices.Concat(caches, ask("uv", "cache", "dir"), inHomes(".cache/uv")), "archive-v*/*"),
			glob(slices.Concat(ask("uv", "tool", "dir"), inHomes(".local/share/uv/tools")), name),
			glob([]string{os.Getenv("XDG_CACHE_HOME")}, "pipx/*"), glob([]string{os.Getenv("PIPX_HOME")}, ".cache/*"),
			inHomes(".cache/pipx/*", ".local/pipx/.cache/*", "Library/Caches/pipx/*"))
		for _, packages := range glob(environments, "lib/*/site-packages") {
			files = append(files, writtenInSitePackages(packages, name)...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// glob matches pattern in each of dirs, whose own names are no patterns.
func glob(dirs []string, pattern string) (paths []string) {
	for _, dir := range dirs {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			paths = append(paths, filepath.Join(dir, match))
		}
	}
	return paths
}

var installScript = regexp.MustCompile(`"(?:pre|post)?install"\s*:`)

// writtenInNodePackage goes by times, as npm keeps no list of a package's files.
func writtenInNodePackage(modules, name string) []string {
	unpacked, err := os.Stat(filepath.Join(modules, name, packageFile))
	if err != nil {
		return nil
	}
	installed := unpacked.ModTime().Add(time.Minute)
	// npx may write its lock again at any start. It links programs only once, but before it runs install scripts.
	marks := []string{filepath.Join(modules, ".package-lock.json")}
	if text, _ := os.ReadFile(filepath.Join(modules, name, packageFile)); !installScript.Match(text) {
		marks = append(marks, glob([]string{modules}, ".bin/*")...)
	}
	for _, mark := range marks {
		if finished, err := os.Lstat(mark); err == nil && finished.ModTime().Before(installed) && !finished.ModTime().Before(unpacked.ModTime()) {
			installed = finished.ModTime()
		}
	}
	return filesIn(filepath.Join(modules, name), func(_ string, info fs.FileInfo) bool { return info.ModTime().After(installed) })
}

// writtenInSitePackages returns what no package's RECORD lists, if the named package is there.
func writtenInSitePackages(dir, name string) []string {
	records := glob([]string{dir}, "*.dist-info/RECORD")
	if !slices.ContainsFunc(records, func(record string) bool {
		project, _, _ := strings.Cut(filepath.Base(filepath.Dir(record)), "-")
		return runner.PyPI.Name(project) == name
	}) {
		return nil
	}
	listed := map[string]bool{filepath.Join(dir, "_virtualenv.py"): true}
	for _, record := range records {
		text, _ := os.ReadFile(record)
		rows, _ := csv.NewReader(strings.NewReader(string(text))).ReadAll() // in doubt a file is data
		for _, row := range rows {
			listed[filepath.Join(dir, row[0])] = true
		}
	}
	environment := filepath.Join(dir, "../..") // data is often put a few folders above the code
	return filesIn(environment, func(path string, _ fs.FileInfo) bool { return !listed[path] && filepath.Ext(path) != ".pth" })
}

func filesIn(root string, wanted func(path string, info fs.FileInfo) bool) (files []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "__pycache__" || entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && wanted(path, info) {
			files = append(files, path)
		}
		return nil
	})
	return files
}
