package transpile

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
)

const maxSource = 32 << 20

var mainModuleTest = regexp.MustCompile(`(__plughostRequire\.main [!=]== )module\b`)

// A module is one script. JavaScript runs as it is, and so has no Code.
type module struct {
	Code     string       `json:"code,omitempty"`
	Error    *syntaxError `json:"error,omitempty"`
	Unread   string       `json:"unread,omitempty"` // why the file could not be read
	CommonJS bool         `json:"commonjs,omitempty"`
	Exports  []string     `json:"exports,omitempty"`
	// NodeDefaults is set if a default import of CommonJS is all of module.exports, as in Node.
	// Otherwise it is exports.default where there is one, as with tsc's CommonJS and in bundlers.
	NodeDefaults bool                 `json:"nodeDefaults,omitempty"`
	Imports      map[string]*imported `json:"imports,omitempty"` // by specifier

	name, source string
	stars        []string // the specifiers of its `export *`
	uses         []use
}

// syntaxError is why a file cannot be parsed.
type syntaxError struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// metafile is esbuild's account of one script.
type metafile struct {
	Inputs  map[string]struct{ Format string }
	Outputs map[string]struct {
		Imports []struct{ Path, Kind string }
		Exports []string
	}
}

func (p *project) parse(file string) *module {
	p.begin(p.name(file))
	m := &module{name: p.name(file), Imports: map[string]*imported{}, NodeDefaults: p.isESMToNode(file)}
	var err error
	if m.source, err = read(file); err != nil {
		m.Unread = err.Error()
		return m
	}
	result, resolve := p.build(file, m.source)
	if m.Error = p.errorOf(file, result.Errors); m.Error != nil {
		return m
	}
	p.noteWarnings(result.Warnings)
	var meta metafile
	_ = json.Unmarshal([]byte(result.Metafile), &meta) // esbuild has just made it
	for _, input := range meta.Inputs {
		m.CommonJS = input.Format == "cjs" || input.Format == "" && !IsTypeScript(file)
	}
	for _, out := range meta.Outputs {
		m.Exports = out.Exports
		for _, i := range out.Imports {
			p.addImport(m, i.Path, i.Kind, p.find(resolve, file, i.Path))
		}
	}
	if !IsTypeScript(file) {
		return m
	}
	m.Code = string(result.OutputFiles[0].Contents)
	assignsExports := slices.ContainsFunc(result.Warnings, func(w api.Message) bool { return w.ID == "commonjs-variable-in-esm" })
	if m.CommonJS || assignsExports || filepath.Ext(file) == ".cts" {
		m.Error = p.toCommonJS(file, m)
	} else {
		// A plugin is never the main module. The length stays, for the source map.
		m.Code = mainModuleTest.ReplaceAllString(m.Code, "${1}null  ")
		m.noteImportedNames()
	}
	return m
}

// build also returns a resolver with the file's settings.
func (p *project) build(file, source string) (result api.BuildResult, resolve resolver) {
	options := p.options(file, source)
	options.Plugins = []api.Plugin{{Name: "resolver", Setup: func(build api.PluginBuild) { resolve = build.Resolve }}}
	if IsTypeScript(file) {
		asESModule(&options)
	} else {
		// Only a conversion lists what is required. Not all good JavaScript can be converted.
		options.Format = api.FormatCommonJS
		if result = api.Build(options); len(result.Errors) == 0 {
			return result, resolve
		}
		options.Format = api.FormatDefault
	}
	result = api.Build(options)
	return result, resolve
}

func read(path string) (string, error) {
	file, err := disk.OpenRegular(path)
	if err != nil {
		return "", jsondoc.WithoutPath(err)
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(file, maxSource+1))
	if len(source) > maxSource {
		return "", fmt.Errorf("the file is over the limit of %d MiB: split it, or move its data to a JSON file", maxSource>>20)
	}
	return string(source), jsondoc.WithoutPath(err)
}

