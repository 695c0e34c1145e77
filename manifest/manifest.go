package manifest

import (
	_ "embed" // for manifest.schema.json
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/manifest/internal/schema"
)

// The files of a plugin's folder.
const (
	// FileName makes a folder a plugin.
	FileName = "manifest.json"
	// AgentPluginFileName makes a folder a plugin in the Agent Plugins format.
	AgentPluginFileName = "plugin.json"
	// ClaudePluginFileName makes a folder a Claude Code plugin.
	ClaudePluginFileName = ".claude-plugin/plugin.json"
	// SkillFileName makes a folder a skill in the Agent Skills format.
	SkillFileName = "SKILL.md"
	// ConfigFileName holds the plugin's config.
	ConfigFileName = "config.json"
)

// MaxFileSize is the size limit of a manifest and of a config, in bytes. A caller needs
// to read only one byte more to have a larger file refused.
const MaxFileSize = 1 << 20

//go:embed manifest.schema.json
var manifestSchema string

// Schema returns a JSON Schema of manifest.json, for completion in editors. It
// knows the fields and their types; [Read] also checks files, ranges and schemas.
func Schema() []byte { return []byte(manifestSchema) }

// Manifest is a checked manifest, with all defaults applied. It comes from
// [Read] or [Parse], which also compile its schemas and references for the
// methods. It must not be changed, and is then safe for concurrent use.
type Manifest struct {
	Name                  string
	Version               depgraph.Version
	Description, Category string
	// Enabled is false if the manifest switches the plugin off.
	Enabled bool
	// Lazy delays the plugin's start until its first call.
	Lazy bool

	// Entry is the source file to run, as a clean slash path inside the folder. A
	// manifest.json in a folder has exactly one of Entry, Command and MCP.
	Entry string
	// Command is a program and its arguments. Like MCP and Env it is as written,
	// and [Manifest.Expand] replaces its references.
	Command []string
	// MCP is nil unless the plugin is an MCP server.
	MCP *MCP
	// Env holds the plugin's environment variables as NAME=value, sorted by name.
	Env []string
	// Parts is nil for a manifest.json. For the other formats it is not, though it may be empty.
	Parts []Part
	// Warnings say what was ignored, or is probably a mistake.
	Warnings Problems
	// LeftOut holds those warnings that name a part of the folder which this host does not run.
	// Their files are relative to the folder.
	LeftOut Problems
	// Floating has a sentence for each server whose packages are chosen when it starts, as by npx.
	Floating []string

	// InstallScripts lets npm run the install scripts of the plugin's packages.
	InstallScripts bool
	// Permissions is nil if the plugin does not ask to be confined.
	Permissions *Permissions
	// MemoryLimit is in bytes, or 0 for none.
	MemoryLimit int64

	// Needs holds the required and the optional dependencies, sorted by name.
	Needs []depgraph.Need
	// Events holds the plugin's hooks.
	Events []Event
	// Tools holds the tools that the manifest lists. For an MCP server, each
	// overrides what the server says of its tool of that name.
	Tools []Tool
	// Offers holds the models, then the skills, then the slots.
	Offers []Offer

	// Timeout bounds the start and the lifecycle handlers, and is the default for calls.
	Timeout time.Duration
	// Reload says how a new version replaces the one that runs: "handover",
	// "overlap", "restart", or "" to leave that to the host.
	Reload string
	// TestOnReload makes a new version pass its example calls before it serves.
	TestOnReload bool
	// Reads and Writes are the namespaces of a task's context that the plugin may
	// use, sorted. Reads includes Writes, and may hold "*" for all.
	Reads, Writes []string
	// ConfigSchema is the JSON Schema of the config, or nil.
	ConfigSchema json.RawMessage
	// SharedConfig holds the keys of the config that other plugins may read, sorted.
	SharedConfig []string

	file         string // as errors name it
	configSchema *schema.Schema
	presets      []preset
	templates    templates
	envNames     []string // each ${env:NAME} in the templates
	ignore       []string // globs from the folder's root
}

// Node returns the plugin's name, version and needs, for package depgraph.
func (m *Manifest) Node() depgraph.Node {
	return depgraph.Node{Name: m.Name, Version: m.Version, Needs: m.Needs}
}

// HasGuard reports whether one of the plugin's hooks is a guard. It is false for a nil m.
func (m *Manifest) HasGuard() bool {
	return m != nil && slices.ContainsFunc(m.Events, func(event Event) bool { return event.Guard })
}

// Configurable reports whether the plugin takes a config. An Agent Plugins folder does not, nor
// a Claude Code plugin without options: a config.json there is a file like any other.
func (m *Manifest) Configurable() bool {
	return m.Parts == nil || m.ConfigSchema != nil || filepath.Base(m.file) == SkillFileName
}

// Ignores reports whether the "ignore" field leaves a file out of the plugin,
// by its slash path relative to the folder or by that of a folder around it. It
// is false for the manifest and the config.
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
