package transpile

import (
	"cmp"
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
	// Members are those that seem to be taken from an `import * as`.
	Members []string `json:"members,omitempty"`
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
	if specifier == "plughost" || specifier == "plughost/testing" {
		return "" // the host's SDK, wherever a tsconfig.json's paths lead
	}
	// This is the usual case, and esbuild would list every folder above it.
	if source := p.sourceOf(filepath.Join(filepath.Dir(importer), specifier)); source != "" && relativeFile.MatchString(specifier) {
		return source
	}
	found := resolve(specifier, api.ResolveOptions{Importer: importer, ResolveDir: filepath.Dir(importer), Kind: api.ResolveJSImportStatement})
	if found.External || !filepath.IsAbs(found.Path) || slices.Contains(strings.Split(p.name(found.Path), "/"), "node_modules") {
		return ""
	}
	return cmp.Or(p.sourceOf(found.Path), found.Path)
}

var relativeFile = regexp.MustCompile(`^\.\.?/.*[^./]$`)

// sourceOf returns x.ts for x or x.js, or "". As for tsc, an x.js beside it is an old build.
func (p *project) sourceOf(path string) string {
	extension := filepath.Ext(path)
	source := strings.TrimSuffix(path, extension) + cmp.Or(strings.Replace(extension, "js", "ts", 1), ".ts")
	if IsTypeScript(p.entry) && IsTypeScript(source) && realpath.Exists(source) {
		return realpath.Of(source)
	}
	return ""
}

// These match esbuild's output, which writes every import in one way.
var (
	importStatement = regexp.MustCompile(`\nimport ([^\s{*,]+)?(?:, )?(?:\{([^{}]*)\}|\* as (\S+))? from "([^"]+)";`)
	starExport      = regexp.MustCompile(`\nexport \* from "([^"]+)";`)
	importedName    = regexp.MustCompile(`(?:^|,)\s*([^\s,"]+)`)
)

func (m *module) noteImportedNames() {
	code := m.Code[:strings.LastIndex(m.Code, "//# sourceMappingURL=")+1]
	for _, statement := range importStatement.FindAllStringSubmatch(code, -1) {
		from := m.Imports[statement[4]]
		if from == nil {
			continue
		}
		if statement[1] != "" {
			from.Names = append(from.Names, "default")
		}
		for _, name := range importedName.FindAllStringSubmatch(statement[2], -1) {
			from.Names = append(from.Names, name[1])
		}
		if statement[3] != "" && from.File == "" {
			for _, member := range regexp.MustCompile(regexp.QuoteMeta(statement[3])+`\.([\w$]+)`).FindAllStringSubmatch(code, -1) {
				from.Members = append(from.Members, member[1])
			}
		}
	}
	for _, statement := range starExport.FindAllStringSubmatch(code, -1) {
		if m.Imports[statement[1]] != nil {
			m.stars = append(m.stars, statement[1])
		}
	}
}
