package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
)

// pythonBuild is one installation into a new virtual environment.
type pythonBuild struct {
	*python
	*site
	uv, pip string // the program, or else the folder that holds the module
	venv    string
	index   index
	hint    string // for a fetch that fails
}

const wheelsOnly = "A confined plugin gets only wheels, unless it has the network and the host has no password for packages. " +
	"For a package that has none, run `pip wheel`, and name that file."

var lacksWheel = regexp.MustCompile(`(?i)from versions: none|usable wheel|building from source|source distribution|have to be built`)

func (p *python) install(ctx context.Context, s *site) (interpreter string, err error) {
	b := &pythonBuild{python: p, site: s, venv: filepath.Join(s.project, venvName)}
	if interpreter, err = b.findTools(ctx); err != nil {
		return "", err
	}
	if err := b.configure(); err != nil {
		return "", err
	}
	if s.confined() && p.unconfinable != "" {
		return "", refuse("a confined plugin cannot use %s: take that out", p.unconfinable)
	}
	releases, _ := filepath.Glob("/etc/*[-_]release") // pip reads these to say what it runs on
	s.programs = slices.Concat(launch.Installation(interpreter), releases, []string{"/etc/debian_version"})
	if err := s.run(ctx, s.fetching(interpreter, "-I", "-m", "venv", "--without-pip", b.venv)); err != nil {
		return "", err
	}
	requirements, args, err := b.requirements(ctx)
	if err != nil {
		return "", err
	}
	// Build tools come first: once the environment has a package, its Python may run that package's code.
	tools := filepath.Join(s.work, "build-tools")
	if p.installsProject && s.separate() {
		if err := b.fetch(ctx, b.buildRequirements(), "--target", tools); err != nil {
			return "", err
		}
	}
	if err := b.fetch(ctx, requirements, args...); err != nil || !p.installsProject {
		return interpreter, err
	}
	if !s.separate() {
		return interpreter, b.fetch(ctx, []string{"--editable ."}, "--no-deps")
	}
	path, args := b.installer("--no-deps", "--no-index", "--no-build-isolation", "--editable", ".")
	command := s.building(path, args...)
	command.Env = append(command.Env, "PYTHONPATH="+tools, "UV_LINK_MODE=copy", "PIP_CONFIG_FILE="+os.DevNull)
	return interpreter, s.run(ctx, command)
}

// findPip prints where the module pip is: installed, or in the wheel that comes with Python.
const findPip = `
try:
    import pip
    print(pip.__path__[0])
except ImportError:
    import ensurepip, glob, os
    print(glob.glob(os.path.join(ensurepip.__path__[0], "_bundled", "pip-*.whl"))[0])
`

// findTools returns the interpreter for the environment, by a path that names its version.
func (b *pythonBuild) findTools(ctx context.Context) (string, error) {
	interpreter, err := b.Launcher.Python(ctx)
	if b.uv = launch.Beside(interpreter, "uv"); b.uv != "" {
		b.installs("Python packages with uv")
		b.readable = append(b.readable, b.uv)
		for _, request := range []string{b.preferredPython(), b.version, b.python.project.Project.RequiresPython} {
			if request == "" || strings.Trim(request, "0123456789.*<>=!~, ") != "" {
				continue
			}
			if found, failure := b.Launcher.Ask(ctx, b.uv, "python", "find", "--system", "--no-project", "--no-config", request); failure == nil {
				found, err = b.Launcher.Ask(ctx, found, "-IS", "-c", "import sys; print(sys.executable)") // it may be a shim
				return realpath.Of(found), err
			} else if request == b.python.project.Project.RequiresPython {
				return "", fmt.Errorf("%s asks for Python %q, which is not installed: `uv python install` gets it", pyprojectFile, request)
			}
		}
		return realpath.Of(interpreter), err
	}
	if b.needsUV || err != nil {
		return "", cmp.Or(err, errNoUV)
	}
	b.installs("Python packages with pip")
	if b.pip, err = b.Launcher.Ask(ctx, interpreter, "-W", "ignore", "-c", findPip); err != nil {
		return "", cmp.Or(ctx.Err(), errors.New("neither uv nor pip is installed: install uv (https://docs.astral.sh/uv/)"))
	}
	if b.readable = append(b.readable, b.pip); filepath.Ext(b.pip) != ".whl" {
		// In a folder of its own, or pip would take its neighbours for installed.
		module := b.pip
		b.pip = filepath.Join(b.work, "pip")
		err = cmp.Or(os.Mkdir(b.pip, 0o700), os.Symlink(module, filepath.Join(b.pip, "pip")))
	}
	return realpath.Of(interpreter), err
}

