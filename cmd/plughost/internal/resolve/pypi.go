package resolve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/runner"
)

const (
	requirementsFile  = "requirements.txt"
	pythonVersionFile = ".python-version"

	requirementsHeader = "# Written by plughost. To limit a version: plughost update NAME --with 'PACKAGE<2'\n"
)

func hasUV() bool {
	_, err := exec.LookPath("uv")
	return err == nil
}

// installer returns uv's pip, or else pip itself, and the options that both take for r.
func (r Request) installer(dir string) (tool, []string) {
	options := r.indexOptions()
	if !r.Build {
		options = append(options, "--only-binary=:all:")
	}
	if hasUV() {
		if r.Prerelease {
			options = append(options, "--prerelease=allow")
		}
		return tool{name: "uv", command: []string{"uv", "pip", "--quiet"}, dir: dir}, append(options, "--python="+cmp.Or(r.Python, "python3"))
	}
	if r.Prerelease {
		options = append(options, "--pre")
	}
	python := "python" + cmp.Or(strings.TrimPrefix(r.Python, "python"), "3")
	command := []string{python, "-m", "pip", "--quiet", "--no-input", "--disable-pip-version-check"}
	return tool{name: "pip", command: command, dir: dir, env: []string{"PIP_REQUIRE_VIRTUALENV=0", "PIP_USER=0"}}, options
}

// indexOptions are valid on a command line, and as lines of a requirements.txt.
func (r Request) indexOptions() (options []string) {
	if r.Index != "" {
		options = append(options, "--index-url="+r.Index)
	}
	for _, index := range r.ExtraIndexes {
		options = append(options, "--extra-index-url="+index)
	}
	for _, links := range r.FindLinks {
		options = append(options, "--find-links="+links)
	}
	if r.NoIndex {
		options = append(options, "--no-index")
	}
	return options
}

var pythonVersion = regexp.MustCompile(`^(?:python)?(3(?:\.\d+){0,2})$`)

func (l *Lock) resolvePyPI(ctx context.Context, dir string) error {
	r, compile := l.request, l.compileWithPip
	if version := pythonVersion.FindStringSubmatch(r.Python); version != nil {
		l.Files[pythonVersionFile] = []byte(version[1] + "\n")
	} else if r.Python != "" {
		return fmt.Errorf("the Python %q is not a version such as 3.12", r.Python)
	}
	if hasUV() {
		compile = l.compileWithUV
	}
	if err := os.WriteFile(filepath.Join(dir, "requirements.in"), []byte(strings.Join(r.Specs, "\n")+"\n"), 0o644); err != nil {
		return err
	}
	pinned, err := compile(ctx, dir)
	if err != nil && !r.Build && mentionsBuilding.MatchString(err.Error()) {
		return fmt.Errorf("%w\nif a package has no wheel, --build lets its own code run to resolve it", err)
	} else if err != nil {
		return err
	}
	text := requirementsHeader + strings.Join(append(r.indexOptions(), login.ReplaceAllString(pinned, "$1$2$3")), "\n")
	l.Files[requirementsFile] = []byte(text)
	for _, spec := range r.Specs {
		l.Packages = append(l.Packages, packageFor(spec, text))
	}
	if l.Packages[0].Name == "" {
		return fmt.Errorf("%s resolves to no package", r.Specs[0])
	}
	return nil
}

var mentionsBuilding = regexp.MustCompile(`(?i)no usable wheels|building .* is disabled|from versions: none`)

var hashLine = regexp.MustCompile(` \\\n\s+--hash=\S+`)

func (l *Lock) compileWithUV(ctx context.Context, dir string) (string, error) {
	uv, options := l.request.installer(dir)
	args := append([]string{"compile", "requirements.in", "--output-file=" + requirementsFile, "--upgrade", "--generate-hashes", "--no-header", "--no-annotate"}, options...)
	_, err := uv.run(ctx, append(args, "--universal")...)
	if err != nil && strings.Contains(err.Error(), "No solution found") { // an index may have only what this system needs
		_, err = uv.run(ctx, args...)
	}
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(dir, requirementsFile))
	// pip wants a hash for all or for none, and a repository has none.
	if len(pinnedLine.FindAll(text, -1)) != len(firstHash.FindAll(text, -1)) {
		text = hashLine.ReplaceAll(text, nil)
	}
	return string(text), err
}

