package install

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// A draft is the next version of a plugin, and its record.
type draft struct {
	record
	dir string // where its files are written
	// base is where a file that the draft lacks is read: the plugin's folder, or else dir.
	base string
	// edited has the hashes that the user's files had before the draft changed them.
	edited  map[string]string
	dataDir string // the plugin's, or "" if it has never run
	notes   []string
}

func newDraft(r record, dir, base string) *draft {
	r.Packages, r.With = maps.Clone(r.Packages), slices.Clone(r.With)
	return &draft{record: r, dir: dir, base: base, edited: map[string]string{}}
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) read(name string) ([]byte, error) {
	text, err := jsondoc.ReadFileIn(d.dir, name)
	if errors.Is(err, fs.ErrNotExist) || err != nil && d.dir != d.base {
		return jsondoc.ReadFile(filepath.Join(d.base, name))
	}
	return text, err
}

// document returns nil for a file that is missing, or is no JSON.
func (d *draft) document(name string) *jsondoc.Node {
	text, _ := d.read(name)
	root, _ := jsondoc.Parse(text)
	return root
}

// write never follows a link, which a repository may have put there.
func (d *draft) write(name string, text []byte, mode fs.FileMode) error {
	path := filepath.Join(d.dir, name)
	_ = os.Remove(path) // there may be none
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, mode))
}

// rewrite changes a file that the draft did not make.
func (d *draft) rewrite(name string, change func(text []byte) ([]byte, error)) error {
	original := filepath.Join(d.dir, name)
	isUsers := !disk.Exists(original)
	if isUsers {
		original = filepath.Join(d.base, name)
	}
	info, err := os.Stat(original)
	if err == nil && isUsers {
		d.edited[name], err = hashOf(original)
	}
	if err != nil {
		return err
	} else if strings.HasPrefix(d.edited[name], "link ") {
		return fmt.Errorf("%s has to change, but is a link; put a copy in its place", original)
	}
	text, err := d.read(name)
	if err == nil {
		text, err = change(text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return d.write(name, text, info.Mode().Perm())
}

// edit replaces one value of a JSON file, which may be missing, and keeps every other byte.
func (d *draft) edit(name string, path jsondoc.Path, change func(old *jsondoc.Node) *jsondoc.Node) error {
	return d.rewrite(name, func(text []byte) ([]byte, error) {
		document, faults := jsondoc.Open(text)
		if document == nil {
			return nil, errors.New(faults[0].Message)
		}
		return document.With(replaced(document.Root, path, change)), nil
	})
}

func replaced(node *jsondoc.Node, path jsondoc.Path, change func(*jsondoc.Node) *jsondoc.Node) *jsondoc.Node {
	if len(path) == 0 {
		return change(node)
	}
	children, old := slices.Clone(node.Children), node.Find(path[0])
	if i := slices.Index(children, old); i >= 0 {
		children[i] = replaced(old, path[1:], change)
	} else {
		children = append(children, replaced(old.Edited(path[0], map[string]any{}, nil), path[1:], change))
	}
	return node.Edited(node.Key, node.Value, children)
}

func (d *draft) set(name string, path jsondoc.Path, value any) error {
	return d.edit(name, path, func(old *jsondoc.Node) *jsondoc.Node { return old.Edited(path[len(path)-1], value, nil) })
}

var skillName = regexp.MustCompile(`(?s)\A(\x{FEFF}?---[ \t]*\r?\n(?:[^\n]*\n)*?)(?:name:[^\r\n]*|(---))`)

// rename gives the plugin its name, and reads it as if it were in folder.
func (d *draft) rename(name, folder string) (*manifest.Manifest, error) {
	m, err := manifest.ReadAs(d.dir, folder)
	if err != nil || m.Name == name {
		return m, err
	}
	if file := manifest.Detect(d.dir); file == manifest.SkillFileName {
		err = d.rewrite(file, func(text []byte) ([]byte, error) {
			return skillName.ReplaceAll(text, []byte(`${1}name: "`+name+`"`)), nil
		})
	} else {
		err = d.set(file, jsondoc.Path{"name"}, name)
	}
	if err == nil {
		m, err = manifest.ReadAs(d.dir, folder)
	}
	if err != nil || m.Name != name {
		return nil, fmt.Errorf("the plugin cannot be named %q: %w", name, cmp.Or(err, errors.New("its files do not take that name")))
	}
	return m, nil
}
