package manifest

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest/internal/schema"
)

// Read reads and checks the plugin in dir, in the format that [Detect] finds. It
// runs nothing and uses no network: a schema's $ref may name only files inside
// dir. Any error is [Problems].
func Read(dir string) (*Manifest, error) { return ReadAs(dir, dir) }

// ReadAs is [Read] for a copy of a plugin's folder. Problems name the files as
// if they were in shownDir, whose last element also counts as the folder's name.
func ReadAs(dir, shownDir string) (*Manifest, error) {
	return newReader(filepath.Clean(dir), shownDir, cmp.Or(Detect(dir), FileName)).folder()
}

// ReadStored is [ReadAs] for a copy that has served as the plugin name. It does not depend on
// what was around the folder then: its name, or a marketplace that made it a plugin.
func ReadStored(dir, shownDir, name string) (*Manifest, error) {
	r := newReader(filepath.Clean(dir), shownDir, cmp.Or(Detect(dir), ClaudePluginFileName))
	r.storedName = name
	return r.folder()
}

func (r *reader) folder() (*Manifest, error) {
	name := r.file
	if name == FileName {
		source, err := jsondoc.ReadFile(filepath.Join(r.dir, name))
		if err != nil {
			return nil, Problems{{File: r.manifest.file, Message: err.Error()}}
		}
		return r.read(source)
	}
	r.manifest.Parts = []Part{}
	switch r.inClaudePlugin = name == ClaudePluginFileName; name {
	case SkillFileName:
		r.singleSkill()
	case ClaudePluginFileName:
		r.claudePlugin()
	default:
		if root := r.readJSON(name, `an object with at least "$schema" and "name"`); root != nil {
			r.agentPlugin(root)
		}
	}
	return r.result()
}

// Parse reads the manifest of a plugin that a program registers in code. That has
// no folder, so the fields that need one, such as "entry", "command" and "mcp",
// are refused, as is a $ref to a file. Any error is [Problems].
func Parse(source []byte) (*Manifest, error) { return newReader("", "", FileName).read(source) }

// reader holds the work on one manifest. It goes on after a problem, so that
// all are found at once.
type reader struct {
	jsondoc.Reader
	dir, shownDir  string // dir is "" for a plugin registered in code
	file           string // the one of the folder that it reads
	inClaudePlugin bool
	fromCode       bool   // it reads the tools that a plugin's code describes
	storedName     string // "" unless it reads a stored version
	manifest       *Manifest
	schemas        schema.Compiler
	problems       Problems
}

func newReader(dir, shownDir, name string) *reader {
	r := &reader{dir: dir, shownDir: shownDir, file: name, manifest: &Manifest{file: filepath.Join(shownDir, name)}}
	r.Report = func(fault jsondoc.Fault) { r.problems.add(r.manifest.file, fault) }
	addTo := func(problems *Problems) func(string, jsondoc.Fault) {
		return func(file string, fault jsondoc.Fault) {
			problems.add(filepath.Join(shownDir, cmp.Or(file, name)), fault)
		}
	}
	r.schemas = schema.Compiler{ReadFile: r.readSchemaFile, Report: addTo(&r.problems), Warn: addTo(&r.manifest.Warnings)}
	return r
}

// accept takes the result of a parse, and returns the root if it is within the limits.
func (r *reader) accept(root *jsondoc.Node, faults []jsondoc.Fault) *jsondoc.Node {
	r.problems.add(r.manifest.file, faults...)
	if root == nil {
		return nil
	}
	if err := r.schemas.Reserve(root); err != nil {
		r.Report(jsondoc.Fault{Message: err.Error()})
		return nil
	}
	return root
}

func (r *reader) read(source []byte) (*Manifest, error) {
	if root := r.accept(jsondoc.ParseRequired(source, `an object with at least "name" and "version"`)); isBundle(root) {
		r.Report(jsondoc.Fault{Message: "is the manifest of an MCP bundle; give `plughost add` its .mcpb file, which `mcpb pack` makes of this folder"})
	} else if root != nil {
		r.plugin(root)
	}
	return r.result()
}

func isBundle(root *jsondoc.Node) bool {
	return root.Find("server") != nil && cmp.Or(root.Find("manifest_version"), root.Find("mcpb_version"), root.Find("dxt_version")) != nil
}

func (r *reader) result() (*Manifest, error) {
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	r.findFloating()
	return r.manifest, nil
}

// readSchemaFile reads the target of a $ref. No link can lead it out of the folder.
func (r *reader) readSchemaFile(name string) ([]byte, error) {
	switch {
	case r.dir == "":
		return nil, errors.New(`only a manifest in a folder can name files; put that schema in "$defs"`)
	case name == ConfigFileName, r.manifest.Ignores(name):
		return nil, errors.New("that file is not stored with the plugin's code; rename it, or stop ignoring it")
	}
	return jsondoc.ReadFileIn(r.dir, name)
}
