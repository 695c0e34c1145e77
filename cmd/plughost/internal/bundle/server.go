package bundle

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/userconfig"
)

// server sets what the plugin runs.
func (c *conversion) server(node *jsondoc.Node, options userconfig.Options) {
	fields := c.Object(node, `an object with "type", "entry_point" and "mcp_config"`)
	if fields.Node == nil {
		return
	}
	kind := c.OneOf(fields.Required("type", "node"), `"node", "python", "binary" or "uv"`, "node", "python", "binary", "uv")
	entry, config := inBundle(c.Text(fields.Field("entry_point"))), fields.Field("mcp_config")
	field := func(name string) *jsondoc.Node { // an override replaces a field whole
		return cmp.Or(config.Find("platform_overrides", runtime.GOOS, name), config.Find(name))
	}
	words := []string{c.Text(field("command"))}
	for _, arg := range c.List(field("args"), "a list of strings") {
		words = append(words, c.Text(arg))
	}
	if words[0] == "" && !c.has(entry) {
		c.Report(node.FaultAt(jsondoc.Path{"entry_point"}, `want a file of the bundle, unless "mcp_config" has a "command"`))
	}
	words = c.command(kind, entry, words)

	translator := userconfig.Translator{Options: options, Variable: variable}
	translated := func(text string, err error) string {
		if err != nil {
			c.Report(cmp.Or(config, node).Fault("%v", err))
		}
		return text
	}
	server := &c.plugin.MCP
	server.Command, server.Dir, c.plugin.Env = translated(translator.Text(words[0])), filesFolder, map[string]string{}
	for i := 1; i < len(words); i++ {
		server.Args = append(server.Args, translated(translator.Argument(words, i)))
	}
	for _, member := range c.Object(field("env"), `an object such as {"REGION": "eu"}`).Members() {
		c.plugin.Env[member.Key] = translated(translator.Value(c.Text(member)))
	}
	if c.needsPython || words[0] == "python3" {
		c.python(kind)
	}
}

// command returns the program and its arguments as this host is to run them.
func (c *conversion) command(kind, entry string, words []string) []string {
	if words[0] == "" {
		words = slices.Concat(map[string][]string{"node": {"node"}, "python": {"python3"}, "uv": {"python3"}}[kind], []string{"./" + entry}, words[1:])
	}
	switch program := inBundle(words[0]); {
	case c.has(program) && (strings.Contains(words[0], "/") || program == entry):
		c.program, words[0] = program, "./"+path.Join(filesFolder, program)
	case words[0] == "python": // many systems have only the other name
		words[0] = "python3"
	case words[0] == "uv" && c.has("pyproject.toml") && withoutUV(words) != nil:
		words, c.needsPython = withoutUV(words), true
	case words[0] == "uv":
		c.note("uv fetches its packages when it starts, so they are no part of its version")
	case strings.HasPrefix(words[0], "${__dirname}"), strings.Contains(words[0], "/") && !path.IsAbs(words[0]) && words[0][0] != '$':
		c.note("it has no file %s, which is its command on %s", jsondoc.Describe(program), runtime.GOOS)
	}
	return words
}

// withoutUV returns what a `uv run` runs, or nil if it asks for more than the project's packages.
func withoutUV(words []string) []string {
	plain := []string{"uv", "run", "--directory", "--project", "${__dirname}", ".", "--frozen", "--locked", "--quiet", "-q", "--no-dev"}
	at := slices.IndexFunc(words, func(word string) bool { return !slices.Contains(plain, strings.TrimSuffix(word, "/")) })
	if at < 2 || words[at-1] == "--directory" || words[at-1] == "--project" {
		return nil
	}
	switch first := words[at]; {
	case first == "-m", path.Ext(first) == ".py":
		return append([]string{"python3"}, words[at:]...)
	case strings.HasPrefix(first, "-"):
		return nil
	}
	return words[at:] // one of the environment's programs
}

// python has the host build an environment, unless the bundle brings its packages.
func (c *conversion) python(kind string) {
	bringsPackages := slices.ContainsFunc(c.entries, func(e entry) bool {
		return strings.Contains(e.path, ".dist-info") || strings.HasPrefix(e.path, "lib/") || strings.HasPrefix(e.path, "server/lib/")
	})
	switch {
	case kind != "uv" && bringsPackages:
	case kind != "uv" && c.has("requirements.txt"):
		c.lifted = []string{"requirements.txt"}
	case c.has("pyproject.toml"):
		c.lifted = slices.DeleteFunc([]string{"pyproject.toml", "uv.lock", ".python-version"}, func(name string) bool { return !c.has(name) })
		c.linked = c.projectFiles()
		// Its code is to be found inside the bundle, beside the bundle's manifest.
		c.plugin.Env["PYTHONPATH"] = strings.TrimPrefix(c.plugin.Env["PYTHONPATH"]+":"+filesDir+":"+filesDir+"/src", ":")
	}
}

// projectFiles returns what a build of the bundle's Python project may read beside its pyproject.toml.
func (c *conversion) projectFiles() (names []string) {
	for _, e := range c.entries {
		top, _, _ := strings.Cut(e.path, "/")
		// The others would mean something to the host.
		if top[0] != '.' && path.Ext(top) != ".json" && !slices.Contains([]string{filesFolder, "node_modules", "requirements.txt", "_debug.txt"}, top) {
			names = append(names, top)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(c.lifted, name) })
}

// inBundle returns a path as the archive has it.
func inBundle(written string) string {
	written = strings.NewReplacer("${/}", "/", "${pathSeparator}", "/", `\`, "/").Replace(written)
	return path.Clean(strings.TrimPrefix(written, "${__dirname}/"))
}

func (c *conversion) has(name string) bool {
	return slices.ContainsFunc(c.entries, func(e entry) bool { return e.path == name && !e.Mode().IsDir() })
}
