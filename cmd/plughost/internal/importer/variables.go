package importer

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/reference"
)

var (
	anyVariable = regexp.MustCompile(`\$\{\{[^{}]+\}\}|\$\{[^{}]+\}|\$[A-Za-z]\w+`)
	braced      = regexp.MustCompile(`^\$\{(?:env:)?([A-Za-z_]\w*|/)(:-(.*))?\}$`)
	// clientsOwn is a variable whose value only the client knows.
	clientsOwn = regexp.MustCompile(`^\$\{(env|command|config|workspaceFolder):`)
	capitals   = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	// shellFlag is the option after which a shell takes its script.
	shellFlag = regexp.MustCompile(`^-[a-z]{0,3}c$`)
)

// A place is where a text stands in a server's entry.
type place struct {
	name   string            // for a note, and for a key of the config
	ownEnv map[string]string // variables that the server may replace there itself
	script bool              // a shell will read the text
}

// translate replaces a client's variables by their values, or by ${env:NAME}.
func (d *draft) translate(text string, at place) string {
	if d.typed {
		return text
	} else if d.literal {
		if anyVariable.MatchString(text) && !at.script {
			d.note(`%s has a "$", which stays text, as in Codex`, at.name)
		}
		return reference.Escape(text)
	}
	return anyVariable.ReplaceAllStringFunc(text, func(written string) string {
		if written[1] == '{' {
			return d.bracedVariable(written, text, at)
		}
		return d.bareVariable(written, text, at)
	})
}

func (d *draft) bracedVariable(written, text string, at place) string {
	parts := braced.FindStringSubmatch(written)
	if parts == nil {
		if own := clientsOwn.FindString(written); own != "" {
			d.fail("only the client can fill in its %s...}; write the value itself", own)
		} else if !at.script {
			d.disable(`%s has a "${...}" of an unknown kind; write the value, or ${env:NAME}, in its place`, at.name)
		}
		return written
	}
	name, hasDefault := parts[1], parts[2] != ""
	if value, ok := d.predefined(name); ok {
		return value
	}
	switch {
	case at.leaves(name, text) && !strings.HasPrefix(written, "${env:"):
		return written
	case hasDefault && os.Getenv(name) == "":
		d.note("%s is not set, so its default was written in", name)
		return d.translate(parts[3], at)
	}
	return d.hostVariable(name)
}

// bareVariable translates $NAME, which may as well be part of a password. So no
// note quotes it unless it is surely a variable.
func (d *draft) bareVariable(written, text string, at place) string {
	name := written[1:]
	value, isPredefined := d.predefined(name)
	_, isSet := os.LookupEnv(name)
	isCapitals := capitals.MatchString(name)
	switch {
	case at.leaves(name, text), at.script && (name == "PWD" || name == "HOME" || name == "PATH"):
	case at.script && isPredefined:
		d.manifest.Env[name] = reference.Escape(value)
	case at.script && isSet: // for the shell to replace, so that the value is never read as code
		d.manifest.Env[name] = d.hostVariable(name)
	case at.script && isCapitals:
		d.note(`%s is a script that reads a variable which is not set; if it needs one, add it to "env"`, at.name)
	case isPredefined:
		return value
	case isSet, isCapitals && (text == written || strings.Contains(name, "_")):
		return d.hostVariable(name)
	case isCapitals:
		d.disable(`%s has a "$NAME" that is not set; if it is a variable, write ${env:NAME} in its place`, at.name)
	}
	return written
}

// leaves reports whether the server gives a variable in text its value: from a
// line of its script, or from an "env" that does not merely pass the host's on.
func (at place) leaves(name, text string) bool {
	if value, own := at.ownEnv[name]; own {
		return !slices.Contains([]string{"$" + name, "${" + name + "}", "${env:" + name + "}"}, value)
	}
	return at.script && (strings.Contains(text, name+"=") || strings.Contains(text, "for "+name+" "))
}

// predefined returns the value that a client itself gives to a name.
func (d *draft) predefined(name string) (value string, ok bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "workspacePath", "cwd", "PWD", "CLAUDE_PROJECT_DIR",
		"CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath", "__dirname":
		return d.dir, true
	case "workspaceFolderBasename":
		return filepath.Base(d.dir), true
	case "userHome", "HOME":
		return d.home(), true
	case "pathSeparator", "/":
		return "/", true
	}
	return "", false
}

func (d *draft) hostVariable(name string) string {
	if _, ok := os.LookupEnv(name); !ok || d.portable {
		d.incomplete = true
		d.note("set %s where plughost starts", name)
	}
	return "${env:" + name + "}"
}
