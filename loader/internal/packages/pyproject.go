package packages

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	pyprojectFile = "pyproject.toml"
	uvLockFile    = "uv.lock"
	pypi          = "https://pypi.org/simple"
)

// pyproject holds what bears on the packages, and so no setting of a linter.
type pyproject struct {
	Project struct {
		Name                  string
		Version               string `json:"-"` // it counts only if the project is installed
		Dependencies, Dynamic []string
		RequiresPython        string         `toml:"requires-python"`
		Extras                map[string]any `toml:"optional-dependencies"`
		Scripts               map[string]any
	}
	Groups      map[string]any `toml:"dependency-groups"`
	BuildSystem *struct {
		Requires []string
	} `toml:"build-system"`
	Tool struct {
		UV     map[string]any
		Poetry struct {
			Dependencies, Scripts map[string]any
			PackageMode           *bool `toml:"package-mode"`
		}
		Setuptools struct {
			Dynamic struct{ Dependencies struct{ File any } }
		}
	}
}

// dynamic reports whether only its build backend can tell what the project needs.
func (p *pyproject) dynamic() bool {
	packages := maps.Clone(p.Tool.Poetry.Dependencies)
	delete(packages, "python")
	return slices.Contains(p.Project.Dynamic, "dependencies") || p.Project.Dependencies == nil && len(packages) > 0
}

type uvLock struct {
	Package []struct {
		Name, Version string
		Source        map[string]string
	}
}

func (r *Recipe) readTOML(file string, into any) error {
	text, err := r.read(file)
	if err != nil {
		return err
	}
	if err = toml.Unmarshal(text, into); err == nil {
		return nil
	}
	line := 0
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = failure.Position()
	}
	return r.problem(file, line, "%v", err)
}

func (p *python) readProject() error {
	if err := p.readTOML(pyprojectFile, &p.project); err != nil {
		return err
	}
	project := &p.project
	p.note(project)
	for _, text := range project.Project.Dependencies {
		if !requirement.MatchString(text) || strings.ContainsAny(text, "\r\n") {
			return p.problem(pyprojectFile, 0, `project.dependencies: found %s, want a name with versions, such as "httpx>=0.28"`, jsondoc.Describe(withoutLogins(text)))
		}
		p.noteChoices(text)
		if p.noteVariables(text); p.add(pyprojectFile, text, false) {
			p.dependencies = append(p.dependencies, text)
		}
	}
	isPackage, said := project.Tool.UV["package"].(bool)
	unbuildable := project.Tool.Poetry.PackageMode != nil && !*project.Tool.Poetry.PackageMode
	if !said {
		isPackage = project.BuildSystem != nil && !unbuildable
	}
	if unbuildable && p.asksBackend() {
		return p.problem(pyprojectFile, 0, "only Poetry reads tool.poetry.dependencies of a project that is no package: run `poetry export -o requirements.txt`, or list them in project.dependencies")
	}
	// An entry finds the modules beside it with no installation.
	if isPackage && (p.Manifest.Entry == "" || p.has("src") || len(project.Project.Scripts)+len(project.Tool.Poetry.Scripts) > 0) {
		p.installsProject = true
	}
	p.wanted = p.wanted || p.installsProject || p.asksBackend()
	for _, file := range texts(project.Tool.Setuptools.Dynamic.Dependencies.File) {
		if p.asksBackend() {
			p.use(file, false)
		}
	}
	p.readSources(project.Tool.UV)
	if p.has("uv.toml") {
		var settings map[string]any
		if err := p.readTOML("uv.toml", &settings); err != nil {
			return err
		}
		p.note(settings)
		p.readSources(settings)
	}
	if p.has(uvLockFile) {
		return p.readLock()
	}
	if !p.has(requirementsFile) {
		p.warnOfLocks("export it to "+requirementsFile, "poetry.lock", "pdm.lock", "pylock.toml")
	}
	return nil
}

// readSources notes where uv's settings have it look for packages.
func (p *python) readSources(settings map[string]any) {
	sources, _ := settings["sources"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		for _, source := range tables(sources[name]) {
			if target, ok := source["path"].(string); ok {
				p.use(target, source["editable"] == true)
			}
		}
		p.needsUV = p.needsUV || normalName(name) != sdkName
	}
	if settings["workspace"] != nil {
		p.use(".", true)
	}
	for _, table := range append(tables(settings["pip"]), settings) {
		for _, key := range []string{"extra-build-variables", "http-proxy", "https-proxy", "allow-insecure-host"} {
			if table[key] != nil {
				p.unconfinable = "uv's setting " + key
			}
		}
	}
	own := indexOfUV(settings)
	for _, location := range own.locations() {
		if target, isPath := localPath(location); isPath {
			p.use(target, false)
		}
	}
	p.ownIndex, p.needsUV = p.ownIndex || own.url != "" || own.off, p.needsUV || own.isSet()
	p.indexes = append(p.indexes, tables(settings["index"])...)
}

func (p *python) readLock() error {
	var lock uvLock
	if err := p.readTOML(uvLockFile, &lock); err != nil {
		return err
	}
	p.locked, p.needsUV = map[string][]string{}, true
	p.note(string(p.files[uvLockFile]), p.project.Project.Version)
	for _, entry := range lock.Package {
		p.locked[entry.Name] = append(p.locked[entry.Name], entry.Version)
		p.conditional = append(p.conditional, pythonNeed(uvLockFile, entry.Name, "=="+entry.Version))
		for _, kind := range slices.Sorted(maps.Keys(entry.Source)) {
			switch target, isPath := localPath(entry.Source[kind]); {
			case kind == "registry":
				if !slices.Contains(p.registries, entry.Source[kind]) {
					if p.registries = append(p.registries, entry.Source[kind]); isPath {
						p.use(target, false)
					}
				}
			case isPath && target != "." && kind != "subdirectory":
				p.use(target, kind == "editable" || kind == "virtual")
			}
		}
	}
	ofProject := slices.DeleteFunc(slices.Clone(p.declared), func(n need) bool { return n.file != pyprojectFile })
	if p.project.Tool.UV["override-dependencies"] != nil {
		return nil // they win over what the project asks for
	}
	return p.checkLock(uvLockFile, "uv lock", ofProject, func(name string) []string { return p.locked[name] })
}

// tables returns a TOML table, or those of a list.
func tables(value any) (all []map[string]any) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if table, ok := item.(map[string]any); ok {
			all = append(all, table)
		}
	}
	return all
}
