package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/configkeys"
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

// completeConfig completes a plugin's name, and after that from its schema and its config.
func (a *app) completeConfig(words func(configkeys.Config, string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return a.completePlugins()(cmd, args, typed)
		}
		found := a.completions(cmd, typed, func(ctx context.Context, c *client.Client) []string {
			config, _, _ := describeConfig(ctx, c, args[0])
			return words(config, typed)
		})
		if slices.ContainsFunc(found, func(word string) bool { return strings.HasSuffix(word, "=") || strings.HasSuffix(word, ".") }) {
			return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFrom completes with the names in the host's answer for a path.
func completeFrom[Answer any](a *app, path string, names func(answer Answer, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completions(cmd, typed, func(ctx context.Context, c *client.Client) []string {
			var answer Answer
			_, _ = c.Do(ctx, client.Request{Path: path}, &answer)
			return names(answer, args)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// completions fetches words from the running host, and keeps those that start with
// typed and are safe to print. Without a host there are none, and no error.
func (a *app) completions(cmd *cobra.Command, typed string, fetch func(context.Context, *client.Client) []string) []string {
	if a.chooseHost(cmd) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	return slices.DeleteFunc(fetch(ctx, a.connect()), func(word string) bool {
		return word == "" || !strings.HasPrefix(word, typed) || terminal.HangingIndent(word, 1) != word
	})
}
