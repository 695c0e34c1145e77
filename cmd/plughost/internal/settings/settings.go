// Package settings reads config.yaml, and follows its edits.
//
// A new setting is a field of Settings. Its key is its name in snake case. If not
// every value is allowed, its type says so in UnmarshalText.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/internal/reference"
)

// Settings has the shape of config.yaml.
type Settings struct {
	Plugins struct {
		Directories       []Path // nil for the default
		AutoScan          bool
		Disabled          []string
		Required          []string
		PriorityOverrides map[string]int
	}
	Reload struct {
		Debounce  time.Duration
		Rescan    time.Duration
		Probation DurationOrZero
	}
	Tools struct {
		ConfirmFrom RiskLimit
	}
	Sandbox host.Sandbox
	Models  map[string]agent.Model
	Agents  map[string]agent.Profile
	Slots   map[string]string
	Admin   struct {
		Listen Address
	}
	StateDir Path
	Log      struct {
		Level  logging.Level
		Format logging.Format
	}
}

// Defaults returns the settings of a host that has no config.yaml.
func Defaults() Settings {
	var s Settings
	s.Plugins.AutoScan = true
	reload := hotreload.Defaults()
	s.Reload.Debounce, s.Reload.Rescan, s.Reload.Probation = reload.Debounce, reload.Rescan, DurationOrZero(reload.Probation)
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
		Priorities:  s.Plugins.PriorityOverrides,
		Debounce:    s.Reload.Debounce,
		Rescan:      s.Reload.Rescan,
		Probation:   cmp.Or(time.Duration(s.Reload.Probation), noProbation),
		ConfirmFrom: string(s.Tools.ConfirmFrom),
		LogLevel:    s.Log.Level.String(),
		Sandbox:     s.Sandbox,
	}
}

// Agent returns the part of the settings that package agent takes. Only here are
// keys read from the environment, since no command but the host's needs them.
func (s Settings) Agent() (agent.Settings, error) {
	result := s.agentAsWritten()
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(result.Models)) {
		model := result.Models[name]
		variable, isReference := strings.CutPrefix(model.APIKey, "${env:")
		if !isReference {
			continue
		}
		variable = strings.TrimSuffix(variable, "}")
		if !reference.IsVariable(variable) { // it may be the key itself
			problems = append(problems, fmt.Errorf("models.%s.api_key: ${env:NAME} takes the name of a variable", name))
		} else if model.APIKey = strings.TrimSpace(os.Getenv(variable)); model.APIKey == "" {
			problems = append(problems, fmt.Errorf("models.%s.api_key: the variable %s is not set in the host's environment", name, variable))
		}
		result.Models[name] = model
	}
	return result, errors.Join(append(problems, result.Check())...)
}

func (s Settings) agentAsWritten() agent.Settings {
	return agent.Settings{Models: maps.Clone(s.Models), Agents: s.Agents, Slots: s.Slots}
}
