package host

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/internal/hotreload"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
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
	// ConfirmFrom is the lowest risk that needs confirmation: "low", "medium",
	// "high", which is the default, or "never".
	ConfirmFrom string
	// LogLevel, such as "debug", replaces the level of Options.Logger.
	LogLevel string
	// Sandbox confines plugins that do not ask for it themselves.
	Sandbox Sandbox
}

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

// apply checks settings, puts those of the call path in force, and returns the reconciler's.
func (h *Host) apply(s Settings) (hotreload.Settings, error) {
	invalid := func(format string, args ...any) (hotreload.Settings, error) {
		return hotreload.Settings{}, wire.Errorf(Invalid, format, args...)
	}
	confirmFrom := manifest.Risk(cmp.Or(s.ConfirmFrom, string(manifest.High)))
	if _, err := manifest.ParseRisk(string(confirmFrom)); err != nil && confirmFrom != "never" {
		return invalid(`ConfirmFrom is %q: use "low", "medium", "high" or "never"`, s.ConfirmFrom)
	}
	if s.Debounce < 0 || s.Rescan < 0 {
		return invalid("Debounce is %s and Rescan is %s: neither may be negative", s.Debounce, s.Rescan)
	}
	if h.reconciler != nil {
		if err := h.reconciler.CheckDirs(s.Dirs); err != nil {
			return hotreload.Settings{}, err
		}
	}
	logger := h.logger
	if s.LogLevel != "" {
		level, err := zerolog.ParseLevel(s.LogLevel)
		if err != nil {
			return invalid(`LogLevel is %q: use "debug", "info", "warn" or "error"`, s.LogLevel)
		}
		logger = logger.Level(level)
	}

	grants := map[string]loader.Grant{}
	for name, grant := range s.Sandbox.Grants {
		grants[name] = loader.Grant(grant)
	}
	dirs, required := slices.Clone(s.Dirs), slices.Clone(s.Required)
	h.routing.Store(&Settings{Priorities: maps.Clone(s.Priorities), ConfirmFrom: s.ConfirmFrom})
	h.observer.SetLogger(logger)
	h.registry.SetPolicy(registry.Policy{Priorities: maps.Clone(s.Priorities), Required: required, ConfirmFrom: confirmFrom})
	return hotreload.Settings{
		Dirs: dirs, ManualScan: s.ManualScan, Disabled: slices.Clone(s.Disabled), Required: required,
		Debounce:  cmp.Or(s.Debounce, 200*time.Millisecond),
		Rescan:    cmp.Or(s.Rescan, 30*time.Second),
		Probation: max(cmp.Or(s.Probation, time.Minute), 0),
		Sandbox:   loader.Sandbox{Require: s.Sandbox.Require, Grants: grants, AllowUnenforced: s.Sandbox.AllowUnenforced, Directories: dirs},
	}, nil
}
