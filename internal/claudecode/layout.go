// Package claudecode knows where Claude Code plugins and marketplaces keep their files.
package claudecode

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	// Folder holds the manifest of a plugin or a marketplace.
	Folder          = ".claude-plugin"
	MarketplaceFile = Folder + "/marketplace.json"
	ServersFile     = ".mcp.json"
	HooksFile       = "hooks/hooks.json"
	CommandsFolder  = "commands"
)

// PartsIn returns those of CommandsFolder, HooksFile and ServersFile that dir has.
func PartsIn(dir string) (parts []string) {
	if found, _ := MarkdownFiles(filepath.Join(dir, CommandsFolder), 1); found != nil {
		parts = append(parts, CommandsFolder)
	}
	for _, name := range []string{HooksFile, ServersFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			parts = append(parts, name)
		}
	}
	return parts
}

// MarkdownFiles returns the first of those below dir, less any README and what is hidden.
func MarkdownFiles(dir string, most int) (found []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case len(found) == most:
			return fs.SkipAll
		case entry.IsDir() && (base[0] == '.' || base == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && base[0] != '.' && path.Ext(base) == ".md" && !strings.EqualFold(base, "README.md"):
			found = append(found, name)
		}
		return nil
	})
	return found, err
}
