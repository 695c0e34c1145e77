package resolve

import (
	"context"
	"encoding/csv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/runner"
)

// CachedData returns the files that a package has written beside its code, in the
// caches of the runners that have fetched it. env holds the server's own variables.
func CachedData(ctx context.Context, registry runner.Registry, name string, env []string) (files []string) {
	home, _ := os.UserHomeDir()
	// A client gives a server its own environment, and a host only a part of that.
	ask := func(t tool, args ...string) (answers []string) {
		for _, t.env = range slices.CompactFunc([][]string{nil, env}, slices.Equal) {
			if answer, err := t.run(ctx, args...); err == nil {
				answers = append(answers, strings.TrimSpace(string(answer)))
			}
		}
		return answers
	}
	if registry == runner.NPM {
		for _, modules := range glob(append(ask(npm(os.TempDir()), "config", "get", "cache"), home+"/.npm"), "_npx/*/node_modules") {
			files = append(files, writtenInNodePackage(modules, name)...)
		}
	} else {
		uv := tool{command: []string{"uv"}, dir: os.TempDir()}
		environments := slices.Concat(
			glob(append(ask(uv, "cache", "dir"), home+"/.cache/uv"), "archive-v*/*"),
			glob(append(ask(uv, "tool", "dir"), home+"/.local/share/uv/tools"), name),
			glob([]string{home + "/.cache/pipx", home + "/.local/pipx/.cache", home + "/Library/Caches/pipx",
				os.Getenv("XDG_CACHE_HOME") + "/pipx", os.Getenv("PIPX_HOME") + "/.cache"}, "*"))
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

// writtenInNodePackage goes by times, as npm keeps no list of a package's files.
func writtenInNodePackage(modules, name string) []string {
	unpacked, err := os.Stat(filepath.Join(modules, name, packageFile))
	if err != nil {
		return nil
	}
	installed := unpacked.ModTime().Add(time.Minute)
	if finished, err := os.Stat(filepath.Join(modules, ".package-lock.json")); err == nil && finished.ModTime().Before(installed) {
		installed = finished.ModTime()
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
