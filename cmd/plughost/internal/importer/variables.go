package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/manifest"
)

var (
	anyVariable = regexp.MustCompile(`\$\{[^{}]+\}`)
	inputOrFile = regexp.MustCompile(`\$\{(input|file):([^{}]+)\}`)
	variable    = regexp.MustCompile(`^(env:)?([A-Za-z_]\w*)(:-(.*))?$`)
	// A "$" without braces may well be part of a password, so it counts only as a whole value.
	bareVariable = regexp.MustCompile(`^(\w+ )?\$([A-Z_][A-Z0-9_]*)$`)
	envLine      = regexp.MustCompile(`^(?:export\s+)?(\w+)\s*=\s*(?:"([^"\\]*)"|'([^']*)'|([^"'].*?)?)(?:\s+#.*)?$`)
)

// translate replaces a client's ${...} variables by their values, or by ${env:NAME}.
// ownEnv holds variables that the server will expand itself.
func (d *draft) translate(text string, ownEnv map[string]string) string {
	if d.literal {
		return reference.Escape(text)
	}
	return anyVariable.ReplaceAllStringFunc(text, func(written string) string {
		name := written[len("${") : len(written)-len("}")]
		switch name {
		case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT":
			return d.workspace
		case "workspaceFolderBasename":
			return filepath.Base(d.workspace)
		case "userHome":
			return d.home()
		case "pathSeparator", "/":
			return "/"
		}
		if _, ok := ownEnv[name]; ok {
			return written
		}
		if parts := variable.FindStringSubmatch(name); parts != nil {
			if parts[3] != "" && os.Getenv(parts[2]) == "" {
				d.note("%s is not set, so its default was written in", parts[2])
				return parts[4]
			}
			return d.hostVariable(parts[2])
		}
		if kind, _, _ := strings.Cut(name, ":"); kind == "env" || kind == "command" || kind == "config" || kind == "workspaceFolder" {
			d.fail("only the client can fill in its ${%s:...}; write the value itself", kind)
		}
		return written
	})
}

func (d *draft) hostVariable(name string) string {
	if _, ok := os.LookupEnv(name); !ok {
		d.incomplete = true
		d.note("set %s where plughost starts", name)
	}
	return "${env:" + name + "}"
}

func (d *draft) home() string {
	home, err := os.UserHomeDir()
	if err != nil {
		d.fail("%v", err)
	}
	return home
}

// replaceInputs makes a secret setting of each ${input:ID} and ${file:PATH}; convertRest gets the rest.
func (d *draft) replaceInputs(text string, convertRest func(piece string) string) string {
	var result strings.Builder
	for !d.literal {
		at := inputOrFile.FindStringSubmatchIndex(text)
		if at == nil {
			break
		}
		result.WriteString(convertRest(text[:at[0]]))
		if name := text[at[4]:at[5]]; text[at[2]:at[3]] == "input" {
			result.WriteString(d.promptedSetting(name))
		} else {
			result.WriteString(d.addSetting(filepath.Base(name), reference.Escape(strings.TrimSpace(d.readReferenced(name))), true))
		}
		text = text[at[1]:]
	}
	return result.String() + convertRest(text)
}

// promptedSetting adds an empty setting for a value that the client prompts for.
func (d *draft) promptedSetting(id string) string {
	written := d.addSetting(id, "", true)
	d.incomplete = true
	d.disable("the client asks for %q; fill it in in %s", strings.TrimSuffix(strings.TrimPrefix(written, "${config."), "}"), manifest.ConfigFileName)
	return written
}

// readReferenced reads a file whose content the client would read at each start.
func (d *draft) readReferenced(name string) string {
	path := d.resolvePath(d.workspace, d.translate(name, nil))
	text, err := readText(path)
	if err != nil {
		d.fail("%v", err)
	}
	d.note("%s has a copy of what %s holds now", manifest.ConfigFileName, path)
	return string(text)
}

func (d *draft) envFile() map[string]string {
	env, name := map[string]string{}, d.text("envFile")
	if name == "" {
		return env
	}
	for i, line := range strings.Split(d.readReferenced(name), "\n") {
		line = strings.TrimSpace(line)
		if parts := envLine.FindStringSubmatch(line); parts != nil {
			env[parts[1]] = parts[2] + parts[3] + parts[4]
		} else if line != "" && line[0] != '#' {
			d.fail(`line %d of its "envFile" is not NAME=value on one line, without "\"; move that variable to "env"`, i+1)
		}
	}
	return env
}

var (
	fileName = regexp.MustCompile(`(?i)^[^@:]*\.(db3?|sqlite3?|duckdb|jsonl?|ndjson|ya?ml|toml|ini|xml|txt|md|csv|log|[mc]?[jt]s|py|sh|jar)$`)
	// pathName is a flag or a variable that takes a path.
	pathName = regexp.MustCompile(`(?i)(file|path|dir|directory|folder)$`)
	fileURL  = regexp.MustCompile(`^(sqlite3?(\+\w+)?:///|file:)`)
)

// workDir returns the folder in which a server without a "cwd" finds the files
// that it used under the client, or "" if it needs none.
func (d *draft) workDir(args []string) (dir string) {
	if d.inProject {
		dir = d.workspace
	}
	consider := func(where, name, value string) {
		path := fileURL.ReplaceAllString(value, "")
		if !isRelative(path) || strings.HasPrefix(path, "-") || strings.HasPrefix(path, "~") {
			return
		}
		switch {
		case disk.Exists(filepath.Join(d.workspace, path)):
			dir = d.workspace
		case strings.HasPrefix(path, "./"), strings.HasPrefix(path, "../"), fileName.MatchString(path),
			pathName.MatchString(name) && !strings.Contains(path, ":"):
			dir = d.workspace
			d.note(`%s names a path that is not in %s yet; if the client had it elsewhere, change "cwd"`, where, dir)
		}
	}
	flag := ""
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined {
			name, value = flag, arg
		}
		consider(fmt.Sprint("argument ", i+1), name, value)
		if flag = ""; strings.HasPrefix(arg, "-") && !joined {
			flag = arg
		}
	}
	for _, name := range keys(d.ownEnv) {
		consider(name, name, d.ownEnv[name])
	}
	if dir != "" {
		d.note("it runs in %s, where its relative paths start", dir)
	}
	return dir
}

func isRelative(path string) bool {
	return path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "$")
}

func (d *draft) resolvePath(start, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return d.home() + path[1:]
	}
	if isRelative(path) {
		return filepath.Join(start, path)
	}
	return path
}
