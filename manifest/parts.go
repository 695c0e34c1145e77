package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/internal/jsondoc"
)

// Part is a skill, a command or an MCP server in a folder of one of the formats without
// a manifest.json. A part that is wrong does not keep the others from loading.
// Exactly one of Err, Skill and Server is set.
type Part struct {
	// Path identifies the part in all versions of the plugin: a skill's folder, a command's
	// file, or for a server the base name of its file, "/" and its own name. With an Err it
	// may be a folder or a file, such as "skills", and then stands for all parts below that.
	Path string
	// InClaudePlugin says that the instructions follow Claude Code's rules for links, variables and arguments.
	InClaudePlugin bool
	// Err says why the part cannot be loaded.
	Err error

	// Skill is the part's entry in the plugin's Offers.
	Skill *Offer
	// Instructions is the skill's SKILL.md, or the command's file, without its front matter.
	Instructions string
	// Arguments are the names that a prompt gives to its arguments, in their order.
	Arguments []string

	// Server is the manifest of a plugin that is this server alone. [Expanded.Parts] has it with its
	// references replaced. Its ${PLUGIN_ROOT} and ${PLUGIN_DATA}, and those in Env, are left as written.
	Server *Manifest
	// Env holds the server's environment variables in an Agent Plugins folder, as NAME=value.
	Env []string
	// Prefix goes before the names of the server's tools and prompts.
	Prefix string
}

// partReader returns a reader for a file of the folder, whose problems are not the plugin's.
func (r *reader) partReader(name string) *reader {
	from := newReader(r.dir, r.shownDir, name)
	from.inClaudePlugin = r.inClaudePlugin
	return from
}

// addPart adds what a partReader has read, or else its problems.
func (r *reader) addPart(from *reader, part Part) {
	if err := from.problems.Err(); err != nil {
		part = Part{Path: part.Path, Err: err}
	}
	m := r.manifest
	m.Parts, m.Warnings = append(m.Parts, part), append(m.Warnings, from.manifest.Warnings...)
	m.LeftOut = append(m.LeftOut, from.manifest.LeftOut...)
	if part.Skill != nil {
		m.Offers = append(m.Offers, *part.Skill)
	}
}

func (r *reader) warn(fault jsondoc.Fault) { r.manifest.Warnings.add(r.manifest.file, fault) }

// leaveOut warns of something in the reader's file that this host does not run.
func (r *reader) leaveOut(fault jsondoc.Fault) { r.leaveOutOf(r.file, fault) }

// leaveOutOf is leaveOut for any file of the folder, or with "" for the folder as a whole.
func (r *reader) leaveOutOf(file string, fault jsondoc.Fault) {
	r.manifest.LeftOut.add(file, fault)
	if file != "" {
		file = filepath.Join(r.shownDir, file)
	}
	r.manifest.Warnings.add(file, fault)
}

// failPart adds a part for a file or folder that cannot be read.
func (r *reader) failPart(name string, err error) {
	from := r.partReader(name)
	from.Report(jsondoc.Fault{Message: jsondoc.WithoutPath(err).Error()})
	r.addPart(from, Part{Path: name})
}

// readJSON returns the root of a file of the folder, or else nil. Its problems are reported.
func (r *reader) readJSON(name, want string) *jsondoc.Node {
	if source, ok := r.readInside(name); ok {
		return r.accept(jsondoc.ParseRequired(source, want))
	}
	return nil
}

// readInside reads a file of the folder. Its problem, if any, is reported.
func (r *reader) readInside(name string) (source []byte, ok bool) {
	path, err := r.inside(name)
	if err == nil {
		source, err = jsondoc.ReadFile(path)
	}
	if err != nil {
		r.Report(jsondoc.Fault{Message: err.Error()})
	}
	return source, err == nil
}

// inside returns where a path in the folder leads, unless that is outside it.
func (r *reader) inside(name string) (string, error) {
	root, err := filepath.EvalSymlinks(r.dir)
	if err != nil {
		return "", jsondoc.WithoutPath(err)
	}
	path, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return "", jsondoc.WithoutPath(err)
	}
	if relative, err := filepath.Rel(root, path); err != nil || !filepath.IsLocal(relative) {
		return "", errors.New("a link leads out of the plugin's folder; put a copy in its place, or link the whole folder")
	}
	return path, nil
}

// has reports whether a path of the folder exists, and is stored with it.
func (r *reader) has(name string) bool {
	_, err := os.Lstat(filepath.Join(r.dir, name))
	return (err == nil || errors.Is(err, fs.ErrPermission)) && !r.manifest.Ignores(name)
}
