package runner

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
)

// RunsOwnPackage reports whether npx, in the folder dir, would run a package of that project and fetch nothing.
func (c Command) RunsOwnPackage(dir string) bool {
	name, _, limit := c.Registry.Split(c.Packages[0])
	if c.Registry != NPM || name == "" || limit == "latest" || c.Runner == "pnpx" || c.Runner == "pnpm" || c.Runner == "yarn" {
		return false
	}
	source, _ := jsondoc.ReadFile(filepath.Join(dir, "package.json"))
	project, _ := jsondoc.Parse(source) // without one, it declares nothing
	for _, field := range []string{"dependencies", "devDependencies"} {
		if declared := project.Find(field, name); declared != nil {
			return limit == "" || limit == declared.Value
		}
	}
	return limit == "" && slices.ContainsFunc([]string{name, ".bin/" + name}, func(path string) bool {
		_, err := os.Lstat(filepath.Join(dir, "node_modules", path))
		return err == nil
	})
}
