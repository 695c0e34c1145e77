package packages

import (
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
)

const (
	packageFile = "package.json"
	modulesName = "node_modules"
	npmrcFile   = ".npmrc"
)

// node is what package.json and its lock ask for.
type node struct {
	*Recipe
	declared []need
	lockFile string // "" if there is none
	lock     npmLock
}

type npmLock struct {
	// Packages is by path, and missing in the oldest format.
	Packages map[string]struct {
		Version, Resolved   string
		Dev, Optional, Link bool
		DevOptional, Peer   bool
		HasInstallScript    bool
	}
}

// The scripts of the project itself that prepare a publication, and need its development tools.
var publishScripts = []string{"prepublish", "preprepare", "prepare", "postprepare"}

func readNode(r *Recipe) (language, error) {
	n := &node{Recipe: r}
	if r.Name, r.Own = modulesName, r.has(modulesName); !r.has(packageFile) {
		return nil, nil
	}
	var project map[string]any
	if err := n.readJSON(packageFile, &project); err != nil {
		return nil, err
	}
	wanted, err := n.readDependencies(project)
	if members := n.readWorkspaces(project["workspaces"]); err != nil || !wanted && !members {
		return nil, err
	}
	scripts, _ := project["scripts"].(map[string]any)
	maps.DeleteFunc(scripts, func(name string, _ any) bool { return slices.Contains(publishScripts, name) })
	if r.note(r.Manifest.InstallScripts); r.Manifest.InstallScripts && (scripts["preinstall"] != nil || scripts["install"] != nil || scripts["postinstall"] != nil) {
		r.use(".", false) // they may read any file
	} else {
		delete(project, "scripts")
	}
	jsondoc.Walk(project["overrides"], func(_ jsondoc.Path, value any) {
		if spec, ok := value.(string); ok {
			n.useSpec(spec)
		}
	})
	r.files[packageFile] = jsondoc.Encode(project)
	for _, field := range []string{"peerDependenciesMeta", "overrides", "engines", "devEngines", "os", "cpu", "allowScripts"} {
		r.note(project[field])
	}
	if r.has(npmrcFile) {
		text, err := r.read(npmrcFile)
		if err != nil {
			return nil, err
		}
		settings := parseNPMRC(text)
		r.note(settings)
		r.noteVariables(string(jsondoc.Encode(settings)))
	}
	return n, n.readLock()
}

func (n *node) readJSON(file string, into any) error {
	text, err := n.read(file)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(text, into); err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*json.SyntaxError](err); ok {
		return n.problem(file, 1+strings.Count(string(text[:max(failure.Offset-1, 0)]), "\n"), "is not valid JSON: %v", err)
	}
	return n.problem(file, 0, "is not in npm's format; `npm install` says why")
}

// readDependencies reports whether the plugin needs a package to run. It takes the SDK out of project.
func (n *node) readDependencies(project map[string]any) (wanted bool, err error) {
	optional, _ := project["optionalDependencies"].(map[string]any)
	for _, field := range []string{"dependencies", "optionalDependencies", "peerDependencies", "devDependencies"} {
		list, isObject := project[field].(map[string]any)
		if !isObject && project[field] != nil {
			return false, n.problem(packageFile, 0, `%s: want names with versions, such as {"zod": "^4.0.0"}`, field)
		}
		delete(list, sdkName)
		n.note(list)
		wanted = wanted || len(list) > 0 && (field == "dependencies" || field == "optionalDependencies")
		for _, name := range slices.Sorted(maps.Keys(list)) {
			spec, isText := list[name].(string)
			if !isText {
				return false, n.problem(packageFile, 0, `%s: the version of %q must be in quotes`, field, name)
			}
			if n.useSpec(spec); field == "dependencies" && optional[name] == nil {
				n.declared = append(n.declared, nodeNeed(packageFile, name, spec))
			}
		}
	}
	return wanted, nil
}

// useSpec notes the archive or the folder that a dependency names on the disk, if any.
func (n *node) useSpec(spec string) {
	if strings.HasPrefix(spec, "file:") || strings.HasPrefix(spec, "git+file:") || strings.HasPrefix(spec, ".") || path.IsAbs(spec) {
		spec, _, _ = strings.Cut(spec, "#")
		target, _ := localPath(spec)
		if strings.HasPrefix(spec, "file:") && !strings.HasPrefix(spec, "file://") {
			target = spec[len("file:"):] // which may have an @ in it
		}
		n.use(target, !archive.MatchString(target))
	}
}

