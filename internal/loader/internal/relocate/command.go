package relocate

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/store"
)

// Remote notes a server at a URL. The rest of the URL may be a secret.
func (s *Survey) Remote(address string) {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		s.say("The server runs at %q: only the settings for reaching it are part of the version.", parsed.Host)
	} else {
		s.say("The server runs elsewhere: only the settings for reaching it are part of the version.")
	}
}

// Entry looks at a plugin that the host's own runtimes start.
func (s *Survey) Entry(entry string) {
	if path.Ext(entry) == ".py" && !holds(s.contents, ".venv") {
		s.systemPython()
	}
}

func (s *Survey) systemPython() {
	if holds(s.contents, "requirements.txt") || holds(s.contents, "pyproject.toml") {
		s.say("It runs with the system's Python, whose packages are not part of the version.")
	}
}

var (
	interpreter = regexp.MustCompile(`^(?:python[0-9.]*|pypy3?|node|nodejs|deno|bun|tsx|sh|bash|dash|zsh|env|ruby|perl|php|java|dotnet|go|uv|npm|pnpm|yarn|poetry)$`)
	// An exact version: name@1.2.3, name==1.2.3, image:1.2.3, a digest or a commit.
	pinned = regexp.MustCompile(`(?:.[@:]v?\d+\.\d+\.\d+[\w.+-]*|==\d[\w.+!-]*|[@#](?:sha256:)?[0-9a-f]{40,})$`)
)

// Command looks at a command that runs in dir, with its references not expanded.
func (s *Survey) Command(command []string, dir string, env []string) {
	inData := strings.HasPrefix(dir, "${data_dir}") || strings.HasPrefix(dir, "${PLUGIN_DATA}")
	if !inData && s.outside(".", dir) {
		s.say("It runs in %q, which is not part of the version.", dir)
	}
	program, args := command[0], command[1:]
	name := path.Base(program)
	own := strings.Contains(program, "/") && !s.outside(".", program)
	switch fetched, fetches := fetchedPackage(name, args); {
	case fetches:
		s.fetched(name, fetched)
	case own:
	case strings.HasPrefix(name, "python") && path.Base(path.Dir(program)) == "bin" && !isSystem(program):
		s.say("It runs with %q, whose packages are not part of the version.", program)
	case strings.HasPrefix(name, "python"):
		s.python(args)
	case name == "uv" && !holds(s.contents, "uv.lock") && !holds(s.contents, ".venv"):
		s.say("uv chooses its packages when it starts, since the version has neither a uv.lock nor a .venv.")
	case !interpreter.MatchString(name):
		s.say("The program %q is not part of the version.", program)
	}
	for i, arg := range args {
		isFolder := i > 0 && slices.Contains([]string{"--directory", "--project", "--prefix"}, args[i-1])
		if (isFolder || store.IsScript(arg) && !strings.ContainsAny(arg, "=\n") && !strings.Contains(arg, " /")) && s.outside(".", arg) {
			s.say("It runs code from %q, which is not part of the version.", arg)
		} else if s.namesFolder(s.paths.Text(arg)) {
			s.say("An argument names files in the plugin's folder that are not part of the version, such as ignored ones.")
		}
	}
	s.Env(env)
}

// Env looks at variables, given as NAME=value.
func (s *Survey) Env(env []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		searched := (name == "PYTHONPATH" || name == "NODE_PATH") && slices.ContainsFunc(strings.Split(value, ":"), func(dir string) bool { return s.outside(".", dir) })
		if searched || s.namesFolder(s.paths.Text(value)) {
			s.say("The variable %s names files that are not part of the version.", name)
		}
	}
}

func isSystem(program string) bool {
	return slices.Contains([]string{"/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}, path.Dir(program))
}

func (s *Survey) python(args []string) {
	if i := slices.Index(args, "-m"); i >= 0 && i+1 < len(args) {
		top, _, _ := strings.Cut(args[i+1], ".")
		if !slices.ContainsFunc([]string{top, top + ".py", "src/" + top}, func(path string) bool { return holds(s.contents, path) }) {
			s.say("The Python module %q is not part of the version.", args[i+1])
			return
		}
	}
	s.systemPython()
}

func (s *Survey) fetched(runner, name string) {
	installed := runner == "npx" && (holds(s.contents, "node_modules/"+name) || holds(s.contents, "node_modules/.bin/"+name))
	local := strings.HasPrefix(name, ".") || path.IsAbs(name)
	switch {
	case installed, pinned.MatchString(name), local && !s.outside(".", name):
	case local:
		s.say("It runs code from %q, which is not part of the version.", name)
	case strings.Contains(name, "://"): // it may hold a password
		s.say("%s fetches the package from a URL that names no commit, so a later release may run.", runner)
	default:
		s.say("%s fetches %q, which names no exact version, so a later release may run.", runner, name)
	}
}

// fetchedPackage returns the package or image that a command downloads and runs.
func fetchedPackage(program string, args []string) (name string, fetches bool) {
	var verb []string
	switch program {
	case "npx", "bunx", "pnpx", "uvx":
	case "npm":
		verb = []string{"exec"}
	case "pnpm", "yarn":
		verb = []string{"dlx"}
	case "uv":
		verb = []string{"tool", "run"}
	case "pipx", "docker", "podman":
		verb = []string{"run"}
	default:
		return "", false
	}
	if len(args) < len(verb) || !slices.Equal(args[:len(verb)], verb) {
		return "", false
	}
	container := program == "docker" || program == "podman"
	for args = args[len(verb):]; len(args) > 0; args = args[1:] {
		option, value, joined := strings.Cut(args[0], "=")
		switch {
		case !strings.HasPrefix(option, "-"):
			return args[0], true
		case !container && (option == "--package" || option == "--from" || option == "--spec" || option == "-p" && program == "npx"):
			if !joined && len(args) > 1 {
				value = args[1]
			}
			return value, true
		case !joined && !bareOption.MatchString(option) && len(args) > 1:
			args = args[1:] // its value, which may be a secret
		}
	}
	return "", false
}

// bareOption matches the runners' options that take no value.
var bareOption = regexp.MustCompile(`^(?:-[yqitdn]+|--|--(?:yes|no|quiet|silent|rm|init|interactive|tty|offline|isolated|refresh|bun|read-only|(?:no|prefer)-[a-z-]+))$`)
