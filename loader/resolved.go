package loader

import (
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/packages"
)

// resolved is what one host tells the others of a version's packages. docs/packages.md describes the format.
type resolved struct {
	// Environments is by the name of the package folder.
	Environments map[string]*packages.Resolution `json:"environments,omitempty"`
	GoModules    map[string]string               `json:"go_modules,omitempty"`
}

// Resolved describes the packages that a version has been built with, for [Spec.Resolved] on other
// hosts. It is nil if there are none. It holds no login and no path of this machine. It touches the disk.
func (l *Loader) Resolved(digest string) ([]byte, error) {
	if err := statedir.CheckDigest(digest); err != nil {
		return nil, err
	}
	defer l.Versions.Hold(digest)()
	attached, err := l.Versions.Attached(digest)
	all := resolved{map[string]*packages.Resolution{}, launch.GoModules(l.Dir.Path(statedir.Cache, digest))}
	for _, built := range attached {
		name, resolution := packages.Inspect(built.System, l.packageDirs(built))
		all.Environments[name] = resolution
	}
	if err != nil || len(all.Environments)+len(all.GoModules) == 0 {
		return nil, err
	}
	return json.Marshal(all)
}

func parseResolved(text []byte) (all resolved, _ error) {
	if len(text) == 0 {
		return all, nil
	}
	if err := json.Unmarshal(text, &all); err != nil {
		return all, fmt.Errorf("the list of its resolved packages cannot be read: deploy it again (%w)", err)
	}
	return all, nil
}

// packageDirs returns where an environment's package folders are stored, by their paths in the plugin.
func (l *Loader) packageDirs(built versions.Built) map[string]string {
	dirs := map[string]string{}
	for path, tree := range built.Packages {
		dirs[path] = l.Versions.PackageDir(tree)
	}
	return dirs
}
