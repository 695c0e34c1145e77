package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A rule describes calls to refuse. The manifest explains its fields.
type rule struct {
	Tool    string         `json:"tool"`
	Model   string         `json:"model"`
	Args    []string       `json:"args"`
	Path    string         `json:"path"`
	Matches *regexp.Regexp `json:"matches"`
	Reason  string         `json:"reason"`
}

// check finds the mistakes that would make a rule refuse nothing, or too much.
func (r rule) check() error {
	if (r.Tool == "") == (r.Model == "") {
		return errors.New(`it needs either "tool" or "model"`)
	}
	for _, glob := range []string{r.Tool, r.Model, r.Path} {
		if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "**") {
			return fmt.Errorf("%q is not a glob: use *, ? and [a-z]; a folder covers all that is in it", glob)
		}
	}
	if r.Args != nil && r.Path == "" && r.Matches == nil {
		return errors.New(`"args" needs "path" or "matches" beside it`)
	}
	return nil
}

// coversCall always looks into the URI of a resource, which is its only argument.
func (r rule) coversCall(tool string, args object, isResource bool) bool {
	plugin, name, _ := strings.Cut(tool, "/")
	named := matches(r.Tool, name) || matches(r.Tool, path.Base(tool))
	if pluginGlob, nameGlob, full := strings.Cut(r.Tool, "/"); full {
		named = matches(pluginGlob, plugin) && matches(nameGlob, name)
	}
	return r.Tool != "" && named && r.isMetBy(args, isResource)
}

func (r rule) coversModel(model string, messages any) bool {
	return r.Model != "" && matches(r.Model, model) && r.isMetBy(messages, false)
}

// matches lets * span slashes, which the names of models and of MCP servers' tools may have.
func matches(glob, name string) bool {
	flat := strings.NewReplacer("/", "\x00")
	matched, _ := path.Match(flat.Replace(glob), flat.Replace(name))
	return matched
}

func (r rule) isMetBy(value any, whole bool) bool {
	return r.Path == "" && r.Matches == nil || r.finds(value, whole || r.Args == nil)
}

// finds looks through a JSON value. Chosen says that the value is part of an
// argument that the rule names.
func (r rule) finds(value any, chosen bool) bool {
	switch value := value.(type) {
	case object:
		for name, member := range value {
			// A tool written in Go takes "PATH" for "path".
			named := slices.ContainsFunc(r.Args, func(arg string) bool { return strings.EqualFold(arg, name) })
			// A name with a slash is data, as in {"files": {"/etc/motd": "hello"}}.
			if r.finds(member, chosen || named) || chosen && strings.Contains(name, "/") && r.fits(name) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return r.finds(item, chosen) })
	case json.Number: // 22.0 and 2.2e1 are 22 to a tool
		number, _ := value.Float64()
		return chosen && (r.fits(value.String()) || r.fits(strconv.FormatFloat(number, 'f', -1, 64)))
	}
	return chosen && r.fits(fmt.Sprint(value))
}

func (r rule) fits(text string) bool {
	return (r.Path == "" || leadsInto(text, r.Path)) && (r.Matches == nil || r.Matches.MatchString(text))
}
