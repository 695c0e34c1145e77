package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

// asInUse accepts the arguments that a command's Use line names, those in
// brackets being optional.
func asInUse(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q; the usage is: plughost %s", args[len(names)], cmd.Use)
	}
	for i, name := range names {
		if !strings.HasPrefix(name, "[") && (i >= len(args) || args[i] == "") {
			return fmt.Errorf("%s is missing; the usage is: plughost %s", name, cmd.Use)
		}
	}
	return nil
}

// pluginsFlag gives cmd the flag that replaces the plugin directories of the settings.
func (a *app) pluginsFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&a.source.Directories, "plugins", nil, usage)
	_ = cmd.MarkFlagDirname("plugins") // fails only for a flag that does not exist
}

func (a *app) completePlugins() cobra.CompletionFunc {
	return completeFrom(a, "/v1/plugins", func(answer pluginList) (names []string) {
		for _, p := range answer.Plugins {
			names = append(names, p.Name)
		}
		return names
	})
}

func (a *app) completeTools() cobra.CompletionFunc {
	return completeFrom(a, "/v1/tools", func(answer struct{ Tools []struct{ Name string } }) (names []string) {
		for _, tool := range answer.Tools {
			names = append(names, tool.Name)
		}
		return names
	})
}

func (a *app) completeEvents() cobra.CompletionFunc {
	return completeFrom(a, "/v1/events", func(answer struct{ Events map[string]any }) []string {
		return slices.Sorted(maps.Keys(answer.Events))
	})
}

// completeFrom completes a command's first argument with names that the
// running host knows. Without a host it offers nothing, and says nothing.
func completeFrom[Answer any](a *app, path string, names func(Answer) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		var answer Answer
		if c, err := a.connect(); err == nil && len(args) == 0 {
			_, _ = c.Do(ctx, client.Request{Path: path}, &answer)
		}
		return slices.DeleteFunc(names(answer), func(name string) bool {
			return !strings.HasPrefix(name, typed) || terminal.Hang(name, 1) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
