package transpile

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/plughost/plughost/loader/internal/realpath"
)

// imported is what a module gets from one specifier.
type imported struct {
	File string `json:"file,omitempty"` // "" for a package, which Node finds
	// Names are those that are imported one by one. Node cannot tell all that CommonJS exports.
	Names []string `json:"names,omitempty"`
}

// A use is an import of one of the plugin's own files.
type use struct{ file, kind string }

type resolver func(specifier string, options api.ResolveOptions) api.ResolveResult

func (p *project) addImport(m *module, specifier, kind, file string) {
	m.Imports[specifier] = &imported{}
	if file != "" {
		m.Imports[specifier].File, m.uses = p.name(file), append(m.uses, use{file, kind})
	}
}

// find returns the plugin's own file that a specifier names, or "".
func (p *project) find(resolve resolver, importer, specifier string) string {
	found := resolve(specifier, api.ResolveOptions{Importer: importer, ResolveDir: filepath.Dir(importer), Kind: api.ResolveJSImportStatement})
	if found.External || !filepath.IsAbs(found.Path) || slices.Contains(strings.Split(p.name(found.Path), "/"), "node_modules") {
		return ""
	}
	// As for tsc, x.js means x.ts if there are both: the other is an old build.
	extension := filepath.Ext(found.Path)
	source := strings.TrimSuffix(found.Path, extension) + strings.Replace(extension, "js", "ts", 1)
	if IsTypeScript(p.entry) && IsTypeScript(source) && realpath.Exists(source) {
		return realpath.Of(source)
	}
	return found.Path
}

// These match esbuild's output, which writes every import in one way.
var (
	importStatement = regexp.MustCompile(`(?m)^import ([^\s{*,]+)?(?:, )?(?:\{([^{}]*)\}|\* as \S+)? from "([^"]+)";$`)
	importedName    = regexp.MustCompile(`(?:^|,)\s*([^\s,"]+)`)
)

func (m *module) noteImportedNames() {
	for _, statement := range importStatement.FindAllStringSubmatch(m.Code, -1) {
		from := m.Imports[statement[3]]
		if from == nil {
			continue
		}
		if statement[1] != "" {
			from.Names = append(from.Names, "default")
		}
		for _, name := range importedName.FindAllStringSubmatch(statement[2], -1) {
			from.Names = append(from.Names, name[1])
		}
	}
}
