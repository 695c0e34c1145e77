package resolve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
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

var pythonVersion = regexp.MustCompile(`^(?:python)?(3(?:\.\d+){0,2})$`)

// choosePython makes sure that the host will find the version that was asked for, since it would take another.
func (l *Lock) choosePython(ctx context.Context, dir string) error {
	switch version := pythonVersion.FindStringSubmatch(l.request.Python); {
	case l.request.Python == "":
	case version == nil:
		return fmt.Errorf("the Python %q is not a version such as 3.12", l.request.Python)
	case !hasUV():
		return errors.New("only with uv can a plugin choose its Python: install uv")
	default:
		if _, err := (tool{name: "uv", command: []string{"uv"}, dir: dir}).run(ctx, "python", "find", "--system", "--no-project", version[1]); err != nil {
			return fmt.Errorf("there is no Python %s here: `uv python install %[1]s` gets it", version[1])
		}
		l.Files[pythonVersionFile] = []byte(version[1] + "\n")
	}
	return nil
}

func (l *Lock) resolvePyPI(ctx context.Context, dir string) error {
	r, compile := l.request, l.compileWithPip
	if err := l.choosePython(ctx, dir); err != nil {
		return err
	}
	if hasUV() {
		compile = l.compileWithUV
	}
	installer, err := r.installer(dir, r.Specs...)
	if err != nil {
		return err
	}
	pinned, err := compile(ctx, installer)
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

func (l *Lock) compileWithUV(ctx context.Context, uv installer) (string, error) {
	args := []string{"compile", requestFile, "--output-file=" + requirementsFile, "--upgrade", "--generate-hashes", "--no-header", "--no-annotate"}
	_, err := uv.run(ctx, append(args, "--universal")...)
	if err != nil && strings.Contains(err.Error(), "No solution found") { // an index may have only what this system needs
		_, err = uv.run(ctx, args...)
	}
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(uv.dir, requirementsFile))
	// pip wants a hash for all or for none, and a repository has none.
	if len(pinnedLine.FindAll(text, -1)) != len(firstHash.FindAll(text, -1)) {
		text = hashLine.ReplaceAll(text, nil)
	}
	return string(text), err
}

// compileWithPip writes no hashes: pip knows only those of this system's wheels.
func (l *Lock) compileWithPip(ctx context.Context, pip installer) (string, error) {
	if i := slices.IndexFunc(l.request.Specs, func(spec string) bool { return strings.Contains(spec, "://") && !strings.HasSuffix(spec, ".whl") }); i >= 0 && !l.request.Build {
		return "", fmt.Errorf("pip would run the code of %s to resolve it; install uv, or allow that with --build", l.request.Specs[i])
	}
	text, err := pip.run(ctx, "install", "--dry-run", "--ignore-installed", "--report=-", "--requirement="+requestFile)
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
		// Before 24, pip takes a repository's URL only if that has a host.
		url = vcs.VCS + "+" + strings.Replace(url, "file:///", "file://localhost/", 1) + "@" + vcs.Commit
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
	repository := func(url string) string {
		return revision.ReplaceAllString(strings.Replace(url, "file://localhost/", "file:///", 1), "$1 $3")
	}
	for _, line := range pinnedLine.FindAllStringSubmatch(text, -1) {
		if line[1] == runner.PyPI.Name(spec) || line[3] != "" && repository(line[3]) == repository(spec) {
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
	installer, err := l.request.installer(dir, p.Name+"=="+p.Version)
	if err == nil {
		_, err = installer.run(ctx, "install", "--no-deps", "--target=unpacked", "--requirement="+requestFile)
	}
	if err != nil {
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
