// Package deploy sends folders of this machine to a host, once or whenever they change.
package deploy

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/check"
	"github.com/plughost/plughost/cmd/plughost/internal/exposure"
	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/manifest"
)

// Plugin is a folder, packed.
type Plugin struct {
	host.Upload
	Dir      string // as the user would write it
	manifest *manifest.Manifest
}

// Pack packs the plugins of paths, each of which is a plugin's folder or a directory of them.
func Pack(paths []string) (plugins []Plugin, warnings []string, err error) {
	folders, warnings, err := check.Find(paths)
	problems := []error{err}
	for _, dir := range folders {
		p, err := pack(asTyped(dir, paths))
		if err != nil {
			problems = append(problems, err)
		} else if other := slices.IndexFunc(plugins, func(other Plugin) bool { return other.Name == p.Name }); other >= 0 {
			problems = append(problems, sameName(plugins[other], p))
		} else {
			plugins, warnings = append(plugins, p), append(warnings, p.warnings()...)
		}
	}
	return plugins, warnings, errors.Join(problems...)
}

func pack(dir string) (p Plugin, err error) {
	p.Dir = dir
	absolute, _ := filepath.Abs(dir) // if that fails, so does Pack
	if p.Upload, err = host.Pack(dir); err == nil {
		p.manifest, err = manifest.Read(absolute)
	}
	return p, reworded(err, strings.NewReplacer(absolute, dir).Replace)
}

func sameName(a, b Plugin) error {
	return fmt.Errorf("%s and %s both hold a plugin named %q; leave one out, or change the name in its manifest", a.Dir, b.Dir, a.Name)
}

// asTyped returns an absolute path in terms of the path that led to it.
func asTyped(dir string, paths []string) string {
	for _, path := range paths {
		root, _ := filepath.Abs(path)
		if relative, err := filepath.Rel(root, dir); err == nil && filepath.IsLocal(relative) {
			return filepath.Join(path, relative)
		}
	}
	return dir
}

func (p Plugin) warnings() []string {
	secrets := exposure.Secrets(p.manifest, p.Config)
	if secrets == nil {
		return nil
	}
	return []string{filepath.Join(p.Dir, manifest.ConfigFileName) + ": " + exposure.InDatabase(secrets)}
}

func (p Plugin) needs(other Plugin) bool {
	return slices.ContainsFunc(p.manifest.Needs, func(n depgraph.Need) bool { return n.Name == other.Name })
}

func (p Plugin) isTiedTo(other Plugin) bool { return p.needs(other) || other.needs(p) }

// deployedPath finds deployed/NAME in any host's state folder. A part of the path may
// have spaces, but cannot end in one, or it would join two paths of one sentence.
var deployedPath = regexp.MustCompile(`(^|[\s"'(\[=]|file://)(?:/[^/\n"':]*[^/\s"':])*?/deployed/([\w.+-]*\w)`)

// localPaths turns a host's paths in text into those of the plugins' folders.
func localPaths(text string, plugins []Plugin) string {
	return deployedPath.ReplaceAllStringFunc(text, func(found string) string {
		parts := deployedPath.FindStringSubmatch(found)
		if i := slices.IndexFunc(plugins, func(p Plugin) bool { return statedir.FileName(p.Name) == parts[2] }); i >= 0 {
			return strings.TrimSuffix(parts[1], "file://") + plugins[i].Dir
		}
		return found
	})
}

// reworded returns err with another text, or nil for nil.
func reworded(err error, reword func(string) string) error {
	if err == nil {
		return nil
	}
	return rewordedError{err, reword(err.Error())}
}

type rewordedError struct {
	error
	text string
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.error }
