package launch

import (
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// GoModules returns the versions of the modules in the Go program that was last built into a
// CacheDir, by path. Those that go.mod replaces are left out. It is empty if there is no program.
func GoModules(cacheDir string) map[string]string {
	var latest string
	var built time.Time
	program := goBinary(Plugin{CacheDir: cacheDir})
	for _, path := range []string{program, program + confinedSuffix} {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(built) {
			latest, built = path, info.ModTime()
		}
	}
	return modulesIn(latest)
}

func modulesIn(program string) map[string]string {
	modules := map[string]string{}
	if info, err := buildinfo.ReadFile(program); err == nil {
		for _, module := range info.Deps {
			if module.Replace == nil {
				modules[module.Path] = module.Version
			}
		}
	}
	return modules
}

// checkModules says how a program differs from the plugin's Modules. Another system may need others.
func (p Plugin) checkModules(program string) error {
	if len(p.Modules) == 0 {
		return nil
	}
	have := modulesIn(program)
	for _, path := range slices.Sorted(maps.Keys(have)) {
		if wanted, ok := p.Modules[path]; ok && wanted != have[path] {
			return fmt.Errorf("the module %s is %s, and was %s where the version was first built: run `go mod tidy`, and deploy it again", path, have[path], wanted)
		}
	}
	return nil
}

// requireModules returns the edits of go.mod that hold a build to the plugin's Modules.
// Without them it takes the latest release of each module that go.mod does not list.
func (p Plugin) requireModules() (edits []string) {
	for _, path := range slices.Sorted(maps.Keys(p.Modules)) {
		edits = append(edits, "-require="+path+"@"+p.Modules[path])
	}
	return edits
}
