package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

func (a *app) completePlugins() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, "/v1/plugins", func(answer pluginList, _ []string) (names []string) {
		for _, p := range answer.Plugins {
			names = append(names, p.Name)
		}
		return names
	}))
}

func (a *app) completeCategories() cobra.CompletionFunc {
	return completeFrom(a, "/v1/plugins", func(answer pluginList, _ []string) (names []string) {
		for _, p := range answer.Plugins {
			names = append(names, p.Category)
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	})
}

// completeVersions offers what the plugin in the first argument can roll back to.
func (a *app) completeVersions() cobra.CompletionFunc {
	return completeFrom(a, "/v1/plugins", func(answer pluginList, args []string) (versions []string) {
		for _, p := range answer.Plugins {
			for _, past := range p.History {
				if slices.Contains(args, p.Name) {
					versions = append(versions, past.Version)
				}
			}
		}
		return slices.Compact(versions)
	})
}

func (a *app) completeTools() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, "/v1/tools", func(answer struct{ Tools []struct{ Name string } }, _ []string) (names []string) {
		for _, tool := range answer.Tools {
			names = append(names, tool.Name)
		}
		return names
	}))
}

type eventList struct{ Events map[string]any }

func (l eventList) names() []string { return slices.Sorted(maps.Keys(l.Events)) }

func (a *app) completeEvents() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, "/v1/events", func(answer eventList, _ []string) []string {
		return slices.DeleteFunc(answer.names(), func(event string) bool { return host.CheckOutsideEvent(event) != nil })
	}))
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeFrom completes with names that the running host knows. Without a
// host it offers nothing, and says nothing.
func completeFrom[Answer any](a *app, path string, names func(answer Answer, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		var answer Answer
		if c, err := a.connect(); err == nil {
			_, _ = c.Do(ctx, client.Request{Path: path}, &answer)
		}
		return slices.DeleteFunc(names(answer, args), func(name string) bool {
			return name == "" || !strings.HasPrefix(name, typed) || terminal.Hang(name, 1) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
