package main

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

const noPlugins = `No plugins. Put a plugin's folder in a plugin directory, or make one with "plughost new NAME".`

type pluginList struct {
	Plugins []host.Status
	Alerts  []alert
}

type alert struct{ Kind, Message string }

func (a *app) listCommand() *cobra.Command {
	var category string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the plugins in load order, and what is wrong with any",
		Example: `  plughost list
  plughost list --category security --json`,
		Aliases:    []string{"ls"},
		SuggestFor: []string{"status", "plugins", "ps"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return request(a, cmd, client.Request{Path: "/v1/plugins", Query: url.Values{"category": {category}}}, func(list pluginList) {
				if len(list.Plugins) == 0 && category != "" {
					a.out.Linef("No plugin has the category %q.", category)
				} else {
					a.printPlugins(list)
				}
				a.printAlerts(list.Alerts)
			})
		},
	}
	cmd.Flags().StringVar(&category, "category", "", "list only the plugins of this `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("category", a.completeCategories()) // fails only for a flag that does not exist
	return cmd
}

func (a *app) printPlugins(list pluginList) {
	if len(list.Plugins) == 0 {
		a.out.Linef(noPlugins)
		return
	}
	rows := []terminal.Row{terminal.Heading("NAME", "VERSION", "STATE", "PID", "CALLS", "NOTE")}
	for _, p := range list.Plugins {
		rows = append(rows, terminal.Row{
			{Text: p.Name}, {Text: cmp.Or(p.Version, "-")}, stateCell(string(p.State)), {Text: formatPID(p)},
			{Text: strconv.FormatInt(p.Counts.Calls, 10)}, noteCell(p),
		})
	}
	a.out.Table(rows...)
}

// printAlerts comes after the table, where a long list cannot push it off the screen.
func (a *app) printAlerts(alerts []alert) {
	if len(alerts) == 0 {
		return
	}
	titles := map[string]terminal.Cell{
		"calls_refused":    {Text: "Calls are refused:", Colour: terminal.Red},
		"settings_refused": {Text: "The settings are refused:", Colour: terminal.Red},
		"restart_needed":   {Text: "The settings need a restart:", Colour: terminal.Yellow},
		"not_ready":        {Text: "Not ready:", Colour: terminal.Yellow},
	}
	var rows []terminal.Row
	for _, alert := range alerts {
		rows = append(rows, terminal.Row{titles[alert.Kind], {Text: alert.Message}})
	}
	a.out.Linef("")
	a.out.Table(rows...)
}

func (a *app) graphCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "graph",
		Short: "Show the plugins in load order, each with what it depends on",
		Example: `  plughost graph
  plughost graph --json`,
		SuggestFor: []string{"deps", "tree"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return request(a, cmd, client.Request{Path: "/v1/plugins"}, a.printGraph)
		},
	}
}

// printGraph shows direct dependencies only: their own are printed further up.
func (a *app) printGraph(list pluginList) {
	if len(list.Plugins) == 0 {
		a.out.Linef(noPlugins)
		return
	}
	byName := map[string]host.Status{}
	for _, p := range list.Plugins {
		byName[p.Name] = p
	}
	rows := []terminal.Row{terminal.Heading("PLUGIN", "VERSION", "STATE")}
	row := func(label string, p host.Status) {
		rows = append(rows, terminal.Row{{Text: label}, {Text: cmp.Or(p.Version, "-")}, stateCell(cmp.Or(string(p.State), "missing"))})
	}
	for _, p := range list.Plugins {
		row(p.Name, p)
		needs := dependenciesOf(p)
		for i, n := range needs {
			branch := "├─ "
			if i == len(needs)-1 {
				branch = "└─ "
			}
			row(branch+n.String(), byName[n.name])
		}
	}
	a.out.Table(rows...)
}

type dependency struct{ name, versions, note string }

func (d dependency) String() string { return d.name + " " + cmp.Or(d.versions, "*") + d.note }

func dependenciesOf(p host.Status) (needs []dependency) {
	add := func(ranges map[string]string, note string) {
		for _, name := range slices.Sorted(maps.Keys(ranges)) {
			needs = append(needs, dependency{name, ranges[name], note})
		}
	}
	add(p.Dependencies, "")
	add(p.OptionalDependencies, " (optional)")
	return needs
}
