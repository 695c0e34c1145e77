package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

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