// compileWithPip writes no hashes: pip knows only those of this system's wheels.
func (l *Lock) compileWithPip(ctx context.Context, dir string) (string, error) {
	if i := slices.IndexFunc(l.request.Specs, func(spec string) bool { return strings.Contains(spec, "://") && !strings.HasSuffix(spec, ".whl") }); i >= 0 && !l.request.Build {
		return "", fmt.Errorf("pip would run the code of %s to resolve it; install uv, or allow that with --build", l.request.Specs[i])
	}
	pip, options := l.request.installer(dir)
	text, err := pip.run(ctx, append([]string{"install", "--dry-run", "--ignore-installed", "--report=-", "--requirement=requirements.in"}, options...)...)
	if err != nil && (strings.Contains(err.Error(), "No module named pip") || strings.Contains(err.Error(), "no such option")) {
		return "", errors.New("a PyPI package needs uv, or pip 22.2 or later: install one of them")
	} else if err != nil {
		return "", err
	}
	var report struct{ Install []pipEntry }
	if err := json.Unmarshal(text, &report); err != nil {
		return "", fmt.Errorf("reading pip's report: %w", err)
	}
	var lines []string
	for _, entry := range report.Install {
		lines = append(lines, entry.requirement()+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), nil
}

type pipEntry struct {
	Metadata struct{ Name, Version string }
	IsDirect bool `json:"is_direct"`
	Download struct {
		URL, Subdirectory string
		VCS               struct {
			VCS    string
			Commit string `json:"commit_id"`
		} `json:"vcs_info"`
	} `json:"download_info"`
}

func (e pipEntry) requirement() string {
	name, url := runner.PyPI.Name(e.Metadata.Name), e.Download.URL
	if !e.IsDirect {
		return name + "==" + e.Metadata.Version
	}
	if vcs := e.Download.VCS; vcs.VCS != "" {
		url = vcs.VCS + "+" + url + "@" + vcs.Commit
	}
	if e.Download.Subdirectory != "" {
		url += "#subdirectory=" + e.Download.Subdirectory
	}
	return name + " @ " + url
}

var (
	pinnedLine = regexp.MustCompile(`(?m)^(\w[\w.-]*)(?:==([^\s;]+)| @ (\S+))`)
	firstHash  = regexp.MustCompile(`(?m)^\w.* \\\n\s+--hash=`)
	// revision splits a URL around its branch, tag or commit.
	revision = regexp.MustCompile(`^(.*?://[^/]*/.*?)(?:\.git)?/?(?:@([^#]*))?(?:#(?:.*(subdirectory=[^&]*))?.*)?$`)
)

func readRequirements(text []byte) (packages []Package) {
	for _, line := range pinnedLine.FindAllStringSubmatch(string(text), -1) {
		packages = append(packages, Package{Name: line[1], Version: line[2], Commit: revision.ReplaceAllString(line[3], "$2")})
	}
	return packages
}

// packageFor finds a spec's line, by its name or else its URL. A spec for another system has none.
func packageFor(spec, text string) Package {
	for _, line := range pinnedLine.FindAllStringSubmatch(text, -1) {
		if line[1] == runner.PyPI.Name(spec) || line[3] != "" && revision.ReplaceAllString(line[3], "$1 $3") == revision.ReplaceAllString(spec, "$1 $3") {
			return readRequirements([]byte(line[0]))[0]
		}
	}
	return Package{}
}

// pythonPrograms unpacks the package alone, since no index tells what programs it has.
func (l *Lock) pythonPrograms(ctx context.Context, p Package, preferred string) (programs []string, err error) {
	if p.Version == "" {
		return []string{cmp.Or(preferred, p.Name)}, nil // as uvx has it; to look, one would have to build it
	}
	dir, err := os.MkdirTemp("", "plughost-resolve-")
	if err != nil {
		return nil, err
	}
	defer disk.RemoveTree(dir)
	installer, options := l.request.installer(dir)
	if _, err := installer.run(ctx, slices.Concat([]string{"install", "--no-deps", "--target=unpacked"}, options, []string{p.Name + "==" + p.Version})...); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "unpacked", "bin")) // a library has none
	for _, entry := range entries {
		if !entry.IsDir() {
			programs = append(programs, entry.Name())
		}
	}
	return programs, nil
}