// options parses a file by itself. Given as standard input, it takes no settings from above the plugin's folder.
func (p *project) options(file, source string) api.BuildOptions {
	options := api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: source, Sourcefile: filepath.Base(file), ResolveDir: filepath.Dir(file)},
		AbsWorkingDir: p.dir,
		Outfile:       file + ".js", // nothing is written, but the source map's paths start there
		Platform:      api.PlatformNode,
		Packages:      api.PackagesExternal,
		Metafile:      true,
	}
	if IsTypeScript(p.entry) {
		options.Tsconfig = p.nearest(file, "tsconfig.json")
	}
	if text, _ := jsondoc.ReadFile(options.Tsconfig); jsondoc.HasNoValue(text) { // tsc takes an empty one too
		options.Tsconfig, options.TsconfigRaw = "", "{}"
	}
	if IsTypeScript(file) {
		options.Stdin.Loader = api.LoaderTS
		if filepath.Ext(file) == ".tsx" {
			options.Stdin.Loader = api.LoaderTSX
		}
		options.Engines = []api.Engine{{Name: api.EngineNode, Version: "20"}}
		// Node 22 has dropped assertions, and the hooks load JSON without either.
		options.Supported = map[string]bool{"import-assertions": false, "import-attributes": false}
		options.Sourcemap, options.KeepNames, options.Charset = api.SourceMapInline, true, api.CharsetUTF8
	}
	return options
}

// asESModule also supplies what code that was written for CommonJS output takes for granted.
func asESModule(options *api.BuildOptions) {
	options.Format = api.FormatESModule
	options.Define = map[string]string{"require": "__plughostRequire", "__dirname": "import.meta.dirname", "__filename": "import.meta.filename"}
	options.Banner = map[string]string{"js": `import { createRequire as __plughostCreate } from "node:module"; ` +
		`var __plughostRequire = __plughostCreate(import.meta.url);`}
}

// toCommonJS leaves m as it is if that cannot be done, as with a top-level await.
func (p *project) toCommonJS(file string, m *module) *syntaxError {
	options := p.options(file, m.source)
	options.Format = api.FormatCommonJS
	options.Define = map[string]string{"import.meta": "__plughostMeta"}
	options.Banner = map[string]string{"js": `"use strict"; var __plughostMeta = ` +
		`{ url: require("node:url").pathToFileURL(module.filename).href, filename: module.filename, dirname: module.path };`}
	result := api.Build(options)
	err := p.errorOf(file, result.Errors)
	if err == nil {
		m.Code, m.CommonJS = string(result.OutputFiles[0].Contents), true
	}
	return err
}

func (p *project) errorOf(file string, messages []api.Message) *syntaxError {
	if len(messages) == 0 {
		return nil
	}
	first := messages[0]
	if first.Location == nil {
		return &syntaxError{p.name(file), 1, first.Text}
	}
	if filepath.Base(first.Location.File) != filepath.Base(file) { // it is in a tsconfig.json
		file = fullPath(p.dir, first.Location.File)
	}
	return &syntaxError{p.name(file), first.Location.Line, first.Text}
}

// noteWarnings keeps the one warning that may change what the code does.
func (p *project) noteWarnings(messages []api.Message) {
	for _, message := range messages {
		if base, ok := strings.CutPrefix(message.Text, "Cannot find base config file "); ok && message.Location != nil {
			warning := fmt.Sprintf("%s:%d: the settings of %s do not apply, since it is not in the plugin's folder or its packages",
				message.Location.File, message.Location.Line, base)
			if !slices.Contains(p.Warnings, warning) {
				p.Warnings = append(p.Warnings, warning)
			}
		}
	}
}

// nearest returns the file of that name beside or above file, inside the plugin's folder, or "".
func (p *project) nearest(file, name string) string {
	if !realpath.Within(file, p.dir) {
		file = filepath.Join(p.dir, name)
	}
	for dir := filepath.Dir(file); len(dir) >= len(p.dir); dir = filepath.Dir(dir) {
		if path := filepath.Join(dir, name); realpath.Exists(path) {
			return path
		}
	}
	return ""
}

// isESMToNode reports whether Node's own rules make a file an ES module, whatever it holds.
func (p *project) isESMToNode(file string) bool {
	source, _ := jsondoc.ReadFile(p.nearest(file, "package.json"))
	description, _ := jsondoc.Parse(source) // Node reports a broken one
	kind := description.Find("type")
	return filepath.Ext(file) == ".mts" || kind != nil && kind.Value == "module"
}
