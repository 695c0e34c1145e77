package hotreload

import (
	"cmp"
	"time"

	"github.com/plughost/plughost/hotreload/internal/scanner"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/loader"
)

// Settings are the operator's say in what runs. Package host describes them.
type Settings struct {
	Dirs               []string
	DefaultDirs        bool
	ManualScan         bool
	Disabled, Required []string
	// A duration that is zero has its value in [Defaults]. A negative Probation means none.
	Debounce, Rescan, Probation, BuildTimeout time.Duration
	Sandbox                                   loader.Sandbox
	Rollouts                                  map[string]inspect.Rollout
}

// Defaults returns the values of the settings that are left out.
func Defaults() Settings {
	return Settings{Debounce: 200 * time.Millisecond, Rescan: 30 * time.Second, Probation: time.Minute, BuildTimeout: loader.DefaultBuildTimeout}
}

func (s Settings) withDefaults() Settings {
	d := Defaults()
	s.Debounce, s.Rescan, s.Probation = cmp.Or(s.Debounce, d.Debounce), cmp.Or(s.Rescan, d.Rescan), max(cmp.Or(s.Probation, d.Probation), 0)
	s.BuildTimeout = cmp.Or(s.BuildTimeout, d.BuildTimeout)
	return s
}

func (s Settings) forScanner() scanner.Settings {
	return scanner.Settings{Dirs: s.Dirs, Manual: s.ManualScan, Debounce: s.Debounce, Rescan: s.Rescan}
}

// Configure applies new settings, unless it returns an error. Accepted runs once they
// are sure to be, and before any takes effect. Calls must not overlap each other or Close.
func (r *Reconciler) Configure(settings Settings, accepted func()) error {
	if err := r.checkDirs(settings.Dirs); err != nil {
		return err
	}
	accepted()
	settings = settings.withDefaults()
	r.scanner.Configure(settings.forScanner())
	r.mu.Lock()
	defer r.unlock()
	old := r.settings
	r.settings, r.rolloutsChecked = settings, false
	defer wakeup.Signal(r.reportDue) // with its rollouts
	for name, e := range r.entries {
		_, had := old.Rollouts[name]
		if _, has := settings.Rollouts[name]; has && !had || rulesOf(old.Sandbox, name) != rulesOf(settings.Sandbox, name) {
			r.rereadLocked(e)
		}
	}
	return r.awaitLocked(r.life, func() bool { return true })
}
