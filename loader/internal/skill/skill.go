// Package skill serves a SKILL.md folder or a command, which needs no process.
package skill

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// maxListedFiles keeps a skill's list of files from filling a model's context.
const maxListedFiles = 200

// Plugin is what a skill needs to know of the plugin that it is part of.
type Plugin struct {
	// VersionDir holds the stored version, from which files are read.
	VersionDir         string
	SourceDir, DataDir string
	Config             *manifest.Config
}

// skill is a SKILL.md folder in a stored version.
type skill struct {
	root, dir    string // the plugin's folder and its own, free of links
	sourceDir    string
	instructions string
	// linked returns the files outside dir that it may give out. It is nil if its format has no such links.
	linked func() []string
}

// Handler returns the handler of a part's Skill.
func Handler(plugin Plugin, part manifest.Part) wire.Func {
	if part.Skill.Kind == "prompt" {
		return newPrompt(plugin, part).serve
	}
	s := &skill{
		root: realpath.Of(plugin.VersionDir), dir: realpath.Of(filepath.Join(plugin.VersionDir, part.Path)),
		sourceDir: plugin.SourceDir, instructions: part.Instructions,
	}
	if part.InClaudePlugin {
		s.instructions = variable.ReplaceAllStringFunc(part.Instructions, plugin.variables(part.Path))
		s.linked = sync.OnceValue(s.followLinks)
	}
	return s.serve
}

func (s *skill) serve(_ context.Context, _ wire.Call, in json.RawMessage) (json.RawMessage, error) {
	var args struct{ File string }
	if len(in) > 0 && json.Unmarshal(in, &args) != nil {
		return nil, wire.Errorf(wire.Invalid, `want {} for the instructions, or {"file": PATH} for one of their files`)
	}
	if args.File == "" {
		return jsondoc.Encode(map[string]any{"instructions": s.instructions, "files": s.files()}), nil
	}
	text, err := s.read(args.File)
	if err != nil {
		return nil, err
	}
	return jsondoc.Encode(map[string]any{"text": text}), nil
}

// files lists what read may be asked for.
func (s *skill) files() []string {
	files := []string{}
	all := filesBelow(s.dir, maxListedFiles+1)
	if s.linked != nil {
		all = append(all, s.linked()...)
	}
	for _, file := range all {
		if name, _ := filepath.Rel(s.dir, file); name != manifest.SkillFileName && len(files) < maxListedFiles && s.locate(name) != "" {
			files = append(files, name)
		}
	}
	return files
}

// filesBelow returns the first files and links below dir that are not private.
func filesBelow(dir string, most int) (files []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
		case len(files) == most:
			return fs.SkipAll
		case entry.IsDir() && isPrivate(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && !isPrivate(entry.Name()):
			files = append(files, filepath.Join(dir, name))
		}
		return nil
	})
	return files
}

func (s *skill) read(name string) (string, error) {
	file := s.locate(name)
	if file == "" {
		return "", wire.Errorf(wire.NotFound, `the skill has no file %s; ask without "file" for the list`, jsondoc.Describe(name))
	}
	source, err := jsondoc.ReadFile(file)
	if err != nil {
		return "", wire.Errorf(wire.PluginFault, "cannot read the skill's file %s", jsondoc.Describe(name))
	}
	text, fault := jsondoc.Text(source)
	if fault != nil {
		return "", wire.Errorf(wire.Invalid, "%s: %s", jsondoc.Describe(name), fault.Message)
	}
	return string(text), nil
}

// locate returns the path of a regular file that the skill may give out, or "".
// Nothing writes to a stored version, so the answer stays true.
func (s *skill) locate(name string) string {
	if s.linked == nil {
		if !filepath.IsLocal(path.Clean(name)) {
			return ""
		}
		return publicFile(s.dir, filepath.Join(s.dir, name))
	}
	for _, place := range s.places(name, s.dir) {
		if file := publicFile(s.dir, place); file != "" && file != filepath.Join(s.root, manifest.ConfigFileName) {
			return file
		}
		if file := publicFile(s.root, place); file != "" && slices.Contains(s.linked(), file) {
			return file
		}
	}
	return ""
}

// publicFile returns where a path leads, if that is a regular file in dir that is not private, or else "".
func publicFile(dir, file string) string {
	real := public(dir, file)
	if info, err := os.Lstat(real); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return real
}

// public is publicFile for anything, a folder too.
func public(dir, file string) string {
	real := realpath.Of(file)
	inside, ok := strings.CutPrefix(real, dir+"/")
	if !ok || slices.ContainsFunc(strings.Split(inside, "/"), isPrivate) {
		return ""
	}
	return real
}

// isPrivate is true for names such as .env, which are not for a model.
func isPrivate(name string) bool {
	return strings.HasPrefix(name, ".") || snapshot.IsPackageFolder(name)
}
