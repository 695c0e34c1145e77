package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/sdk/plugin"
)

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
