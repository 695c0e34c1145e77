package packages

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	venvVersion   = regexp.MustCompile(`(?m)^version(?:_info)?\s*=\s*(\d+\.\d+\.\d+)`)
	platformMinor = regexp.MustCompile(`^Python (3\.\d+)`)
	patchLevel    = regexp.MustCompile(`\.\d+ `)
	// plain is what can go in a line of requirements and mean nothing more.
	plain = regexp.MustCompile(`^\w[\w.!+/:@%~-]*$`)
	// fromRepository matches a requirement's URL, its revision and its fragment.
	fromRepository = regexp.MustCompile(`\b((?:git|hg|svn|bzr)\+\w+://[^/\s]*/[^\s@#;"']*)(?:@[^\s#;"']+)?(#[^\s;"']*)?`)
	extras         = regexp.MustCompile(`^([\w.-]+)\s*(\[[^\]]*\])`)
)

func inspectPython(system, venv string) *Resolution {
	settings, _ := readText(filepath.Join(venv, "pyvenv.cfg"))
	found := &Resolution{Platform: "Python on " + system, Packages: map[string]Package{}}
	if match := venvVersion.FindSubmatch(settings); match != nil {
		found.Platform = fmt.Sprintf("Python %s on %s", match[1], system)
	}
	for name, d := range distributions(venv) {
		p := Package{Version: d.version, Direct: d.URL != ""}
		switch target, isPath := localPath(d.URL); {
		case d.VCSInfo.VCS != "":
			p.Repository, p.Subdirectory, p.Content = d.VCSInfo.VCS+"+"+withoutLogins(d.URL), d.Subdirectory, d.VCSInfo.CommitID
		case isPath && within(target, Home):
			p.Version = "" // its build may take that from the clock
		case p.Direct && !d.DirInfo.Editable:
			p.Content = d.codeSum()
		}
		found.Packages[name] = p
	}
	return found
}

// preferredPython returns the minor version that the packages were resolved with, or "".
func (b *pythonBuild) preferredPython() string {
	if b.Exactly == nil {
		return ""
	}
	if match := platformMinor.FindStringSubmatch(b.Exactly.Platform); match != nil {
		return match[1]
	}
	return ""
}

// choosesAnew reports whether the folder itself may ask for another version of a package on this
// platform than on that of a Resolution, as a lock for several Pythons does.
func (r *Recipe) choosesAnew(name string, resolved *Resolution, platform string) bool {
	return patchLevel.ReplaceAllString(platform, "") != patchLevel.ReplaceAllString(resolved.Platform, "") &&
		slices.ContainsFunc(r.conditional, func(n need) bool { return n.name == name && !n.allows(resolved.Packages[name].Version) })
}

// keepVersions returns the installer's arguments that hold it to what was resolved, or else to an earlier environment.
// It may edit the lines to install.
func (b *pythonBuild) keepVersions(lines []string) (args []string, err error) {
	want := b.Exactly
	if want == nil && b.Earlier == "" {
		return nil, nil
	} else if want == nil {
		want = inspectPython("an unknown system", b.Earlier)
	}
	platform := inspectPython(system, b.venv).Platform
	var pins, overrides []string
	for _, name := range slices.Sorted(maps.Keys(want.Packages)) {
		switch p := want.Packages[name]; {
		case b.choosesAnew(name, want, platform), !plain.MatchString(name):
		case !p.Direct && plain.MatchString(p.Version):
			pins = append(pins, name+"=="+p.Version)
		case !plain.MatchString(p.Repository) || !plain.MatchString(p.Content):
		case b.uv == "":
			err = cmp.Or(err, b.rewriteRevision(p, lines))
		default:
			overrides = append(overrides, b.override(name, p))
		}
	}
	args = []string{"--constraint", b.privateFile("versions.txt", strings.Join(pins, "\n"))}
	if overrides != nil {
		args = append(args, "--override", b.privateFile("commits.txt", strings.Join(overrides, "\n")))
	}
	return args, err
}

// override has uv take a commit, whoever asks for that package.
func (b *pythonBuild) override(name string, p Package) string {
	line := fmt.Sprintf("%s%s @ %s@%s", name, b.extras[name], b.withLogin(p.Repository), p.Content)
	if plain.MatchString(p.Subdirectory) {
		line += "#subdirectory=" + p.Subdirectory
	}
	return line
}

// rewriteRevision has pip, which knows no overrides, take a commit wherever the folder names that part of that repository.
func (b *pythonBuild) rewriteRevision(p Package, lines []string) error {
	edit := func(text string) string {
		return fromRepository.ReplaceAllStringFunc(text, func(written string) string {
			parts := fromRepository.FindStringSubmatch(written)
			address, fragment := parts[1], parts[2]
			options, _ := url.ParseQuery(strings.TrimPrefix(fragment, "#")) // pip passes over what it cannot read, too
			if sameRepository(address, p.Repository) && path.Clean(options.Get("subdirectory")) == path.Clean(p.Subdirectory) {
				return address + "@" + p.Content + fragment
			}
			return written
		})
	}
	for i, line := range lines {
		lines[i] = edit(line)
	}
	for name := range b.files {
		file := filepath.Join(b.site.project, name) // no package's code has run yet
		text, err := os.ReadFile(file)
		if err := cmp.Or(err, os.WriteFile(file, []byte(edit(string(text))), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// sameRepository passes over what installers write differently.
func sameRepository(a, b string) bool {
	plainly := func(address string) string {
		return strings.TrimSuffix(strings.TrimRight(strings.Replace(withoutLogins(address), "file://localhost/", "file:///", 1), "/"), ".git")
	}
	return strings.EqualFold(plainly(a), plainly(b))
}
