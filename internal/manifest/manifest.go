// Package manifest reads and checks a plugin's manifest.json and config.json. It
// also makes a Manifest of an Agent Plugins folder, and of a SKILL.md folder.
//
// Whatever is wrong with a file is returned at once, as [Problems].
package manifest

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

const (
	// FileName is the file that makes a folder a plugin.
	FileName = "manifest.json"
	// ConfigFileName is the file, beside the manifest, with a plugin's config.
	ConfigFileName = "config.json"
	// MaxFileSize is the size limit of both files, in bytes. A caller needs to
	// read only one byte more to have a larger file refused.
	MaxFileSize = jsondoc.MaxSize
)

// Manifest is a checked manifest with all defaults applied. It must not be
// changed, and is then safe for concurrent use.
type Manifest struct {
	Name                  string
	Version               depgraph.Version
	Description, Category string
	Enabled, Lazy         bool

	// Entry is a clean slash path inside the folder. A manifest.json gives a
	// plugin one of Entry, Command and MCP; one registered in code has none.
	Entry string
	// Command and MCP are as written; [Manifest.Expand] replaces their references.
	Command []string
	MCP     *MCP
	// Parts is not nil, though it may be empty, for a folder without a manifest.json.
	Parts []Part
	// Warnings say what was passed over, or is probably not meant as it is read.
	Warnings Problems

	// Permissions is nil if the plugin does not ask to be confined.
	Permissions *Permissions
	// MemoryLimit is in bytes, or 0 for none.
	MemoryLimit int64

	// Needs holds required and optional dependencies, sorted by name.
	Needs  []depgraph.Need
	Events []Event
	Tools  []Tool
	// Offers holds the models, then the skills, then the slots.
	Offers []Offer

	// Timeout bounds start-up and the lifecycle handlers.
	Timeout time.Duration
	// Reload is "handover", "overlap", "restart", or "" to let the running version decide.
	Reload string
	// TestOnReload makes a new version pass its example calls before it serves.
	TestOnReload bool
	// Reads and Writes are sorted namespaces of the task context. Reads includes
	// Writes, and may hold "*" for all.
	Reads, Writes []string
	// ConfigSchema is nil if the manifest declares none.
	ConfigSchema json.RawMessage
	// SharedConfig holds the sorted keys of the config that other plugins may read.
	SharedConfig []string

	file         string // as errors name it
	configSchema *schema.Schema
	presets      []preset
	command      []template
	env          []template // sorted by name
	server       *serverTemplate
	envNames     []string // each ${env:NAME} in env and server
	ignore       []string // globs from the folder's root
}

// Node returns the plugin as the dependency graph sees it.
func (m *Manifest) Node() depgraph.Node {
	return depgraph.Node{Name: m.Name, Version: m.Version, Needs: m.Needs}
}

// Configurable is false for an Agent Plugins folder, in which a config.json is
// a file like any other.
func (m *Manifest) Configurable() bool { return filepath.Base(m.file) != AgentPluginFileName }

// Ignores reports whether the "ignore" field covers a slash path relative to
// the folder, or a folder above it. The manifest and the config never are.
func (m *Manifest) Ignores(relative string) bool {
	if len(m.ignore) == 0 || relative == FileName || relative == ConfigFileName {
		return false
	}
	for at := relative; at != "." && at != "/"; at = path.Dir(at) {
		if slices.ContainsFunc(m.ignore, func(glob string) bool { return doublestar.MatchUnvalidated(glob, at) }) {
			return true
		}
	}
	return false
}

// Event is a plugin's hook on one event.
type Event struct {
	Name     string
	Priority int
	// Tools holds the globs that Matches applies.
	Tools []string
	// Kinds are the kinds of call that it sees. If it is nil, it sees tools.
	Kinds   []string
	Timeout time.Duration
	// MaxValues is how many JSON values a payload may have, or 0 for any number.
	MaxValues int
	// SkipOnFailure is never set on a guard.
	SkipOnFailure, Guard bool
}

// Matches reports whether the hook applies to a tool, named "plugin/tool".
// A glob without a "/" is matched against the tool's bare name and, if it has
// "__", against its alias. A hook without globs applies to every tool.
func (e Event) Matches(tool string) bool {
	plugin, name, found := strings.Cut(tool, "/")
	if !found {
		plugin, name = "", tool
	}
	flat := strings.ReplaceAll(name, "/", "\x00") // so that * spans the slashes in a server's names
	for _, glob := range e.Tools {
		forms := []string{plugin + "/" + flat, flat, path.Base(tool), tool}
		if found && strings.Contains(glob, "__") { // or "read*" would match all of a plugin named reader
			forms = append(forms, plugin+"__"+flat, Alias(plugin, name))
		}
		for _, form := range forms {
			if matched, _ := path.Match(glob, form); matched {
				return true
			}
		}
	}
	return len(e.Tools) == 0
}
