package relocate

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/runner"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/manifest"
)

func (f *finder) program(m *manifest.Manifest, env []string) {
	switch {
	case m.MCP != nil && m.MCP.URL != "":
		f.remote(m.MCP.URL)
		return
	case m.MCP != nil:
		f.command(append([]string{m.MCP.Command}, m.MCP.Args...), m.MCP.Dir)
	case len(m.Command) > 0:
		f.command(m.Command, "")
	case path.Ext(m.Entry) == ".py" && !hasPath(f.contents, ".venv"):
		f.systemPython()
	}
	f.env(env)
}

// remote notes a server at a URL. The rest of the URL may be a secret.
func (f *finder) remote(address string) {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		f.add("The server runs at %q: only the settings for reaching it are part of the version.", parsed.Host)
	} else {
		f.add("The server runs elsewhere: only the settings for reaching it are part of the version.")
	}
}

func (f *finder) systemPython() {
	if hasPath(f.contents, "requirements.txt") || hasPath(f.contents, "pyproject.toml") {
		f.add("It runs with the system's Python, whose packages are not part of the version.")
	}
}

var (
	interpreter = regexp.MustCompile(`^(?:python[0-9.]*|pypy3?|node|nodejs|deno|bun|tsx|sh|bash|dash|zsh|env|ruby|perl|php|java|dotnet|go|uv|npm|pnpm|yarn|poetry)$`)
	systemDirs  = []string{"/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}
	// An exact version: name@1.2.3, name==1.2.3, image:1.2.3, a digest or a commit.
	exactVersion = regexp.MustCompile(`(?:.[@:]v?\d+\.\d+\.\d+[\w.+-]*|==\d[\w.+!-]*|[@#](?:sha256:)?[0-9a-f]{40,})$`)
)

// command looks at a command that runs in dir, with its references not expanded.
func (f *finder) command(command []string, dir string) {
	inData := strings.HasPrefix(dir, "${data_dir}") || strings.HasPrefix(dir, "${PLUGIN_DATA}")
	if !inData && f.outside(".", dir) {
		f.add("It runs in %q, which is not part of the version.", dir)
	}
	program, args := command[0], command[1:]
	name := path.Base(program)
	own := strings.Contains(program, "/") && !f.outside(".", program) ||
		name == program && (hasPath(f.contents, ".venv/bin/"+name) || hasPath(f.contents, "node_modules/.bin/"+name))
	switch fetched, fetches := runner.Parse(command); {
	case fetches:
		f.fetched(fetched)
	case own:
	case strings.HasPrefix(name, "python") && path.Base(path.Dir(program)) == "bin" && !slices.Contains(systemDirs, path.Dir(program)):
		f.add("It runs with %q, whose packages are not part of the version.", program)
	case strings.HasPrefix(name, "python"):
		f.python(args)
	case name == "uv" && !hasPath(f.contents, "uv.lock") && !hasPath(f.contents, ".venv"):
		f.add("uv chooses its packages when it starts, since the version has neither a uv.lock nor a .venv.")
	case !interpreter.MatchString(name):
		f.add("The program %q is not part of the version.", program)
	}
	for i, arg := range args {
		isFolder := i > 0 && slices.Contains([]string{"--directory", "--project", "--prefix"}, args[i-1])
		if (isFolder || workcopy.IsScript(arg) && !strings.ContainsAny(arg, "=\n") && !strings.Contains(arg, " /")) && f.outside(".", arg) {
			f.add("It runs code from %q, which is not part of the version.", arg)
		} else if f.namesFolder(f.paths.Text(arg)) {
			f.add("An argument names files in the plugin's folder that are not part of the version, such as ignored ones.")
		}
	}
}

// env looks at variables, given as NAME=value.
func (f *finder) env(env []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		searched := (name == "PYTHONPATH" || name == "NODE_PATH") && slices.ContainsFunc(strings.Split(value, ":"), func(dir string) bool { return f.outside(".", dir) })
		if searched || f.namesFolder(f.paths.Text(value)) {
			f.add("The variable %s names files that are not part of the version.", name)
		}
	}
}

func (f *finder) python(args []string) {
	if i := slices.Index(args, "-m"); i >= 0 && i+1 < len(args) {
		top, _, _ := strings.Cut(args[i+1], ".")
		if !slices.ContainsFunc([]string{top, top + ".py", "src/" + top}, func(path string) bool { return hasPath(f.contents, path) }) {
			f.add("The Python module %q is not part of the version.", args[i+1])
			return
		}
	}
	f.systemPython()
}

func (f *finder) fetched(c runner.Command) {
	name := c.Packages[0]
	installed := c.Runner == "npx" && (hasPath(f.contents, "node_modules/"+name) || hasPath(f.contents, "node_modules/.bin/"+name))
	local, exact := runner.IsLocal(name), exactVersion.MatchString(name)
	switch {
	case installed, exact && c.Registry == runner.Images, local && !f.outside(".", name):
	case local:
		f.add("It runs code from %q, which is not part of the version.", name)
	case exact:
		f.add("%s chooses the package's dependencies when it starts, so later releases of those may run.", c.Runner)
	case strings.Contains(name, "://"): // it may hold a password
		f.add("%s fetches the package from a URL that names no commit, so a later release may run.", c.Runner)
	default:
		f.add("%s fetches %q, which names no exact version, so a later release may run.", c.Runner, name)
	}
}
