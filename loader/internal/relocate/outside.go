package relocate

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/manifest"
)

// finder collects what [Map.Outside] returns.
type finder struct {
	paths, installed Map // the second also knows where environments were made
	contents         []versions.Item
	sentences        []string
}

// copyMarker stands for the copy in a finder's Maps. No real path has a NUL in it.
const copyMarker = "/\x00"

// Outside says, in sentences for the user, what a version takes from outside
// its stored files, and a rollback to it therefore cannot restore.
func (m Map) Outside(version *manifest.Manifest, contents []versions.Item) []string {
	m.copy = copyMarker
	f := &finder{paths: m, installed: m.withEnvironments(contents), contents: contents}
	f.program(version, version.Env)
	for _, part := range version.Parts {
		if part.Server != nil {
			f.program(part.Server, slices.Concat(part.Server.Env, part.Env))
		}
	}
	f.files()
	const most = 10
	if len(f.sentences) <= most {
		return f.sentences
	}
	return append(f.sentences[:most], fmt.Sprintf("So it is with %d more.", len(f.sentences)-most))
}

func (f *finder) add(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(f.sentences, sentence) {
		f.sentences = append(f.sentences, sentence)
	}
}

var (
	interpreterLink = regexp.MustCompile(`/bin/(?:python|pypy)[0-9.t]*$`)
	systemPackages  = regexp.MustCompile(`(?mi)^include-system-site-packages\s*=\s*true`)
	pathLine        = regexp.MustCompile(`(?m)^(/[^\r\n]*)`)
	pathLiteral     = regexp.MustCompile(`[:=,(\[]\s*['"](/[^/'"\n][^'"\n]*)['"]`)
	goReplacement   = regexp.MustCompile(`(?m)^(?:[^/\n]|/[^/\n])*=>\s*(?:"([./][^"]*)"|([./]\S*))`)
)

func (f *finder) files() {
	for _, file := range f.contents {
		switch name := path.Base(file.Path); {
		case file.Kind == versions.Link:
			if target, _ := os.Readlink(file.StoredAt); path.IsAbs(target) && !interpreterLink.MatchString(file.Path) {
				f.add("The link %q leads to %q, which is not part of the version.", file.Path, target)
			}
		case isEditable(file.Path):
			f.editable(file)
		case name == "pyvenv.cfg":
			if systemPackages.MatchString(readText(file)) {
				f.add("The environment %q also uses the system's Python packages, which are not part of the version.", path.Dir(file.Path))
			}
		case file.Packaged || strings.Contains(file.Path, "/site-packages/") || isGeneratedScript(file.Path):
		case name == "go.mod":
			f.goModule(file)
		case workcopy.IsScript(name) || file.Kind == versions.Executable || path.Ext(name) == ".go":
			if _, body := f.paths.splitScript(readText(file)); f.namesFolder(body) {
				f.add("%q names the plugin's folder by its absolute path, and so finds today's files there.", file.Path)
			}
		}
	}
}

func (f *finder) editable(file versions.Item) {
	text := f.installed.Text(readText(file))
	for _, match := range slices.Concat(pathLine.FindAllStringSubmatch(text, -1), pathLiteral.FindAllStringSubmatch(text, -1)) {
		if !strings.HasPrefix(match[1], copyMarker) {
			f.add("An editable install takes its code from %q, which is not part of the version.", match[1])
		}
	}
}

func (f *finder) goModule(file versions.Item) {
	for _, match := range goReplacement.FindAllStringSubmatch(readText(file), -1) {
		if target := match[1] + match[2]; f.outside(path.Dir(file.Path), target) {
			f.add("%q replaces a module with %q, which is not part of the version.", file.Path, target)
		}
	}
}

// namesFolder reports whether a text has an absolute path into the author's folder.
func (f *finder) namesFolder(text string) bool {
	everything := Map{copy: copyMarker}
	for _, r := range f.paths.roots {
		if r.stays = func(string) bool { return false }; strings.Contains(text, r.path) {
			everything = everything.with(r)
		}
	}
	return len(everything.roots) > 0 && everything.Text(text) != text
}

// outside reports whether a path, as written for the plugin's folder dir, leads out of the copy.
func (f *finder) outside(dir, written string) bool {
	switch {
	case strings.HasPrefix(written, "${PLUGIN_ROOT}"), strings.HasPrefix(written, "${plugin_dir}"):
		return false
	case strings.HasPrefix(written, "${"), strings.HasPrefix(written, "~"):
		return true
	case path.IsAbs(written):
		return !strings.HasPrefix(f.paths.Text(written), copyMarker)
	}
	relative := path.Join(dir, written)
	return !filepath.IsLocal(relative) && (len(f.paths.roots) == 0 || f.outside(".", path.Join(f.paths.roots[0].path, relative)))
}
