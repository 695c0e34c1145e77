package packages

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/plughost/plughost/loader/internal/realpath"
)

// Outside returns the paths that the recipe needs outside its folder, as they are written.
func (r *Recipe) Outside() []string { return r.outside }

// Lacks says why the recipes of the plugin in dir cannot take the place of its own
// environment at a relative path, and what to do. It is "" if they can.
func Lacks(dir, environment string, recipes []*Recipe) string {
	built, own := venvName, filepath.Join(dir, environment)
	if path.Base(environment) == modulesName {
		built = modulesName
	}
	var recipe *Recipe
	if i := slices.IndexFunc(recipes, func(r *Recipe) bool { return r.Name == built }); i >= 0 {
		recipe = recipes[i]
	}
	if built == modulesName {
		return lacksInNode(dir, path.Dir(environment), recipe)
	}
	installed := distributions(own)
	maps.DeleteFunc(installed, func(name string, _ distribution) bool {
		return slices.Contains([]string{"pip", "setuptools", "wheel", "pkg-resources", sdkName}, name)
	})
	names := slices.Sorted(maps.Keys(installed))
	for _, name := range names {
		if source, isPath := localPath(installed[name].URL); isPath && installed[name].DirInfo.Editable && !realpath.Within(realpath.Of(source), realpath.Of(dir)) {
			return fmt.Sprintf("it has %q as an editable install of %q: copy that into the folder or publish it, and list it in %s", name, source, requirementsFile)
		}
	}
	if len(names) == 0 || recipe != nil && path.Dir(environment) == "." || listsPythonTools(filepath.Join(dir, path.Dir(environment))) {
		return ""
	}
	return fmt.Sprintf("no file at the top of the folder has the hosts install its packages, such as %q: run `pip freeze > %s` with it there", names[0], requirementsFile)
}

// listsPythonTools reports whether a project needs packages only for its development.
func listsPythonTools(dir string) bool {
	var project pyproject
	text, _ := readText(filepath.Join(dir, pyprojectFile))
	_ = toml.Unmarshal(text, &project) // then it lists nothing
	tools, _ := fs.Glob(os.DirFS(dir), "*dev*.txt")
	return len(project.Project.Dependencies) == 0 && (len(project.Groups) > 0 || project.Tool.UV["dev-dependencies"] != nil || len(tools) > 0)
}

// lacksInNode looks at the node_modules in a folder of the plugin in dir.
func lacksInNode(dir, folder string, recipe *Recipe) string {
	entries, _ := os.ReadDir(filepath.Join(dir, folder, modulesName))
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == sdkName || strings.HasPrefix(e.Name(), ".") })
	var project struct{ Dependencies, DevDependencies map[string]any }
	text, _ := readText(filepath.Join(dir, folder, packageFile))
	_ = json.Unmarshal(text, &project) // then it lists nothing
	delete(project.Dependencies, sdkName)
	switch {
	case len(entries) == 0, len(project.Dependencies) == 0 && len(project.DevDependencies) > 0:
		return ""
	case recipe != nil && (folder == "." || slices.Contains(recipe.linked, folder)):
		return ""
	}
	return fmt.Sprintf(`no file at the top of the folder has the hosts install its packages, such as %q: list them under "dependencies" in a %s there`, entries[0].Name(), packageFile)
}