// readWorkspaces reports whether the project has any.
func (n *node) readWorkspaces(field any) (found bool) {
	if nested, ok := field.(map[string]any); ok {
		field = nested["packages"]
	}
	n.note(field)
	for _, item := range n.Items {
		isMember := func(glob string) bool { return doublestar.MatchUnvalidated(path.Join(glob, packageFile), item.Path) }
		if !item.Packaged && path.Base(item.Path) == packageFile && slices.ContainsFunc(texts(field), isMember) {
			n.use(path.Dir(item.Path), true)
			found = true
		}
	}
	return found
}

func (n *node) readLock() error {
	for _, name := range []string{"package-lock.json", "npm-shrinkwrap.json"} {
		if n.has(name) {
			n.lockFile = name
		}
	}
	if n.lockFile == "" {
		n.warnOfLocks("make a package-lock.json with `npm install --package-lock-only`", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
		return nil
	}
	var whole map[string]any
	if err := errors.Join(n.readJSON(n.lockFile, &whole), n.readJSON(n.lockFile, &n.lock)); err != nil {
		return err
	}
	entries, _ := whole["packages"].(map[string]any)
	if sdk, isLocked := n.lock.Packages[modulesName+"/"+sdkName]; isLocked {
		delete(entries, modulesName+"/"+sdkName)
		delete(entries, sdk.Resolved)
		n.files[n.lockFile] = jsondoc.Encode(whole)
	}
	delete(entries, "") // it has the project's version, and repeats package.json
	n.note(entries, whole["dependencies"])
	for _, at := range slices.Sorted(maps.Keys(entries)) {
		if entry := n.lock.Packages[at]; entry.Link {
			n.use(entry.Resolved, true)
		} else {
			n.useSpec(entry.Resolved)
		}
	}
	if n.lock.Packages == nil {
		return nil
	}
	return n.checkLock(n.lockFile, "npm install --package-lock-only", n.declared, func(name string) []string {
		if entry, ok := n.lock.Packages[modulesName+"/"+name]; ok {
			return []string{entry.Version}
		}
		return nil
	})
}

func nodeNeed(file, name, spec string) need {
	allowed, rangeErr := semver.NewConstraint(spec)
	if rangeErr != nil {
		spec = "" // a URL may hold a password
	}
	return need{file, name, spec, func(version string) bool {
		parsed, err := semver.NewVersion(version)
		// The library reads "*" and a prerelease otherwise than npm does.
		return rangeErr != nil || err != nil || spec == "*" || allowed.Check(parsed) || parsed.Prerelease() != "" && !strings.Contains(spec, "-")
	}}
}

func (n *node) check() error {
	if _, err := exec.LookPath("npm"); err != nil {
		return errNoNPM
	}
	return nil
}

var errNoNPM = errors.New("its package.json needs npm, which is not on PATH: install Node.js 20 or later (https://nodejs.org/)")

func (n *node) unmet() error {
	needs, command := slices.Clone(n.declared), "npm install"
	for lock, manager := range map[string]string{"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"} {
		if n.has(lock) && n.lockFile == "" {
			command = manager + " install"
		}
	}
	if disk.Exists(filepath.Join(n.Dir, modulesName, ".package-lock.json")) { // another manager's tree owes npm's lock nothing
		for _, at := range slices.Sorted(maps.Keys(n.lock.Packages)) {
			entry := n.lock.Packages[at]
			name, ok := strings.CutPrefix(at, modulesName+"/")
			if ok && name != sdkName && !entry.Dev && !entry.Optional && !entry.DevOptional && !entry.Peer && !entry.Link {
				needs = append(needs, nodeNeed(n.lockFile, name, entry.Version))
			}
		}
	}
	return n.unmetError(shortfall(needs, func(name string) []string {
		var installed struct{ Version string }
		dir := filepath.Join(n.Dir, modulesName, name)
		if !realpath.Exists(dir) {
			return nil
		}
		text, _ := readText(filepath.Join(dir, packageFile))
		_ = json.Unmarshal(text, &installed) // an unknown version will do
		return []string{installed.Version}
	}), command)
}
