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
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/server"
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
		Debounce     time.Duration
		Rescan       time.Duration
		Probation    DurationOrZero
		BuildTimeout time.Duration
	}
	Rollouts Rollouts
	Tools    struct {
		ConfirmFrom RiskLimit
	}
	Sandbox   host.Sandbox
	Models    map[string]agent.Model
	Agents    map[string]agent.Profile
	Slots     map[string]string
	Callers   map[string]server.Caller
	Approvals struct {
		Expire Age
	}
	Admin struct {
		Listen        Address
		TLS           TLS
		ShutdownDelay DurationOrZero
	}
	Database Database
	Name     Name
	History  History
	StateDir Path

	overridden Database // the file's, if PLUGHOST_DATABASE has taken its place
	Log        struct {
		Level  logging.Level
		Format logging.Format
	}
}

func Defaults() Settings {
	var s Settings
	s.Plugins.AutoScan = true
	reload := hotreload.Defaults()
	s.Reload.Debounce, s.Reload.Rescan, s.Reload.Probation = reload.Debounce, reload.Rescan, DurationOrZero(reload.Probation)
	s.Reload.BuildTimeout = reload.BuildTimeout
	s.Tools.ConfirmFrom = "high"
	s.Approvals.Expire = Age(time.Hour)
	s.Admin.Listen = "127.0.0.1:7420"
	s.Admin.ShutdownDelay = unset
	s.History = History{Keep: Age(30 * 24 * time.Hour), MaxSize: 1 << 30}
	s.StateDir = ".plughost"
	s.Log.Level, s.Log.Format = logging.Info, logging.Auto
	return s
}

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

func (s Settings) Host() host.Settings {
	const noProbation = -1
	return host.Settings{
		Dirs:         s.Directories(),
		DefaultDirs:  s.Plugins.Directories == nil,
		ManualScan:   !s.Plugins.AutoScan,
		Disabled:     s.Plugins.Disabled,
		Required:     s.Plugins.Required,
		Priorities:   s.Plugins.PriorityOverrides,
		Debounce:     s.Reload.Debounce,
		Rescan:       s.Reload.Rescan,
		Probation:    cmp.Or(time.Duration(s.Reload.Probation), noProbation),
		Rollouts:     s.Rollouts,
		BuildTimeout: s.Reload.BuildTimeout,
		ConfirmFrom:  string(s.Tools.ConfirmFrom),
		LogLevel:     s.Log.Level.String(),
		Sandbox:      s.Sandbox,
		PrivateFiles: s.Admin.TLS.privateFiles(),
	}
}

// Agent returns the part of the settings that package agent takes. Only here are
// keys read from the environment, since no command but the host's needs them.
func (s Settings) Agent() (agent.Settings, error) {
	result := s.agentAsWritten()
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(result.Models)) {
		model := result.Models[name]
		var err error
		model.APIKey, err = readSecret("models."+name+".api_key", model.APIKey)
		problems = append(problems, err)
		result.Models[name] = model
	}
	return result, errors.Join(append(problems, result.Check())...)
}

// readSecret returns the value of a field that holds a secret, or "${env:NAME}".
func readSecret(field, written string) (string, error) {
	variable, isReference := strings.CutPrefix(written, "${env:")
	if !isReference {
		return written, nil
	}
	if variable = strings.TrimSuffix(variable, "}"); !reference.IsVariable(variable) { // it may be the secret itself
		return written, fmt.Errorf("%s: ${env:NAME} takes the name of a variable", field)
	}
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" {
		return written, fmt.Errorf("%s: the variable %s is not set in the host's environment", field, variable)
	}
	return value, nil
}

func (s Settings) agentAsWritten() agent.Settings {
	return agent.Settings{Models: maps.Clone(s.Models), Agents: s.Agents, Slots: s.Slots}
}

// Path is a file or folder, written relative to the settings file, or with "~/" to the user's home.
type Path string

func resolvePath(text, base string) (Path, error) {
	if text == "" {
		return "", errors.New("must be a path")
	}
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		home, err := os.UserHomeDir()
		return Path(filepath.Join(home, rest)), err
	}
	if filepath.IsAbs(text) {
		return Path(filepath.Clean(text)), nil
	}
	return Path(filepath.Join(base, text)), nil
}

func parseDuration(text string, least time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("must be a length of time with a unit, such as 200ms, 30s, 5m or 1h")
	} else if d < least {
		return 0, errors.New("must be at least " + least.String())
	}
	return d, nil
}

// DurationOrZero is a length of time that may be zero, as a time.Duration may not.
type DurationOrZero time.Duration

// RiskLimit is the risk from which a tool needs confirmation.
type RiskLimit string

func (r *RiskLimit) UnmarshalText(text []byte) error {
	switch limit := RiskLimit(text); limit {
	case "low", "medium", "high", "never":
		*r = limit
		return nil
	}
	return errors.New("must be low, medium, high or never")
}

type Address string

// MarshalText lets an Address be a flag.
func (a Address) MarshalText() ([]byte, error) { return []byte(a), nil }

func (a *Address) UnmarshalText(text []byte) error {
	_, port, _ := net.SplitHostPort(string(text))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("must be host:port, such as 127.0.0.1:7420")
	}
	*a = Address(text)
	return nil
}
