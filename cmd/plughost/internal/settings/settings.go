// Package settings reads config.yaml, and follows its edits.
//
// A new setting is a field of Settings. Its key is its yaml tag, or else its name
// in snake case. If not every value is allowed, its type says so in UnmarshalText.
package settings

import (
	"cmp"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
	"github.com/plughost/plughost/host"
)

// Settings has the shape of config.yaml.
type Settings struct {
	Plugins struct {
		Directories []Path         `yaml:"directories"` // nil for the default
		AutoScan    bool           `yaml:"auto_scan"`
		Disabled    []string       `yaml:"disabled"`
		Required    []string       `yaml:"required"`
		Priorities  map[string]int `yaml:"priority_overrides"`
	} `yaml:"plugins"`
	Reload struct {
		Debounce  time.Duration  `yaml:"debounce"`
		Rescan    time.Duration  `yaml:"rescan"`
		Probation DurationOrZero `yaml:"probation"`
	} `yaml:"reload"`
	Tools struct {
		ConfirmFrom RiskLimit `yaml:"confirm_from"`
	} `yaml:"tools"`
	Sandbox struct {
		Require         bool                  `yaml:"require"`
		Grants          map[string]host.Grant `yaml:"grants"`
		AllowUnenforced bool                  `yaml:"allow_unenforced"`
	} `yaml:"sandbox"`
	Models map[string]agent.Model   `yaml:"models"`
	Agents map[string]agent.Profile `yaml:"agents"`
	Slots  map[string]string        `yaml:"slots"`
	Admin  struct {
		Listen Address `yaml:"listen"`
	} `yaml:"admin"`
	StateDir Path `yaml:"state_dir"`
	Log      struct {
		Level  logging.Level  `yaml:"level"`
		Format logging.Format `yaml:"format"`
	} `yaml:"log"`
}

// Defaults returns the settings of a host that has no config.yaml.
func Defaults() Settings {
	var s Settings
	s.Plugins.AutoScan = true
	s.Reload.Debounce = 200 * time.Millisecond
	s.Reload.Rescan = 30 * time.Second
	s.Reload.Probation = DurationOrZero(time.Minute)
	s.Tools.ConfirmFrom = "high"
	s.Admin.Listen = "127.0.0.1:7420"
	s.StateDir = ".plughost"
	s.Log.Level, s.Log.Format = logging.Info, logging.Auto
	return s
}

// Directories returns the plugin directories.
func (s Settings) Directories() []string {
	if s.Plugins.Directories == nil {
		return []string{"plugins"}
	}
	dirs := make([]string, len(s.Plugins.Directories))
	for i, dir := range s.Plugins.Directories {
		dirs[i] = string(dir)
	}
	return dirs
}

// Host returns the part of the settings that package host takes.
func (s Settings) Host() host.Settings {
	const noProbation = -1
	return host.Settings{
		Dirs:        s.Directories(),
		DefaultDirs: s.Plugins.Directories == nil,
		ManualScan:  !s.Plugins.AutoScan,
		Disabled:    s.Plugins.Disabled,
		Required:    s.Plugins.Required,
		Priorities:  s.Plugins.Priorities,
		Debounce:    s.Reload.Debounce,
		Rescan:      s.Reload.Rescan,
		Probation:   cmp.Or(time.Duration(s.Reload.Probation), noProbation),
		ConfirmFrom: string(s.Tools.ConfirmFrom),
		LogLevel:    s.Log.Level.String(),
		Sandbox:     host.Sandbox{Require: s.Sandbox.Require, Grants: s.Sandbox.Grants, AllowUnenforced: s.Sandbox.AllowUnenforced},
	}
}
