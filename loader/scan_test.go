package loader_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/loader"
)

func wantPaths(t *testing.T, root string, got []string, want ...string) {
	t.Helper()
	for i := range want {
		want[i] = filepath.Join(root, want[i])
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestScanFindsFoldersAndGroups(t *testing.T) {
	root := layout{
		"plugins/a/manifest.json":                    "",
		"plugins/a/static/manifest.json":             "",
		"plugins/team/tools/größe neu/manifest.json": "",
		"plugins/team/tools/too/deep/manifest.json":  "",
		"plugins/.hidden/manifest.json":              "",
		"plugins/_draft/manifest.json":               "",
		"plugins/node_modules/x/manifest.json":       "",
		"plugins/state/" + statedir.MarkerFile:       "",
		"plugins/state/run/a/manifest.json":          "",
		"plugins/README.md":                          "",
		"plugins/linked":                             "-> ../elsewhere",
		"plugins/linked-file":                        "-> README.md",
		"plugins/loop":                               "-> loop",
		"plugins/not-yet":                            "-> ../later",
		"elsewhere/manifest.json":                    "",
	}.writeTo(t, t.TempDir())
	t.Chdir(root)

	folders, groups, problems := loader.Scan([]string{"plugins", "./plugins/a/", "missing"}, nil)
	wantPaths(t, root, folders, "plugins/a", "plugins/linked", "plugins/team/tools/größe neu")
	wantPaths(t, root, groups, "missing", "plugins", "plugins/not-yet", "plugins/team", "plugins/team/tools", "plugins/team/tools/too")
	if len(problems) > 0 {
		t.Error(problems)
	}
}

func TestScanKeepsAKnownFolderWhileItHasFiles(t *testing.T) {
	root := layout{
		"edited/lib/code.py":             "",
		"removed/__pycache__/plugin.pyc": "",
		"removed/lib/.DS_Store":          "",
		"removed/node_modules/x/x.js":    "",
	}.writeTo(t, t.TempDir())
	folders, _, _ := loader.Scan([]string{root}, func(dir string) bool { return filepath.Dir(dir) == root })
	wantPaths(t, root, folders, "edited")
}

func TestScanReportsAFileNamedAsDirectory(t *testing.T) {
	root := layout{"plugins": "text", "more/a/manifest.json": ""}.writeTo(t, t.TempDir())
	folders, _, problems := loader.Scan([]string{root + "/plugins", root + "/more"}, nil)
	wantPaths(t, root, folders, "more/a")
	if len(problems) != 1 || !strings.Contains(problems[0].Error(), "plugins is a file") {
		t.Errorf("got %v", problems)
	}
}
