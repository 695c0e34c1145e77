// Package skill serves a SKILL.md folder, which needs no process.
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

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// maxListedFiles keeps a skill's list of files from filling a model's context.
const maxListedFiles = 200

// skill is a SKILL.md folder in a stored version.
type skill struct {
	dir          string // free of links
	instructions string
}

// Handler returns the handler of a part's Skill, which reads from the stored version in versionDir.
func Handler(versionDir string, part manifest.Part) wire.Func {
	s := skill{realpath.Of(filepath.Join(versionDir, part.Path)), part.Instructions}
	if part.Skill.Kind == "prompt" {
		return s.prompt
	}
	return s.serve
}

func (s skill) prompt(context.Context, wire.Call, json.RawMessage) (json.RawMessage, error) {
	message := map[string]any{"role": "user", "content": map[string]string{"type": "text", "text": s.instructions}}
	return jsondoc.Encode(map[string]any{"messages": []any{message}}), nil
}

func (s skill) serve(_ context.Context, _ wire.Call, in json.RawMessage) (json.RawMessage, error) {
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
func (s skill) files() []string {
	files := []string{}
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".", name == manifest.SkillFileName:
		case len(files) == maxListedFiles:
			return fs.SkipAll
		case entry.IsDir() && isPrivate(entry.Name()):
			return fs.SkipDir
		case s.locate(name) != "":
			files = append(files, name)
		}
		return nil
	})
	return files
}

func (s skill) read(name string) (string, error) {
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
func (s skill) locate(name string) string {
	if name = path.Clean(name); !filepath.IsLocal(name) {
		return ""
	}
	real := realpath.Of(filepath.Join(s.dir, name))
	inside, ok := strings.CutPrefix(real, s.dir+"/")
	if !ok || slices.ContainsFunc(strings.Split(inside, "/"), isPrivate) {
		return ""
	}
	if info, err := os.Lstat(real); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return real
}

// isPrivate is true for names such as .env, which are not for a model.
func isPrivate(name string) bool {
	return strings.HasPrefix(name, ".") || snapshot.IsPackageFolder(name)
}
