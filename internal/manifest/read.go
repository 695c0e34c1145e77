package manifest

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// Read reads the plugin in dir, in the format of its [Marker], and checks that
// its entry exists. A schema's $ref may name files inside dir, and nothing else. Errors
// name the folder as shownDir.
func Read(dir, shownDir string) (*Manifest, error) {
	name := cmp.Or(Marker(dir), FileName)
	r := newReader(filepath.Clean(dir), shownDir, name)
	if name == FileName {
		source, err := readFile(os.OpenFile, filepath.Join(dir, name))
		if err != nil {
			return nil, Problems{{File: r.manifest.file, Message: err.Error()}}
		}
		return r.read(source)
	}
	r.manifest.Parts = []Part{}
	if name == SkillFileName {
		r.loneSkill()
	} else if source, ok := r.readInside(name); ok {
		r.agentPlugin(r.document(source, `an object with at least "$schema" and "name"`))
	}
	return r.result()
}

// Parse reads the manifest of a plugin that is registered in code. It has no
// folder, and so no entry, no command and no $ref to a file.
func Parse(source []byte) (*Manifest, error) { return newReader("", "", FileName).read(source) }

// reader holds the work on one manifest. It goes on after a problem, so that
// all are found at once.
type reader struct {
	dir, shownDir string // dir is "" for a plugin registered in code
	manifest      *Manifest
	schemas       schema.Compiler
	problems      Problems
}

func newReader(dir, shownDir, name string) *reader {
	r := &reader{dir: dir, shownDir: shownDir, manifest: &Manifest{file: filepath.Join(shownDir, name)}}
	r.schemas = schema.Compiler{ReadFile: r.readSchemaFile, Report: r.reportIn}
	return r
}

func (r *reader) parse(source []byte) *jsondoc.Node {
	root, faults := jsondoc.Parse(source)
	r.problems.add(r.manifest.file, faults...)
	if root == nil {
		return nil
	}
	if err := r.schemas.Reserve(root); err != nil {
		r.report(jsondoc.Fault{Message: err.Error()})
		return nil
	}
	return root
}

// document is parse for a file that may not be empty.
func (r *reader) document(source []byte, want string) *jsondoc.Node {
	root := r.parse(source)
	if root == nil && len(r.problems) == 0 {
		r.report(jsondoc.Fault{Message: "the file is empty, want " + want})
	}
	return root
}

func (r *reader) read(source []byte) (*Manifest, error) {
	if root := r.document(source, `an object with at least "name" and "version"`); root != nil {
		r.plugin(root)
	}
	return r.result()
}

func (r *reader) result() (*Manifest, error) {
	if err := r.problems.asError(); err != nil {
		return nil, err
	}
	return r.manifest, nil
}

func (r *reader) report(fault jsondoc.Fault) { r.problems.add(r.manifest.file, fault) }

// reportIn reports a fault in a file of the folder, or in the manifest for "".
func (r *reader) reportIn(name string, fault jsondoc.Fault) {
	if name == "" {
		r.report(fault)
	} else {
		r.problems.add(filepath.Join(r.shownDir, name), fault)
	}
}

// readSchemaFile reads the target of a $ref. No link can lead it out of the folder.
func (r *reader) readSchemaFile(name string) ([]byte, error) {
	switch {
	case r.dir == "":
		return nil, errors.New(`only a manifest in a folder can name files; put that schema in "$defs"`)
	case name == ConfigFileName, r.manifest.Ignores(name):
		return nil, errors.New("that file is not stored with the plugin's code; rename it, or stop ignoring it")
	}
	return readWithin(r.dir, name)
}

// readWithin reads a file of dir, and follows no link that leaves it.
func readWithin(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer root.Close()
	return readFile(root.OpenFile, name)
}

// readFile reads enough of a regular file to tell whether it is too large.
func readFile(open func(string, int, fs.FileMode) (*os.File, error), name string) ([]byte, error) {
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	if err := regular(file.Stat()); err != nil {
		return nil, err
	}
	source, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	return source, withoutPath(err)
}

// regular turns the result of a stat into the reason why it is not a file.
func regular(info fs.FileInfo, err error) error {
	if err == nil && !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	return withoutPath(err)
}

// withoutPath drops the path from an error, which may be that of a private copy.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
