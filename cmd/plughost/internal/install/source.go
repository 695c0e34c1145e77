package install

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/resolve"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/runner"
)

// source is a package, a bundle or a repository.
type source struct {
	registry   runner.Registry
	spec       string
	bundle     string // an absolute path
	repository string // which may hold a password
}

const sourceForms = "npm:PACKAGE, pypi:PACKAGE, a git URL or a .mcpb file"

var (
	gitURL    = regexp.MustCompile(`^(?:(?:https?|ssh|git)://[^-/\s]\S*|file:///.+|\w[\w.-]*@\w[\w.-]*:[^-:\s]\S*|\w[\w-]*\.[\w.-]+:[^-:\s]\S*)$`)
	bundleExt = regexp.MustCompile(`(?i)\.(?:mcpb|dxt)$`)
	// webPage is what a browser shows for a folder of a repository.
	webPage = regexp.MustCompile(`^(https://(?:github\.com/[^/]+/[^/]+|[^?#]+?/-))/(?:tree|blob)/([^/]+)/?(.*)$`)
)

func parseSource(text string) (s source, err error) {
	shown, url := resolve.WithoutLogins(text), strings.TrimPrefix(text, "git+")
	switch prefix, spec, _ := strings.Cut(text, ":"); {
	case (prefix == "npm" || prefix == "pypi") && spec != "":
		s.registry = runner.Registry(prefix)
		if s.spec = s.registry.Normalize(spec); s.registry == runner.NPM && strings.Contains(spec, "==") {
			err = fmt.Errorf("npm writes a version as PACKAGE@VERSION; did you mean %q?", strings.Replace(shown, "==", "@", 1))
		}
	case bundleExt.MatchString(shown) && gitURL.MatchString(url):
		err = fmt.Errorf("download %s, and add the file", shown)
	case bundleExt.MatchString(text):
		s.bundle, err = filepath.Abs(text)
	case webPage.MatchString(shown):
		parts := webPage.FindStringSubmatch(shown)
		err = fmt.Errorf("%s is a web page; did you mean: plughost add %s --ref %s --path %s", shown, strings.TrimSuffix(parts[1], "/-"), parts[2], cmp.Or(parts[3], "."))
	case gitURL.MatchString(url) && strings.Contains(shown, "#"):
		err = fmt.Errorf(`%s has a "#"; give a branch, tag or commit with --ref, and a folder with --path`, shown)
	case gitURL.MatchString(url):
		s.repository = url
	case text != "" && (disk.Exists(filepath.Join(text, ".git")) || disk.Exists(filepath.Join(text, "HEAD"))):
		s.repository, err = filepath.Abs(text)
	case disk.Exists(text):
		err = fmt.Errorf("%s is neither a git repository nor a .mcpb file; to use a plugin's folder, put it into the plugin directory", text)
	case runner.NPM.Name(text) != "" || runner.PyPI.Name(text) != "":
		err = fmt.Errorf("say which registry has %q: npm:%[1]s or pypi:%[1]s", shown)
	default:
		err = fmt.Errorf("found the source %q, want %s", shown, sourceForms)
	}
	return s, err
}

// String is what is recorded and shown. It has no password.
func (s source) String() string {
	if s.registry != "" {
		return string(s.registry) + ":" + resolve.WithoutLogins(s.spec)
	}
	return s.bundle + resolve.WithoutLogins(s.repository)
}

func (s source) isLimited() bool {
	_, _, limit := s.registry.Split(s.spec)
	return limit != "" && limit != "latest"
}

// at returns the source of another version of a package, or of another bundle.
func (s source) at(to string) (source, error) {
	name, extras, _ := s.registry.Split(s.spec)
	switch {
	case s.repository != "":
		return s, fmt.Errorf("it comes from a repository; move it with --ref")
	case s.bundle != "" && !bundleExt.MatchString(to):
		return s, fmt.Errorf("it comes from a bundle, so --to takes a .mcpb file")
	case s.bundle != "":
		return parseSource(to)
	case strings.Contains(to, "://"), strings.HasPrefix(to, "github:"):
		s.spec = to
	case name == "":
		return s, fmt.Errorf("its package comes from a URL, so --to takes another")
	case to == "latest":
		s.spec = name + extras
	case s.registry == runner.NPM:
		s.spec = name + "@" + to
	case strings.ContainsAny(to[:1], "=<>!~"):
		s.spec = name + extras + to
	default:
		s.spec = name + extras + "==" + to
	}
	return s, nil
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// nameFor makes a plugin's name of a package's name, or of a repository's path.
func nameFor(text string) string {
	name := strings.TrimSuffix(path.Base(strings.ReplaceAll(text, ":", "/")), ".git")
	if slices.Contains([]string{"mcp", "server", "mcp-server", "cli"}, name) && strings.HasPrefix(text, "@") {
		name = text // without its scope, "@playwright/mcp" says nothing
	}
	return strings.Trim(notInNames.ReplaceAllString(name, "-"), "-._")
}