// configure has the installer use the host's settings.
func (b *pythonBuild) configure() error {
	uv := readUVSettings()
	pip, err := pipSettings()
	if err != nil {
		return err
	}
	b.index = chooseIndex(pip, uv, b.uv != "", b.ownIndex)
	if !b.confined() { // or it could name an index after the host's, and be sent the password
		uv.named = append(uv.named, b.indexes...)
	} else if netrc(b.indexes) != netrc(nil) {
		b.hint = "A confined plugin's own index does not get the login in UV_INDEX_NAME_PASSWORD: put that in the host's .netrc, under the index's host name."
	}
	logins := netrc(uv.named)
	pip["cert"] = cmp.Or(pip["cert"], os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("SSL_CERT_FILE"))
	maps.DeleteFunc(pip, func(key, value string) bool { return value == "" || b.confined() && key == "cache-dir" })
	b.conceal(passwordsInNetrc(logins)...)
	b.noteKeyFile(pip["client-cert"])
	b.noteKeyFile(os.Getenv("SSL_CLIENT_CERT"))
	b.noteLocations(slices.Concat(b.index.locations(), uv.inFiles.locations(), uv.files, []string{pip["cert"], pip["proxy"], pip["constraint"]})...)

	b.env = slices.Concat(b.env, uv.env, []string{"NETRC=" + b.privateFile("netrc", logins), "PIP_CONFIG_FILE=" + b.privateFile("pip.conf", pipConfig(pip)), "UV_LINK_MODE=copy"})
	if b.uv != "" {
		b.env = append(b.env, pipSettingsForUV(pip)...)
	}
	if b.confined() {
		b.env = append(b.env, "XDG_CONFIG_HOME="+inConfigHome(""))
	}
	return b.failure
}

// requirements returns the lines to install, and the installer's arguments for them.
func (b *pythonBuild) requirements(ctx context.Context) (lines, args []string, err error) {
	if b.locked != nil {
		return b.exportLock(ctx)
	}
	if b.has(requirementsFile) {
		args = []string{"--requirement", requirementsFile}
	}
	switch {
	case b.asksBackend() && b.uv == "":
		lines = []string{"--editable ."}
	case b.asksBackend(), b.needsUV && !b.python.project.dynamic():
		args = append(args, "--requirement", pyprojectFile)
	default:
		lines = slices.Clone(b.dependencies)
	}
	kept, err := b.keepVersions(lines)
	return lines, append(args, kept...), err
}

// exportLock has uv check the lock without the host's index, which would make it look
// stale. The packages then come from that index, and must have the lock's hashes.
func (b *pythonBuild) exportLock(ctx context.Context) (lines, args []string, err error) {
	exported := filepath.Join(b.site.project, "requirements.lock.txt")
	args = []string{"export", "--locked", "--quiet", "--no-default-groups", "--no-emit-project", "--no-emit-package", sdkName,
		"--python", filepath.Join(b.venv, "bin", "python"), "--output-file", exported}
	if !b.python.project.dynamic() {
		args = append(args, "--offline")
	}
	export := b.fetching(b.uv, args...)
	export.Env = slices.DeleteFunc(export.Env, func(variable string) bool {
		return strings.HasPrefix(variable, "UV_CONFIG_FILE=") || strings.HasPrefix(variable, "UV_EXCLUDE_NEWER=")
	})
	export.Env = append(export.Env, "XDG_CONFIG_HOME="+b.private, "XDG_CONFIG_DIRS="+b.site.work)
	if err := b.withoutBuilds(ctx, export); errors.Is(err, errFailed) {
		return nil, nil, refuse("%s is stale or cannot be used: run `uv lock`%s", b.shown(uvLockFile), b.output.LastOutput())
	} else if err != nil {
		return nil, nil, err
	}
	for _, registry := range b.registries {
		isHosts := func(location string) bool {
			return withoutLogins(strings.TrimRight(location, "/")) == strings.TrimRight(registry, "/")
		}
		if _, isPath := localPath(registry); isPath {
			lines = append(lines, "--find-links "+registry)
		} else if registry != pypi && !slices.ContainsFunc(b.index.locations(), isHosts) {
			lines = append(lines, "--extra-index-url "+registry)
		}
	}
	if !slices.Contains(b.registries, pypi) && !b.index.isSet() && len(lines) > 0 {
		lines[0] = strings.Replace(lines[0], "--extra-", "--", 1) // PyPI need not be in reach
	}
	return lines, []string{"--requirement", exported, "--no-deps", "--index-strategy", "unsafe-first-match"}, nil
}

