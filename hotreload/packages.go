package hotreload

import (
	"path"
	"slices"
	"strings"
)

// listsPackages reports whether a file says which packages are wanted.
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
