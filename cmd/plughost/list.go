package main

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

const noPlugins = `No plugins. Put a plugin's folder in a plugin directory, or make one with "plughost new NAME".`

type pluginList struct {
	Plugins []host.Status
	Alerts  []alert
	Host    string // that has answered, in a fleet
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
				if list.Host != "" {
					a.errOut.Linef(`This is the list of %s. "plughost hosts" shows all hosts.`, list.Host)
				}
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
		"calls_refused":     {Text: "Calls are refused:", Colour: terminal.Red},
		"settings_refused":  {Text: "The settings are refused:", Colour: terminal.Red},
		"bad_certificate":   {Text: "The certificate needs attention:", Colour: terminal.Red},
		"restart_needed":    {Text: "The settings need a restart:", Colour: terminal.Yellow},
		"unmatched_pattern": {Text: "A caller's list:", Colour: terminal.Yellow},
		"not_ready":         {Text: "Not ready:", Colour: terminal.Yellow},
		"cut_off":           {Text: "Cut off from the database:", Colour: terminal.Red},
		"hosts_lagging":     {Text: "Hosts lag:", Colour: terminal.Yellow},
		"candidate_held":    {Text: "A candidate is held:", Colour: terminal.Yellow},
		"history_failing":   {Text: "The history is failing:", Colour: terminal.Red},
	}
	var rows []terminal.Row
	for _, alert := range alerts {
		rows = append(rows, terminal.Row{cmp.Or(titles[alert.Kind], terminal.Cell{Text: alert.Kind + ":", Colour: terminal.Red}), {Text: alert.Message}})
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

func formatPID(p host.Status) string {
	if p.PID == 0 {
		return "-"
	}
	return strconv.Itoa(p.PID)
}

func stateCell(state string) terminal.Cell {
	colours := map[string]terminal.Colour{
		"active": terminal.Green, "failed": terminal.Red, "blocked": terminal.Red,
		"idle": terminal.Faint, "stopped": terminal.Faint, "disabled": terminal.Faint,
	}
	return terminal.Cell{Text: state, Colour: cmp.Or(colours[state], terminal.Yellow)}
}

func noteCell(p host.Status) terminal.Cell {
	var notes []string
	cell := terminal.Cell{Colour: terminal.Yellow}
	if p.Deployed {
		notes = append(notes, "deployed")
	}
	if p.Pin.Dropped {
		notes = append(notes, "pinned, as its candidate was dropped")
	} else if p.Pinned {
		notes = append(notes, "pinned by a rollback")
	}
	if p.Guard && p.State == "disabled" {
		notes = append(notes, "this guard checks no call")
	}
	if !p.RetryAt.IsZero() {
		notes = append(notes, "next try "+formatDue(p.RetryAt))
	}
	if p.Incoming != "" && p.PID != 0 && p.Error == "" {
		notes = append(notes, "being upgraded to "+p.Incoming)
	}
	if p.Candidate != nil {
		notes = append(notes, "candidate "+p.CandidateName()+" ("+stageOf(p.Candidate)+")")
	}
	if p.Progress != "" {
		notes = append(notes, p.Progress)
	}
	if len(p.Shadowed) > 0 && p.Deployed {
		notes = append(notes, "a save has no effect in "+strings.Join(p.Shadowed, ", "))
	} else if len(p.Shadowed) > 0 {
		notes = append(notes, "shadowed: "+strings.Join(p.Shadowed, ", "))
	}
	notes = append(notes, p.Warnings...)
	if p.Deployed && len(notes) == 1 {
		cell.Colour = terminal.Faint
	}
	if p.Error != "" {
		notes, cell.Colour = append(notes, abridge(p.Error, "... more in: plughost show "+p.Name)), terminal.Red
	} else if p.State != "active" && p.Progress == "" && p.Reason != "" {
		if notes == nil {
			cell.Colour = terminal.Faint
		}
		notes = append(notes, p.Reason)
	}
	cell.Text = strings.Join(notes, "; ")
	return cell
}

func formatDue(t time.Time) string {
	if left := time.Until(t).Round(time.Second); left > 0 {
		return "in " + left.String()
	}
	return "now"
}

// abridge keeps both ends of a long error: a compiler puts the cause first, a traceback last.
func abridge(text, gap string) string {
	const keep = 3
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) <= 2*keep+1 {
		return text
	}
	return strings.Join(lines[:keep], "\n") + "\n" + gap + "\n" + strings.Join(lines[len(lines)-keep:], "\n")
}
