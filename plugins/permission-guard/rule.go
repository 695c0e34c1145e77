package main

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A rule describes calls to refuse. The manifest explains its fields.
type rule struct {
	Tool, Path, Reason string
	Args               []string
	Matches            *regexp.Regexp
}

// check finds the mistakes that would make a rule refuse nothing, or too much.
func (r rule) check() error {
	for _, glob := range []string{r.Tool, r.Path} {
		if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "**") {
			return fmt.Errorf("%q is not a glob: use *, ? and [a-z]; a folder covers all that is in it", glob)
		}
	}
	if r.Args != nil && r.Path == "" && r.Matches == nil {
		return errors.New(`"args" needs "path" or "matches" beside it`)
	}
	return nil
}

func (r rule) covers(tool string, args map[string]any) bool {
	if !strings.Contains(r.Tool, "/") {
		tool = path.Base(tool)
	}
	if named, _ := path.Match(r.Tool, tool); !named {
		return false
	}
	return r.Path == "" && r.Matches == nil || r.finds(args, r.Args == nil)
}

// finds looks through a JSON value. Chosen says that the value is part of an
// argument that the rule names.
func (r rule) finds(value any, chosen bool) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			// A tool written in Go takes "PATH" for "path".
			named := slices.ContainsFunc(r.Args, func(arg string) bool { return strings.EqualFold(arg, name) })
			if r.finds(member, chosen || named) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return r.finds(item, chosen) })
	}
	text := fmt.Sprint(value)
	return chosen && (r.Path == "" || leadsInto(text, r.Path)) && (r.Matches == nil || r.Matches.MatchString(text))
}
