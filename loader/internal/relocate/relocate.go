// Package relocate keeps a running version apart from its author's folder. It
// turns absolute paths into that folder into paths into the version's copy,
// and says what the version takes from outside that copy.
package relocate

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
)

// Map turns paths into a plugin's folder into paths into its copy.
type Map struct {
	copy  string
	roots []root
}

// root is an absolute path by which a folder of the plugin is known.
type root struct {
	path     string
	relative string // the folder, relative to the plugin's
	// stays is true for the paths in the plugin's folder that are not relocated.
	stays func(relative string) bool
}

// New returns the Map for a copy of the folder that has these paths.
func New(copyDir string, stays func(relative string) bool, paths ...string) Map {
	m := Map{copy: copyDir}
	for _, path := range paths {
		m = m.with(root{path: path, relative: ".", stays: stays})
	}
	return m
}

// Also returns m with one more path for the folder, all of which is relocated.
func (m Map) Also(path string) Map {
	return m.with(root{path: path, relative: ".", stays: func(string) bool { return false }})
}

func (m Map) with(r root) Map {
	if path.IsAbs(r.path) && r.path != "/" {
		m.roots = append(slices.Clip(m.roots), r)
	}
	return m
}

// Text relocates the paths in a text, such as an argument, a list of paths or a script.
func (m Map) Text(text string) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '/' || !startsPath.MatchString(text[max(0, i-8):i]) {
			continue
		}
		for _, r := range m.roots {
			if rest, ok := strings.CutPrefix(text[i:], r.path); ok && r.moves(rest) {
				out.WriteString(text[done:i] + path.Join(m.copy, r.relative))
				done = i + len(r.path)
				i = done - 1
				break
			}
		}
	}
	return out.String() + text[done:]
}

// startsPath matches what may come before an absolute path: nothing, a
// separator, the scheme of a URL, or an option such as -I.
var startsPath = regexp.MustCompile(`(?:^|[\s=:;,"'(\[!<>@]|://+|(?:^|\s)-[A-Za-z])$`)

// moves reports whether the path that is the root followed by rest is relocated.
func (r root) moves(rest string) bool {
	if end := strings.IndexAny(rest, "\r\n\t:;,\"')]?"); end >= 0 {
		rest = rest[:end]
	}
	if strings.HasPrefix(rest, " ") {
		// The space ends the path, unless it is in the name of a neighbour.
		name, _, _ := strings.Cut(rest, "/")
		_, err := os.Lstat(r.path + name)
		return err != nil
	}
	if rest != "" && rest[0] != '/' {
		return false
	}
	word, _, _ := strings.Cut(rest, " ")
	return !slices.ContainsFunc([]string{word, rest}, func(rest string) bool {
		relative := path.Join(r.relative, "."+rest)
		return !filepath.IsLocal(relative) || relative != "." && r.stays(relative)
	})
}

// maxText is the size above which a file is not taken for one that names paths.
const maxText = 1 << 20

// Files returns new content for those of a version's files in which installers
// have written the folder's path: editable installs, scripts of virtual
// environments and of pnpm, and any #! line.
func (m Map) Files(contents []versions.Item) map[string][]byte {
	m = m.withEnvironments(contents)
	changed := map[string][]byte{}
	for _, file := range contents {
		generated := isEditable(file.Path) || isGeneratedScript(file.Path)
		if file.Kind == versions.Link || !generated && file.Kind != versions.Executable {
			continue
		}
		text := readText(file)
		header, body := m.splitScript(text)
		if generated {
			body = m.Text(body)
		}
		if header+body != text {
			changed[file.Path] = []byte(header + body)
		}
	}
	return changed
}

// isEditable is true for the files by which Python finds a project that is installed in place.
func isEditable(file string) bool {
	dir, name := path.Split(file)
	return strings.HasSuffix(dir, "/site-packages/") &&
		(path.Ext(name) == ".pth" || path.Ext(name) == ".egg-link" || path.Ext(name) == ".py" && strings.Contains(name, "editable"))
}

func isGeneratedScript(file string) bool {
	dir, name := path.Split(file)
	return strings.HasSuffix(dir, "node_modules/.bin/") || strings.HasSuffix(dir, "/bin/") && strings.HasPrefix(name, "activate")
}

var activation = regexp.MustCompile(`VIRTUAL_ENV=["']?(/[^"'\r\n]*)`)

// withEnvironments adds the paths at which the version's virtual environments
// were made. They differ from the folder's if that was prepared elsewhere and
// then moved into place.
func (m Map) withEnvironments(contents []versions.Item) Map {
	lacks := func(relative string) bool { return !hasPath(contents, relative) }
	for _, file := range contents {
		venv, ok := strings.CutSuffix(file.Path, "/bin/activate")
		if !ok {
			continue
		}
		if match := activation.FindStringSubmatch(readText(file)); match == nil {
			continue
		} else if folder, ok := strings.CutSuffix(match[1], "/"+venv); ok {
			m = m.with(root{path: folder, relative: ".", stays: lacks})
		} else {
			m = m.with(root{path: match[1], relative: venv, stays: lacks})
		}
	}
	return m
}

// hasPath reports whether a version has a file, a link or a folder at that path.
func hasPath(contents []versions.Item, relative string) bool {
	return slices.ContainsFunc(contents, func(file versions.Item) bool {
		rest, ok := strings.CutPrefix(file.Path, relative)
		return ok && (rest == "" || rest[0] == '/')
	})
}

var (
	shebang = regexp.MustCompile(`^#![ \t]*(/\S+)(.*)\n`)
	// shellShebang is what pip and uv write for a path that a #! line cannot hold. Python takes it for a string.
	shellShebang = regexp.MustCompile(`^#!/bin/sh\n'''exec' ["']?(/[^"'\n]*?)["']?((?: -\S+)*) "\$0" "\$@"\n' '''\n`)
)

// maxShebang is the longest #! line that every system reads.
const maxShebang = 127

// splitScript returns the relocated lines that name a script's interpreter, and the rest of it.
func (m Map) splitScript(text string) (header, body string) {
	match := shellShebang.FindStringSubmatch(text)
	if match == nil {
		match = shebang.FindStringSubmatch(text)
	}
	if match == nil {
		return "", text
	}
	header, body = match[0], text[len(match[0]):]
	interpreter, options := m.Text(match[1]), m.Text(match[2])
	if interpreter == match[1] && options == match[2] {
		return header, body
	}
	quoted := "'" + strings.ReplaceAll(interpreter, "'", `'"'"'`) + "'"
	switch header = "#!" + interpreter + options + "\n"; {
	case len(header) <= maxShebang && !strings.ContainsAny(interpreter, " \t"):
	case strings.Contains(path.Base(interpreter), "py"):
		header = "#!/bin/sh\n'''exec' " + quoted + options + ` "$0" "$@"` + "\n' '''\n"
	default:
		header = "#!/usr/bin/env -S " + quoted + options + "\n"
	}
	return header, body
}

// readText returns "" for a link, and for a file that is large, binary or unreadable.
func readText(file versions.Item) string {
	if info, err := os.Lstat(file.StoredAt); err != nil || !info.Mode().IsRegular() || info.Size() > maxText {
		return ""
	}
	content, err := os.ReadFile(file.StoredAt)
	if err != nil || slices.Contains(content, 0) {
		return ""
	}
	return string(content)
}
