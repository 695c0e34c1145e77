package host

import (
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// Settings are what [Host.Configure] can change while the host runs.
type Settings struct {
	// Dirs are the plugin directories. They need not exist yet, but a missing one
	// is an error if [Host.Configure] would drop plugins for it, or [New] a guard.
	Dirs []string
	// DefaultDirs says that nobody chose Dirs, so that [New] takes no missing one for a mistake.
	DefaultDirs bool
	// ManualScan turns watching off: an edit counts once [Host.Reload] asks for it.
	ManualScan bool
	// Disabled names plugins that are not to run.
	Disabled []string
	// Required names plugins without which every outside call is refused.
	Required []string
	// Priorities replaces the priority of all hooks of the named plugins.
	Priorities map[string]int
	// Debounce is how long a folder must be quiet before it is read. The default is 200 ms.
	Debounce time.Duration
	// Rescan is how often all folders are read, in case an event was missed. The default is 30 s.
	Rescan time.Duration
	// Probation is how long new code is rolled back by itself if it fails. The
	// default is a minute, and a negative value means never.
	Probation time.Duration
	// Rollouts names the plugins whose new code has to prove itself before it serves.
	Rollouts map[string]Rollout
	// BuildTimeout bounds the installation of a plugin's packages, and its compilation. The default is 10 minutes.
	BuildTimeout time.Duration
	// ConfirmFrom is the lowest risk that needs confirmation: "low", "medium",
	// "high", which is the default, or "never".
	ConfirmFrom string
	// LogLevel, such as "debug", replaces the level of Options.Logger.
	LogLevel string
	// Sandbox confines plugins that do not ask for it themselves.
	Sandbox Sandbox
	// PrivateFiles, such as the key of a certificate, are granted to no confined plugin.
	PrivateFiles []string
}

// Rollout says how a plugin's new code is tried beside the version that serves.
type Rollout = inspect.Rollout

// Sandbox is the operator's policy on confinement.
type Sandbox struct {
	// Require confines every plugin in a folder, and lets it ask only for what
	// Grants has under its name.
	Require bool
	Grants  map[string]Grant
	// AllowUnenforced lets a plugin run with less confinement than it is to
	// have, where the system cannot enforce it all. Otherwise it is blocked.
	AllowUnenforced bool
}

// Grant is what one plugin may ask for. A path covers all that is below it, and
// Write includes Read. A relative path starts at the plugin's folder.
type Grant struct {
	Network     bool
	Read, Write []string
	// Env names the host's variables that the plugin may read with ${env:NAME}.
	Env []string
}

// check returns the reconciler's part of the settings, or why they are Invalid.
func (s Settings) check() (hotreload.Settings, error) {
	invalid := func(format string, args ...any) (hotreload.Settings, error) {
		return hotreload.Settings{}, wire.Errorf(Invalid, format, args...)
	}
	if _, err := manifest.ParseRisk(s.ConfirmFrom); err != nil && s.ConfirmFrom != "" && s.ConfirmFrom != "never" {
		return invalid(`ConfirmFrom is %q: use "low", "medium", "high" or "never"`, s.ConfirmFrom)
	}
	if s.Debounce < 0 || s.Rescan < 0 {
		return invalid("Debounce is %s and Rescan is %s: neither may be negative", s.Debounce, s.Rescan)
	}
	if s.BuildTimeout < 0 {
		return invalid("BuildTimeout is %s: it may not be negative", s.BuildTimeout)
	}
	if _, err := zerolog.ParseLevel(s.LogLevel); err != nil {
		return invalid(`LogLevel is %q: use "debug", "info", "warn" or "error"`, s.LogLevel)
	}
	grants := map[string]loader.Grant{}
	for name, grant := range s.Sandbox.Grants {
		grants[name] = loader.Grant(grant)
	}
	rollouts := map[string]Rollout{}
	for name, plan := range s.Rollouts {
		rollouts[name] = Rollout{Compare: plan.Compare, Canary: slices.Clone(plan.Canary)}
		if err := hotreload.CheckRollout(plan); err != nil {
			return invalid("in the rollout of %q, %v", name, err)
		}
	}
	dirs := slices.Clone(s.Dirs)
	return hotreload.Settings{
		Dirs: dirs, DefaultDirs: s.DefaultDirs, ManualScan: s.ManualScan, Disabled: slices.Clone(s.Disabled), Required: slices.Clone(s.Required),
		Debounce: s.Debounce, Rescan: s.Rescan, Probation: s.Probation, BuildTimeout: s.BuildTimeout, Rollouts: rollouts,
		Sandbox: loader.Sandbox{
			Require: s.Sandbox.Require, Grants: grants, AllowUnenforced: s.Sandbox.AllowUnenforced, Directories: dirs, PrivateFiles: slices.Clone(s.PrivateFiles),
		},
	}, nil
}

// apply puts in force the checked settings that are not the reconciler's.
func (h *Host) apply(s Settings) {
	logger := h.logger
	if level, _ := zerolog.ParseLevel(s.LogLevel); s.LogLevel != "" {
		logger = logger.Level(level)
	}
	h.observer.SetLogger(logger)
	priorities := maps.Clone(s.Priorities)
	h.routing.Store(&Settings{Priorities: priorities, ConfirmFrom: s.ConfirmFrom})
	h.registry.SetPolicy(registry.Policy{Priorities: priorities, Required: slices.Clone(s.Required), ConfirmFrom: manifest.Risk(s.ConfirmFrom)})
}
