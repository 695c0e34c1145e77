package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/sdk/plugin"
)

// maxValues is how many values of one call a rule looks at. Each may cost system calls.
const maxValues = 100_000

// A rule describes calls to refuse. The manifest explains its fields.
type rule struct {
	Tool          string         `json:"tool"`
	Model         string         `json:"model"`
	Caller        string         `json:"caller"`
	ExceptCallers []string       `json:"except_callers"`
	Args          []string       `json:"args"`
	Path          string         `json:"path"`
	Matches       *regexp.Regexp `json:"matches"`
	Reason        string         `json:"reason"`
}

// check finds the mistakes that would make a rule refuse nothing, or too much.
func (r rule) check() error {
	if (r.Tool == "") == (r.Model == "") {
		return errors.New(`it needs either "tool" or "model"`)
	}
	for _, glob := range append([]string{r.Tool, r.Model, r.Path, r.Caller}, r.ExceptCallers...) {
		if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "**") {
			return fmt.Errorf("%q is not a glob: use *, ? and [a-z]; a folder covers all that is in it", glob)
		}
		if alternatives := regexp.MustCompile(`(^|[^[])\{.*,.*\}`); alternatives.MatchString(glob) {
			return fmt.Errorf("%q is not a glob: write one rule for each of {a,b}, or [{] for a brace in a name", glob)
		}
	}
	if regexp.MustCompile(`^(\$[{A-Z]|~[^/$]+/|\s)|\s$`).MatchString(r.Path) {
		return fmt.Errorf("%q would be taken letter for letter: write the path out, or begin it with ~/", r.Path)
	}
	if r.Args != nil && r.Path == "" && r.Matches == nil {
		return errors.New(`"args" needs "path" or "matches" beside it`)
	}
	return nil
}

func (r rule) matchesTool(tool string) bool {
	plugin, name, _ := strings.Cut(tool, "/")
	if pluginGlob, nameGlob, full := strings.Cut(r.Tool, "/"); full {
		return matches(pluginGlob, plugin) && matches(nameGlob, name)
	}
	return r.Tool != "" && (matches(r.Tool, name) || matches(r.Tool, path.Base(tool)) || r.matchesAlias(plugin, name))
}

// matchesAlias matches the rule against the name that MCP clients show. An alias
// that the host had to alter ends in a hash.
func (r rule) matchesAlias(plugin, name string) bool {
	if !strings.Contains(r.Tool, "__") {
		return false
	}
	hash := sha256.Sum256([]byte(plugin + "/" + name))
	return matches(r.Tool, plugin+"__"+name) || strings.HasSuffix(r.Tool, fmt.Sprintf("_%x", hash[:4]))
}

func (r rule) matchesCaller(caller string) bool {
	fits := func(glob string) bool { return matches(glob, caller) }
	return (r.Caller == "" || fits(r.Caller)) && !slices.ContainsFunc(r.ExceptCallers, fits)
}

func (r rule) matchesModel(model string) bool { return r.Model != "" && matches(r.Model, model) }

// matches lets * span slashes, which the names of models and of MCP servers' tools may have.
func matches(glob, name string) bool {
	flat := strings.NewReplacer("/", "\x00")
	matched, _ := path.Match(flat.Replace(glob), flat.Replace(name))
	return matched
}

// isMetBy looks through JSON arguments. It fails if there is too much to look at.
func (r rule) isMetBy(ctx context.Context, args []byte) (bool, error) {
	if r.Path == "" && r.Matches == nil {
		return true, nil
	}
	candidates, err := r.candidates(args)
	if err != nil {
		return false, err
	}
	patterns := resolvedPaths(r.Path)
	fits := func(text string) bool {
		return (r.Matches == nil || r.Matches.MatchString(text)) && (r.Path == "" || leadsInto(text, patterns))
	}
	for _, value := range candidates {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if slices.ContainsFunc(textForms(value), fits) {
			return true, nil
		}
	}
	return false, nil
}

// candidates lists the values that the rule looks at.
func (r rule) candidates(args []byte) (found [][]byte, err error) {
	// If the call has none of the rule's args, a path rule checks every string:
	// the name in the rule may be a typo.
	anyText := r.Path != "" && r.lacksArgs(args)
	for value := range scalars(args, r.Args) {
		// A member's name counts only if it is itself a path, as in {"files": {"/etc/motd": "hello"}}.
		if value.isName && !strings.Contains(unquote(value.text), "/") || !value.chosen && !(anyText && value.text[0] == '"') {
			continue
		}
		if found = append(found, value.text); len(found) > maxValues {
			return nil, plugin.Deny("there are more than %d values to check; send less at a time", maxValues)
		}
	}
	return found, nil
}

// lacksArgs reports whether the rule names arguments, and a call has none of them.
func (r rule) lacksArgs(args []byte) bool {
	for value := range scalars(args, r.Args) {
		if value.chosen || value.isName && isAmong(value.text, r.Args) {
			return false
		}
	}
	return r.Args != nil
}

// textForms lists what a tool may take a value for: 22.0 and 2.2e1 are 22.
func textForms(value []byte) []string {
	if value[0] == '"' {
		return []string{unquote(value)}
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil {
		return []string{string(value), strconv.FormatFloat(number, 'f', -1, 64)}
	}
	return []string{string(value)}
}

// warnOfUnmatchedRules logs, once for a config, the rules that name no tool. They are
// not refused: a rule may be about a skill, a prompt or a plugin that comes later.
func (config *config) warnOfUnmatchedRules(ctx context.Context, c plugin.Call) {
	if len(config.Deny) == 0 || config.toolsChecked.Load() {
		return
	}
	plugins, err := c.Plugins(ctx)
	starting := slices.ContainsFunc(plugins, func(p plugin.Info) bool { return p.State == "starting" })
	if err != nil || starting || config.toolsChecked.Swap(true) {
		return
	}
	var tools []string
	for _, p := range plugins {
		for _, name := range append(p.Tools, "resource") {
			tools = append(tools, p.Name+"/"+name)
		}
	}
	for i, r := range config.Deny {
		if r.Tool != "" && !slices.ContainsFunc(tools, r.matchesTool) {
			c.Log().Warn(fmt.Sprintf("deny[%d]: %q matches no tool here. Unless it is a skill or a prompt, it refuses nothing; write plugin/tool, or plugin/* for all", i, r.Tool))
		}
	}
}

// warnOfMissingArgs warns if the first call that a rule applies to has none of its args.
func (config *config) warnOfMissingArgs(c plugin.Call, index int, tool string, args []byte) {
	r := config.Deny[index]
	if r.Args == nil || r.Path != "" { // a path is looked for in the other arguments
		return
	}
	if _, seen := config.argsChecked.LoadOrStore(index, true); !seen && r.lacksArgs(args) {
		c.Log().Warn(fmt.Sprintf("deny[%d]: a call of %s has no argument %s, so the rule did not look at it; check the name", index, tool, strings.Join(r.Args, " or ")))
	}
}