// buildRequirements returns what an editable install of the project needs.
func (b *pythonBuild) buildRequirements() []string {
	system := b.python.project.BuildSystem
	if system == nil {
		return []string{"setuptools"}
	}
	requires := slices.DeleteFunc(slices.Clone(system.Requires), func(text string) bool { return !requirement.MatchString(text) })
	if slices.ContainsFunc(requires, func(text string) bool { return strings.HasPrefix(text, "hatchling") }) {
		requires = append(requires, "editables") // which it asks for only once it runs
	}
	return requires
}

// noBuilds is a .pth file that ends a Python which an installer starts for a package's
// build. The installers' own options against builds have exceptions, which a plugin can choose.
const noBuilds = `import os, sys; sys.flags.isolated or (os.write(2, b"a package would have to be built\n"), os._exit(1))`

// withoutBuilds runs a fetch in which no package's code may run.
func (b *pythonBuild) withoutBuilds(ctx context.Context, command process.Command) error {
	if !b.separate() {
		return b.run(ctx, command)
	}
	found, _ := fs.Glob(os.DirFS(b.venv), "lib/*/site-packages")
	if len(found) == 0 {
		return errors.New("the new environment has no site-packages")
	}
	guard := filepath.Join(b.venv, found[0], "00-no-builds.pth")
	if err := os.WriteFile(guard, []byte(noBuilds+"\n"), 0o600); err != nil {
		return err
	}
	defer os.Remove(guard)
	command.Args = append(command.Args, "--no-build-isolation") // so that a build would use this environment's Python
	return b.run(ctx, command)
}

// fetch installs from the index.
func (b *pythonBuild) fetch(ctx context.Context, lines []string, args ...string) error {
	args = append([]string{"--requirement", b.privateFile("packages.txt", strings.Join(append(b.index.lines(), lines...), "\n")+"\n")}, args...)
	if b.separate() {
		args = append(args, "--only-binary", ":all:")
	}
	path, args := b.installer(args...)
	err := b.withoutBuilds(ctx, b.fetching(path, args...))
	if errors.Is(err, errFailed) && b.separate() && lacksWheel.MatchString(err.Error()) {
		if err = fmt.Errorf("%w\n%s", err, wheelsOnly); strings.Contains(err.Error(), "have to be built") {
			return refuse("%v", err) // no outage can cause that
		}
	}
	if errors.Is(err, errFailed) && b.hint != "" {
		err = fmt.Errorf("%w\n%s", err, b.hint)
	}
	return err
}

// runPip runs pip from a folder or a wheel, so that the environment need not hold it.
const runPip = `import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module("pip", run_name="__main__", alter_sys=True)`

func (b *pythonBuild) installer(args ...string) (path string, _ []string) {
	python := filepath.Join(b.venv, "bin", "python")
	if b.uv != "" {
		return b.uv, append([]string{"pip", "install", "--python", python, "--no-compile-bytecode", "--no-progress", "--color", "never"}, args...)
	}
	return python, append([]string{"-I", "-u", "-c", runPip, b.pip, "install", "--no-compile", "--no-input", "--disable-pip-version-check",
		"--no-warn-script-location", "--progress-bar", "off"}, args...)
}
