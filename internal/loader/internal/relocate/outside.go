package relocate

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/store"
)

// Survey finds what a version takes from outside its stored files, which a
// rollback to it therefore cannot restore.
type Survey struct {
	paths, installed Map // the second also knows where environments were made
	contents         []store.Content
	sentences        []string
}

// inCopy stands for the copy in a Survey. No path has a NUL in it.
const inCopy = "/\x00"

// Survey begins a survey of a version.
func (m Map) Survey(contents []store.Content) *Survey {
	m.copy = inCopy
	return &Survey{paths: m, installed: m.withEnvironments(contents), contents: contents}
}

// Sentences returns what was found, in plain words.
func (s *Survey) Sentences() []string {
	const most = 10
	if len(s.sentences) <= most {
		return s.sentences
	}
	return append(s.sentences[:most:most], fmt.Sprintf("So it is with %d more.", len(s.sentences)-most))
}

func (s *Survey) say(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(s.sentences, sentence) {
		s.sentences = append(s.sentences, sentence)
	}
}

var (
	interpreterLink = regexp.MustCompile(`/bin/(?:python|pypy)[0-9.t]*$`)
	systemPackages  = regexp.MustCompile(`(?mi)^include-system-site-packages\s*=\s*true`)
	pathLine        = regexp.MustCompile(`(?m)^(/[^\r\n]*)`)
	pathLiteral     = regexp.MustCompile(`[:=,(\[]\s*['"](/[^/'"\n][^'"\n]*)['"]`)
	goReplacement   = regexp.MustCompile(`(?m)^(?:[^/\n]|/[^/\n])*=>\s*(?:"([./][^"]*)"|([./]\S*))`)
)

// Files looks at links, editable installs, Go replacements, and code that names the author's folder.
func (s *Survey) Files() {
	for _, file := range s.contents {
		switch name := path.Base(file.Path); {
		case file.Kind == store.Link:
			if target, _ := os.Readlink(file.StoredAt); path.IsAbs(target) && !interpreterLink.MatchString(file.Path) {
				s.say("The link %q leads to %q, which is not part of the version.", file.Path, target)
			}
		case isEditable(file.Path):
			s.editable(file)
		case name == "pyvenv.cfg":
			if systemPackages.MatchString(readText(file)) {
				s.say("The environment %q also uses the system's Python packages, which are not part of the version.", path.Dir(file.Path))
			}
		case file.Packaged || strings.Contains(file.Path, "/site-packages/") || isLauncher(file.Path):
		case name == "go.mod":
			s.goModule(file)
		case store.IsScript(name) || file.Kind == store.Executable || path.Ext(name) == ".go":
			if _, body := s.paths.splitScript(readText(file)); s.namesFolder(body) {
				s.say("%q names the plugin's folder by its absolute path, and so finds today's files there.", file.Path)
			}
		}
	}
}

func (s *Survey) editable(file store.Content) {
	text := s.installed.Text(readText(file))
	for _, match := range slices.Concat(pathLine.FindAllStringSubmatch(text, -1), pathLiteral.FindAllStringSubmatch(text, -1)) {
		if !strings.HasPrefix(match[1], inCopy) {
			s.say("An editable install takes its code from %q, which is not part of the version.", match[1])
		}
	}
}

func (s *Survey) goModule(file store.Content) {
	for _, match := range goReplacement.FindAllStringSubmatch(readText(file), -1) {
		if target := match[1] + match[2]; s.outside(path.Dir(file.Path), target) {
			s.say("%q replaces a module with %q, which is not part of the version.", file.Path, target)
		}
	}
}

// namesFolder reports whether a text has an absolute path into the author's folder.
func (s *Survey) namesFolder(text string) bool {
	everything := Map{copy: inCopy}
	for _, r := range s.paths.roots {
		if r.stays = func(string) bool { return false }; strings.Contains(text, r.path) {
			everything = everything.with(r)
		}
	}
	return len(everything.roots) > 0 && everything.Text(text) != text
}

// outside reports whether a path, as written for the plugin's folder dir, leads out of the copy.
func (s *Survey) outside(dir, written string) bool {
	switch {
	case strings.HasPrefix(written, "${PLUGIN_ROOT}"):
		return false
	case strings.HasPrefix(written, "${"), strings.HasPrefix(written, "~"):
		return true
	case path.IsAbs(written):
		return !strings.HasPrefix(s.paths.Text(written), inCopy)
	}
	relative := path.Join(dir, written)
	return leaves(relative) && (len(s.paths.roots) == 0 || s.outside(".", path.Join(s.paths.roots[0].path, relative)))
}
