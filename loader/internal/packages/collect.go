package packages

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
)

// Home is where a stored environment takes its plugin to be. So equal ones have equal
// files, and each working copy puts its own path in that place.
const Home = "/plughost-plugin"

// collect returns the folders that the installer has filled.
func (s *site) collect() (map[string]*versions.Tree, error) {
	if err := cmp.Or(os.MkdirAll(filepath.Join(s.project, s.recipe.Name), 0o755), s.tidy(), s.rehome()); err != nil {
		return nil, err
	}
	found, err := snapshot.Take(s.project, func(string) bool { return false }, nil, time.Now())
	if err != nil {
		return nil, errors.New(s.output.Clean(err.Error()))
	}
	trees := found.Tree.Packages
	// A workspace may have packages of its own.
	maps.DeleteFunc(trees, func(at string, tree *versions.Tree) bool {
		return realpath.Of(tree.Source) != tree.Source || path.Base(at) != s.recipe.Name || s.recipe.has(at) || at != s.recipe.Name && !s.recipe.has(path.Dir(at))
	})
	if trees[s.recipe.Name] == nil {
		return nil, errors.New("it left no folder " + s.recipe.Name)
	}
	return trees, nil
}

// tidy takes the logins out of the installer's notes on where packages came from.
func (s *site) tidy() error {
	return s.rewrite(func(name string) bool {
		return slices.Contains([]string{"direct_url.json", ".package-lock.json", "package-lock.json"}, path.Base(name))
	}, withoutLogins)
}

// rehome takes the scratch folder's path out of the environment.
func (s *site) rehome() error {
	mirror := filepath.Join(s.work, "root")
	namesPaths := func(name string) bool {
		dir, base := path.Split(name)
		return dir == venvName+"/" || dir == venvName+"/bin/" || strings.HasSuffix(dir, "/site-packages/") && (path.Ext(base) == ".pth" || strings.Contains(base, "editable")) ||
			base == "direct_url.json"
	}
	return s.rewrite(namesPaths, strings.NewReplacer(s.project, Home, mirror, "").Replace)
}

// rewrite edits the text files that matter, and makes the links that leave the project absolute.
func (s *site) rewrite(matters func(name string) bool, edit func(string) string) error {
	work, err := os.OpenRoot(s.work) // a package's code could have left a link anywhere
	if err != nil {
		return err
	}
	defer work.Close()
	project, err := work.OpenRoot(s.project[len(s.work)+1:])
	if err != nil {
		return err
	}
	defer project.Close()
	return fs.WalkDir(project.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Type() == fs.ModeSymlink:
			return s.relink(project, name)
		case !entry.Type().IsRegular() || !matters(name):
			return nil
		}
		info, err := entry.Info()
		if err != nil || info.Size() > maxFileSize {
			return err
		}
		text, err := project.ReadFile(name)
		if edited := edit(string(text)); err == nil && edited != string(text) && !slices.Contains(text, 0) {
			return cmp.Or(project.Remove(name), project.WriteFile(name, []byte(edited), info.Mode().Perm()))
		}
		return err
	})
}

func (s *site) relink(project *os.Root, name string) error {
	target, err := project.Readlink(name)
	if !filepath.IsAbs(target) {
		target = filepath.Join(s.project, path.Dir(name), target)
	}
	real, mirrored := strings.CutPrefix(target, filepath.Join(s.work, "root"))
	if err != nil || !mirrored || realpath.Within(target, s.project) {
		return err
	}
	return cmp.Or(project.Remove(name), project.Symlink(real, name))
}
