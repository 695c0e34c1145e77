package hotreload

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// deploymentGap is the longest pause between two files of one deployment.
	deploymentGap = 5 * time.Second
	// installWait is how long a deployment that asks for other packages waits for
	// them, and installGap how long for the rest once some have come.
	installWait = time.Hour
	installGap  = time.Minute
)

// A deployment is a run of changes to different files, as when a release is
// copied in. The mixtures on the way are no versions to roll back to.
type deployment struct {
	seen  string    // the folder's digest
	at    time.Time // when that last changed
	burst int       // counts the pauses between changes that were longer than the gap

	servedBurst int               // that of the version that serves
	files       map[string]string // what the folder held for it
	changed     map[string]bool   // those that its deployment has changed; nil if it is over
	installBy   time.Time         // until when packages that arrive belong to it
}

func (d *deployment) note(digest string, now time.Time) {
	if digest == d.seen {
		return
	}
	if now.Sub(d.at) > deploymentGap {
		d.burst++
	}
	d.seen, d.at = digest, now
}

// continues reports whether files, seen in a burst, belong to the deployment that serves.
func (d *deployment) continues(burst int, files map[string]string, now time.Time) bool {
	if d.changed == nil {
		return false
	}
	arrives, installs := burst == d.servedBurst, now.Before(d.installBy)
	for path := range differing(d.files, files) {
		arrives = arrives && !d.changed[path]
		installs = installs && (isLock(path) && !hostInstalls(path, files) || isInstalled(path, files))
	}
	return arrives || installs
}

func (d *deployment) serve(burst int, files map[string]string, continues bool, now time.Time) {
	changed := differing(d.files, files)
	if continues {
		maps.Copy(changed, d.changed)
	}
	var asks, installed bool
	for path := range changed {
		if isInstalled(path, files) {
			installed = true
		} else if listsPackages(path) {
			asks = true
		}
	}
	switch {
	case !asks:
		d.installBy = time.Time{}
	case installed:
		d.installBy = now.Add(installGap)
	default:
		d.installBy = now.Add(installWait)
	}
	if d.servedBurst, d.files, d.changed = burst, files, changed; len(changed) == 0 {
		d.end(files) // a pin was lifted, and nothing arrived
	}
}

// end notes that a version serves which did not just arrive, while the folder holds files.
func (d *deployment) end(files map[string]string) { d.files, d.changed = files, nil }

// differing returns the paths that were added, removed or changed.
func differing(was, is map[string]string) map[string]bool {
	paths := map[string]bool{}
	for _, files := range [...]map[string]string{was, is} {
		for path := range files {
			if was[path] != is[path] {
				paths[path] = true
			}
		}
	}
	return paths
}

func listsPackages(file string) bool {
	name := path.Base(file)
	requirements := strings.HasSuffix(name, ".txt") && (strings.Contains(name, "requirements") || path.Base(path.Dir(file)) == "requirements")
	return requirements || isLock(file) ||
		slices.Contains([]string{"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "package.json", "go.mod"}, name)
}

// isLock reports whether a file is a package manager's record of exact versions.
func isLock(file string) bool {
	name := path.Base(file)
	return strings.HasSuffix(name, ".lock") ||
		slices.Contains([]string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb", "pylock.toml", "go.sum"}, name)
}

// hostInstalls reports whether the host installs from a lock file, so that a change of it is a whole deployment.
func hostInstalls(lock string, files map[string]string) bool {
	folder, known := map[string]string{"uv.lock": ".venv", "package-lock.json": "node_modules", "npm-shrinkwrap.json": "node_modules"}[lock]
	return known && files[folder] == ""
}

// isInstalled reports whether a package manager has put a path among files.
func isInstalled(file string, files map[string]string) bool {
	for at := file; at != "."; at = path.Dir(at) {
		name := path.Base(at)
		if name == "node_modules" || name == ".venv" || name == "vendor" || strings.HasSuffix(name, ".egg-info") || files[at+"/pyvenv.cfg"] != "" {
			return true
		}
	}
	return false
}
