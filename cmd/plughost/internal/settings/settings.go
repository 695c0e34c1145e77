// Package settings reads config.yaml, and follows its edits.
//
// A new setting is a field of Settings with a yaml tag. If not every value is
// allowed, its type says so in UnmarshalText.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/logging"
	"github.com/plughost/plughost/host"
)

const (
	defaultFile = "config.yaml"
	maxFileSize = 1 << 20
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
		Debounce  Interval `yaml:"debounce"`
		Rescan    Interval `yaml:"rescan"`
		Probation Duration `yaml:"probation"`
	} `yaml:"reload"`
	Tools struct {
		ConfirmFrom RiskLimit `yaml:"confirm_from"`
	} `yaml:"tools"`
	Sandbox struct {
		Require         bool             `yaml:"require"`
		Grants          map[string]Grant `yaml:"grants"`
		AllowUnenforced bool             `yaml:"allow_unenforced"`
	} `yaml:"sandbox"`
	Models map[string]Model   `yaml:"models"`
	Agents map[string]Profile `yaml:"agents"`
	Slots  map[string]string  `yaml:"slots"`
	Admin  struct {
		Listen Address `yaml:"listen"`
	} `yaml:"admin"`
	StateDir Path `yaml:"state_dir"`
	Log      struct {
		Level  logging.Level  `yaml:"level"`
		Format logging.Format `yaml:"format"`
	} `yaml:"log"`
}

// Grant is what one plugin may ask for. Its paths start at the plugin's folder.
type Grant struct {
	Network bool     `yaml:"network"`
	Read    []string `yaml:"read"`
	Write   []string `yaml:"write"`
	Env     []string `yaml:"env"`
}

// Defaults returns the settings of a host that has no config.yaml.
func Defaults() Settings {
	var s Settings
	s.Plugins.AutoScan = true
	s.Reload.Debounce = Interval(200 * time.Millisecond)
	s.Reload.Rescan = Interval(30 * time.Second)
	s.Reload.Probation = Duration(time.Minute)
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
	grants := map[string]host.Grant{}
	for name, grant := range s.Sandbox.Grants {
		grants[name] = host.Grant(grant)
	}
	return host.Settings{
		Dirs:        s.Directories(),
		DefaultDirs: s.Plugins.Directories == nil,
		ManualScan:  !s.Plugins.AutoScan,
		Disabled:    s.Plugins.Disabled,
		Required:    s.Plugins.Required,
		Priorities:  s.Plugins.Priorities,
		Debounce:    time.Duration(s.Reload.Debounce),
		Rescan:      time.Duration(s.Reload.Rescan),
		Probation:   cmp.Or(time.Duration(s.Reload.Probation), noProbation),
		ConfirmFrom: string(s.Tools.ConfirmFrom),
		LogLevel:    s.Log.Level.String(),
		Sandbox:     host.Sandbox{Require: s.Sandbox.Require, Grants: grants, AllowUnenforced: s.Sandbox.AllowUnenforced},
	}
}

// Source is where settings come from: a file, and the flags that beat it.
type Source struct {
	File        string // "" means config.yaml, if there is one
	Directories []string
	StateDir    string
	Listen      Address
	LogLevel    *logging.Level
	LogFormat   logging.Format
}

// Name returns the path of the file.
func (src Source) Name() string { return cmp.Or(src.File, defaultFile) }

// Misnamed returns a warning if the settings seem to be in a file that is not
// read, and otherwise "".
func (src Source) Misnamed() string {
	const slip = "config.yml"
	_, wanted := os.Stat(defaultFile)
	if _, found := os.Stat(slip); src.File != "" || wanted == nil || found != nil {
		return ""
	}
	return fmt.Sprintf("%s is not read: if it holds plughost's settings, rename it to %s", slip, defaultFile)
}

// Load returns the settings. With an error it returns as much as it understood,
// so that a typo does not keep a command from finding the running host.
func (src Source) Load() (Settings, error) { return src.parse(src.read()) }

// A reading is the file's text, or why there is none.
type reading struct{ text, failure string }

func (src Source) read() reading {
	file, err := os.Open(src.Name())
	if errors.Is(err, fs.ErrNotExist) && src.File == "" {
		return reading{}
	} else if err != nil {
		return reading{failure: err.Error()}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return reading{failure: err.Error()}
	}
	if len(text) > maxFileSize {
		return reading{failure: fmt.Sprintf("%s is over the limit of %d MB", src.Name(), maxFileSize>>20)}
	}
	return reading{text: string(text)}
}

func (src Source) parse(r reading) (Settings, error) {
	s := Defaults()
	err := decode(src.Name(), r.text, &s)
	err = errors.Join(err, s.checkAgent(src.Name()))
	if r.failure != "" {
		err = fmt.Errorf("reading the settings: %s", r.failure)
	}
	if len(src.Directories) > 0 {
		s.Plugins.Directories = nil
		for _, dir := range src.Directories {
			s.Plugins.Directories = append(s.Plugins.Directories, Path(dir))
		}
	}
	s.StateDir = cmp.Or(Path(src.StateDir), s.StateDir)
	s.Admin.Listen = cmp.Or(src.Listen, s.Admin.Listen)
	s.Log.Level = *cmp.Or(src.LogLevel, &s.Log.Level)
	s.Log.Format = cmp.Or(src.LogFormat, s.Log.Format)
	return s, err
}
