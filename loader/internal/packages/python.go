package packages

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
)

const venvName = ".venv"

// python is what requirements.txt, pyproject.toml and uv.lock ask for, together.
type python struct {
	*Recipe
	wanted   bool // there is something to install
	declared []need
	extras   map[string]string // by package, such as "[cli]"
	seen     []string          // the files in pip's format

	project         pyproject
	dependencies    []string // the project's
	installsProject bool
	version         string // of Python, from .python-version

	locked     map[string][]string // versions by name; nil without a uv.lock
	registries []string            // those that the lock names
	indexes    []map[string]any    // those that the folder's settings for uv name

	needsUV  bool
	ownIndex bool // it names an index to take the place of the host's
	// unconfinable is what it has that could get round a confined build's rules, or "".
	unconfinable string
}

var pythonVersion = regexp.MustCompile(`(?m)^(3\.\d+)(?:\.\d+)?\s*$`)

func readPython(r *Recipe) (_ language, err error) {
	p := &python{Recipe: r, extras: map[string]string{}}
	r.Name, r.Own = venvName, r.has(venvName)
	isOtherVenv := func(item versions.Item) bool { return path.Base(item.Path) == "pyvenv.cfg" }
	if !r.Own && r.Manifest.Entry == "" && slices.ContainsFunc(r.Items, isOtherVenv) {
		return nil, nil // its command names that one
	}
	if r.has(pyprojectFile) {
		err = p.readProject()
	}
	if err == nil && r.has(requirementsFile) && p.locked == nil {
		err = p.readRequirements(requirementsFile, false)
	}
	if err != nil || !p.wanted {
		return nil, err
	}
	if p.installsProject || p.asksBackend() {
		p.use(".", true)
	}
	if p.has(".python-version") {
		text, _ := readText(filepath.Join(p.Dir, ".python-version")) // it is only a preference
		if match := pythonVersion.FindSubmatch(text); match != nil {
			p.version = string(match[1])
			p.note(p.version)
		}
	}
	return p, nil
}

// asksBackend reports whether the project must be built to learn what it needs.
func (p *python) asksBackend() bool {
	listed := texts(p.project.Tool.Setuptools.Dynamic.Dependencies.File)
	return p.project.dynamic() && (!p.has(requirementsFile) || len(listed) > 0 && !slices.Equal(listed, []string{requirementsFile}))
}

func (p *python) check() error {
	if _, err := exec.LookPath("uv"); err != nil && p.needsUV {
		return errNoUV
	}
	return nil
}

var errNoUV = errors.New("its uv.lock or its settings for uv need uv, which is not on PATH: install it (https://docs.astral.sh/uv/)")

var seesSystem = regexp.MustCompile(`(?mi)^include-system-site-packages\s*=\s*true`)

func (p *python) unmet() error {
	venv := filepath.Join(p.Dir, venvName)
	installed, needs := installedInPython(venv), slices.Clone(p.declared)
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		if locked := p.locked[name]; len(locked) == 1 && locked[0] != "" && name != sdkName && name != normalName(p.project.Project.Name) {
			needs = append(needs, pythonNeed(uvLockFile, name, "=="+locked[0]))
		}
	}
	if settings, _ := readText(filepath.Join(venv, "pyvenv.cfg")); seesSystem.Match(settings) {
		needs = slices.DeleteFunc(needs, func(n need) bool { return installed[n.name] == nil })
	}
	command := "uv sync"
	if p.locked == nil && p.has(requirementsFile) {
		command = ".venv/bin/pip install -r " + requirementsFile
	}
	return p.unmetError(shortfall(needs, func(name string) []string { return installed[name] }), command)
}

// installedInPython returns the versions in a virtual environment, by name.
func installedInPython(venv string) map[string][]string {
	installed := map[string][]string{}
	found, _ := fs.Glob(os.DirFS(venv), "lib*/*/site-packages/*.*-[il][ni][fn][ok]") // .dist-info, .egg-info and .egg-link
	for _, file := range found {
		name, rest, _ := strings.Cut(strings.TrimSuffix(path.Base(file), path.Ext(file)), "-")
		version, _, _ := strings.Cut(rest, "-")
		installed[normalName(name)] = append(installed[normalName(name)], version)
	}
	return installed
}
