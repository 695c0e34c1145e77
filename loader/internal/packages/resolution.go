package packages

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
)

// A Resolution is what an installer chose for a recipe, for another machine to
// choose the same. It has no login, no address of an index and no path of this machine.
type Resolution struct {
	// Platform is all that decides which packages are needed, such as "Python 3.13.1 on linux/amd64".
	Platform string `json:"platform"`
	// Packages is by name, or for npm by path.
	Packages map[string]Package `json:"packages"`
	// Lock has the "packages" of an npm lock, with those for other platforms.
	Lock map[string]map[string]json.RawMessage `json:"lock,omitempty"`
}

// Package is one that was installed.
type Package struct {
	// Version is "" for code of the plugin's own.
	Version string `json:"version,omitempty"`
	// Content is a commit or a hash, where the version alone does not say what was installed.
	Content string `json:"content,omitempty"`
	// Direct is set if it came from no index. Repository is then its URL, if it came from one.
	Direct       bool   `json:"direct,omitempty"`
	Repository   string `json:"repository,omitempty"`
	Subdirectory string `json:"subdirectory,omitempty"`
	// Optional says that an environment is whole without it.
	Optional bool `json:"optional,omitempty"`
}

func (p Package) String() string {
	if p.Direct && p.Content != "" {
		return fmt.Sprintf("%s (%.12s)", p.Version, p.Content)
	}
	return p.Version
}

// hasContentOf passes over a hash that only one registry has given.
func (p Package) hasContentOf(other Package) bool {
	return p.Direct == other.Direct && (p.Content == other.Content || p.Content == "" || other.Content == "")
}

// Inspect returns the Resolution of an environment, given its package folders by their paths in the plugin.
func Inspect(system string, dirs map[string]string) (name string, _ *Resolution) {
	if venv, ok := dirs[venvName]; ok {
		return venvName, inspectPython(system, venv)
	}
	return modulesName, inspectNode(system, dirs)
}

// Differs says how an environment of the recipe differs from what was resolved, or is "". want may be nil.
func (r *Recipe) Differs(want *Resolution, dirs map[string]string) string {
	if want == nil {
		return ""
	}
	_, have := Inspect(system, dirs)
	// Another Python needs other packages, such as those that stand in for its newer modules.
	needsOthers := r.Name == venvName && have.Platform != want.Platform
	either := maps.Clone(have.Packages)
	maps.Copy(either, want.Packages)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(either)) {
		wanted, isWanted := want.Packages[name]
		had, isHad := have.Packages[name]
		switch shown := strings.TrimPrefix(name, modulesName+"/"); {
		case r.choosesAnew(name, want, have.Platform):
		case isWanted && isHad && wanted.Version == had.Version && !wanted.hasContentOf(had):
			differences = append(differences, fmt.Sprintf("%q has other content than %q had", shown, wanted))
		case isWanted && isHad && wanted.Version != had.Version:
			differences = append(differences, fmt.Sprintf("%q is %q and not %q", shown, had, wanted))
		case isWanted == isHad, needsOthers, either[name].Optional:
		case isWanted:
			differences = append(differences, fmt.Sprintf("%q is missing", shown))
		default:
			differences = append(differences, fmt.Sprintf("%q is one too many", shown))
		}
	}
	return strings.Join(differences[:min(len(differences), 5)], ", ")
}

// checkExact looks at what was installed, since no installer can be held to all of a Resolution.
func (s *site) checkExact(trees map[string]*versions.Tree) error {
	dirs := map[string]string{}
	for path, tree := range trees {
		dirs[path] = tree.Source
	}
	if differences := s.recipe.Differs(s.Exactly, dirs); differences != "" {
		return fmt.Errorf("this host gets other packages: %s; name a fixed version or a commit in the folder, and deploy it again", differences)
	}
	return nil
}

// urlWithLogin matches a whole URL that has one, up to any revision.
var urlWithLogin = regexp.MustCompile(`https?://[^/\s"']+@[^\s"'@#]+`)

// restOfURL matches what may follow a whole host name, or a whole part of a path.
var restOfURL = regexp.MustCompile(`^(\.git)?($|[/?#])`)

// withLogin gives a URL the login that the folder's own files have for it, or for the nearest URL above it.
func (r *Recipe) withLogin(address string) string {
	found, longest := address, 0
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		for _, written := range urlWithLogin.FindAllString(string(r.files[name]), -1) {
			written = strings.TrimSuffix(strings.TrimRight(written, "/"), ".git")
			bare := withoutLogins(written)
			vcs, rest, ok := strings.Cut(address, bare)
			if ok && !strings.Contains(vcs, "/") && restOfURL.MatchString(rest) && len(bare) > longest {
				found, longest = vcs+written+rest, len(bare)
			}
		}
	}
	return found
}
