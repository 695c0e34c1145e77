// Package runner reads the command lines of the programs that download a package
// or an image and run it, such as npx, uvx, pipx run and docker run.
package runner

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Registry is where a runner fetches from.
type Registry string

const (
	NPM    Registry = "npm"
	PyPI   Registry = "pypi"
	Images Registry = "images"
)

// Command is what a runner's command line asks for.
type Command struct {
	Runner   string // such as "npx"
	Registry Registry
	// Packages has at least one, in the form that the registry's installer takes. The first has the program.
	Packages []string
	// Program is "" if it is the package's own.
	Program string
	// FirstArg is the index of the first word that goes to the program.
	FirstArg int
	Options
	// Caches are the folders that it is told to keep packages in.
	Caches []string
	// Unknown names an option or a variable whose effect is not known. The rest is then a guess.
	Unknown string
}

// Options change what is fetched.
type Options struct {
	// Index replaces the user's own registry or index.
	Index        string   `json:"index,omitempty"`
	ExtraIndexes []string `json:"extra_indexes,omitempty"`
	FindLinks    []string `json:"find_links,omitempty"`
	NoIndex      bool     `json:"no_index,omitempty"`
	Prerelease   bool     `json:"prerelease,omitempty"`
	Python       string   `json:"python,omitempty"`
}

// Parse reads a program and its arguments. It is false for any that fetches nothing.
func Parse(words []string) (c Command, ok bool) {
	at := 0
	if len(words) > 2 && programName(words[0]) == "cmd" && strings.EqualFold(words[1], "/c") { // as on Windows
		at = 2
	}
	c.Runner = programName(words[at])
	d, known := dialectOf(c.Runner)
	if !known || len(words[at+1:]) < len(d.verb) || !slices.Equal(words[at+1:][:len(d.verb)], d.verb) {
		return c, false
	}
	c.Registry = d.registry
	var from, with []string
	for at += 1 + len(d.verb); at < len(words) && strings.HasPrefix(words[at], "-"); at++ {
		option, value, joined := strings.Cut(words[at], "=")
		meaning := d.meaningOf(option)
		if !joined && meaning.takesValue(option) && at+1 < len(words) {
			at++
			value = words[at]
		}
		switch meaning {
		case fetchesNothing:
			return c, false
		case fromPackage:
			from = append(from, value)
		case withPackages:
			with = append(with, splitRequirements(value)...)
		default:
			c.set(meaning, option, value)
		}
	}
	switch c.FirstArg = min(at+1, len(words)); {
	case at < len(words) && from == nil:
		from = words[at : at+1]
	case at < len(words):
		c.Program = words[at]
	case from == nil:
		return c, false
	case c.Unknown == "":
		c.Unknown = "a command with no program"
	}
	if c.Runner == "npm" { // which reads its own options up to a "--"
		c.skipToArgs(words, words[at-1] == "--")
	}
	for _, spec := range slices.Concat(from, with) {
		c.Packages = append(c.Packages, c.Registry.Normalize(spec))
	}
	return c, true
}

func programName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
}

func (c *Command) skipToArgs(words []string, optionsEnded bool) {
	switch args := words[c.FirstArg:]; {
	case optionsEnded || len(args) == 0:
	case args[0] == "--":
		c.FirstArg++
	case slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }):
		c.Unknown = "an option after the package"
	}
}

// set takes in an option or a variable.
func (c *Command) set(meaning meaning, name, value string) {
	switch {
	case meaning == flag, meaning == harmlessValue:
	case meaning == cache:
		c.Caches = append(c.Caches, value)
	case meaning == index:
		c.Index = value
	case meaning == extraIndex:
		c.ExtraIndexes = append(c.ExtraIndexes, strings.Fields(value)...)
	case meaning == findLinks:
		c.FindLinks = append(c.FindLinks, value)
	case meaning == noIndex:
		c.NoIndex = !slices.Contains([]string{"0", "false", "no", "off"}, value)
	case meaning == python:
		c.Python = value
	case meaning == prerelease && value == "allow":
		c.Prerelease = true
	case c.Unknown != "":
	case strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--"):
		c.Unknown = name[:min(len(name), 2)] // the rest may be its value
	default:
		c.Unknown = name
	}
}

// ReadEnv takes in the variables, as NAME=value, that the runner would read. Its options go before them.
func (c *Command) ReadEnv(env []string) {
	d, _ := dialectOf(c.Runner)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		setting, isOwn := strings.CutPrefix(strings.ToUpper(name), d.variables)
		meaning := d.meaningOf("--" + strings.ReplaceAll(strings.ToLower(setting), "_", "-"))
		switch {
		case !isOwn, d.variables == "", value == "", harmlessVariable.MatchString(setting):
		case meaning == index && c.Index != "", meaning == python && c.Python != "":
		default:
			c.set(meaning, name, value)
		}
	}
}

var harmlessVariable = regexp.MustCompile(`TIMEOUT|RETRIES|DISABLE_PIP|UPDATE_NOTIFIER|^(?:FUND|AUDIT|PROGRESS|TOOL_DIR|THREADPOOL_SIZE)$`)

// Floats reports whether a later start may run other code, because packages are chosen anew.
// A project on the disk, which a runner may be given too, is none of that.
func (c Command) Floats() bool { return c.Registry != Images && !IsLocal(c.Packages[0]) }
