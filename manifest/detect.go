package manifest

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/internal/jsondoc"
)

// Detect returns the name of the file that makes dir a plugin: the first of [FileName],
// [AgentPluginFileName], [ClaudePluginFileName] and [SkillFileName] that it has, or else "".
// A Claude Code plugin need not have its file, and may have another program's manifest.
func Detect(dir string) string {
	if name := firstManifest(dir); name != "" || !impliesClaudePlugin(dir) {
		return name
	}
	return ClaudePluginFileName
}

func firstManifest(dir string) string {
	isClaudePlugin := exists(dir, ClaudePluginFileName)
	for _, name := range []string{FileName, AgentPluginFileName, ClaudePluginFileName, SkillFileName} {
		if exists(dir, name) && !(isClaudePlugin && isForeign(dir, name)) {
			return name
		}
	}
	return ""
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// isForeign reports whether a file with a manifest's name is surely for another program. One that is half saved is not.
func isForeign(dir, name string) bool {
	if name != FileName && name != AgentPluginFileName {
		return false
	}
	source, _ := jsondoc.ReadFile(filepath.Join(dir, name))
	root, _ := jsondoc.Parse(source)
	if name == AgentPluginFileName {
		return root != nil && !bytes.Contains(root.JSON(), []byte("agent-plugins.org/schemas"))
	}
	return root != nil && !slices.ContainsFunc([]string{"entry", "command", "mcp", "events"}, func(key string) bool { return root.Find(key) != nil })
}

// impliesClaudePlugin judges a folder without a manifest. Skills alone say nothing, since each is a plugin by itself.
func impliesClaudePlugin(dir string) bool {
	if strings.HasPrefix(filepath.Base(dir), ".") && filepath.IsAbs(dir) { // such as ~/.claude
		return false
	}
	parts := claudecode.PartsIn(dir)
	if parts == nil || parts[0] == claudecode.ServersFile && !hasPluginServers(dir) {
		if entry, _ := claudecode.EntryFor(dir); entry == nil || !exists(dir, ".") {
			return false
		}
	}
	return !holdsPlugins(dir, ".")
}

var inClaudePlugins = regexp.MustCompile(`(?i)^(\..*|skills|agents|assets|licen[sc]e.*|.*\.md)$`)

// hasPluginServers tells a plugin's .mcp.json from a project's, whose servers nobody has asked this host to run.
func hasPluginServers(dir string) bool {
	source, _ := jsondoc.ReadFile(filepath.Join(dir, claudecode.ServersFile))
	entries, _ := os.ReadDir(dir)
	return bytes.Contains(source, []byte("${CLAUDE_PLUGIN_")) ||
		!slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !inClaudePlugins.MatchString(entry.Name()) })
}

// holdsPlugins reports whether there is a plugin below a folder of dir which a Claude Code plugin in dir would hide.
func holdsPlugins(dir, folder string) bool {
	if strings.Count(folder, "/") == 2 { // no scan goes deeper
		return false
	}
	entries, _ := os.ReadDir(filepath.Join(dir, folder))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if entry.Type().IsRegular() || strings.ContainsAny(entry.Name()[:1], "._") || entry.Name() == "node_modules" {
			return false
		}
		below := filepath.Join(folder, entry.Name())
		if name := firstManifest(filepath.Join(dir, below)); name != "" {
			return name != SkillFileName || folder != skillsFolder
		}
		return exists(filepath.Join(dir, below), ".") && holdsPlugins(dir, below)
	})
}
