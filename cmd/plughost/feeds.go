package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Show what a plugin has logged or printed",
		Example: `  plughost logs weather
  plughost logs weather -f --json`,
		ValidArgsFunction: a.completePlugins(),
	}
	follow := followFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r := client.Request{Path: pluginPath(args[0]) + "/logs", Query: url.Values{}}
		if *follow {
			return followFeed(a, cmd, r, logRow)
		}
		return request(a, cmd, r, func(answer struct{ Entries []host.LogEntry }) {
			var rows []terminal.Row
			for _, entry := range answer.Entries {
				rows = append(rows, logRow(entry))
			}
			if a.out.Table(rows...); rows == nil {
				a.errOut.Linef("No entries yet.")
			}
		})
	}
	return cmd
}

func (a *app) journalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "journal [NAME]",
		Short: "Show each change of state, with its reason and who asked for it",
		Example: `  plughost journal
  plughost journal weather -f
  plughost journal --outcome crashed,rolled_back --since 7d
  plughost journal --search oncall`,
		ValidArgsFunction: a.completePlugins(),
	}
	query := url.Values{}
	queryFlag(cmd, query, "search", "only the entries with all these `words`")
	queryFlag(cmd, query, "outcome", "only those with one of these `outcomes`: replaced, reconfigured, rolled_back, refused, crashed, gap, installed, approved, denied")
	follow, extent := followFlag(cmd), historyFlags(cmd, query)
	cmd.MarkFlagsMutuallyExclusive("follow", "last", "all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query.Set("plugin", strings.Join(args, ""))
		r := client.Request{Path: "/v1/journal", Query: query}
		if *follow {
			return inFlags(followFeed(a, cmd, r, journalRow))
		}
		count, err := printHistory(a, cmd, r, "entries", *extent, journalTable)
		if err == nil && count == 0 && !a.json {
			return a.explainEmptyJournal(cmd, query)
		}
		return err
	}
	return cmd
}

func followFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("follow", "f", false, "keep printing entries as they come; with --json, one a line")
}

func followFeed[Entry any](a *app, cmd *cobra.Command, r client.Request, row func(Entry) terminal.Row) error {
	r.Query.Set("follow", "true")
	return client.Follow(cmd.Context(), a.connect(), r, func(entry Entry, raw json.RawMessage) error {
		if a.json {
			a.out.JSONLine(raw)
		} else {
			a.out.Table(row(entry))
		}
		return a.out.Err()
	})
}

// explainEmptyJournal tells a quiet plugin from a mistyped name. The journal takes
// any name, since it also knows plugins that are gone.
func (a *app) explainEmptyJournal(cmd *cobra.Command, query url.Values) error {
	if plugin := query.Get("plugin"); plugin != "" {
		if err := request(a, cmd, client.Request{Path: pluginPath(plugin)}, func(struct{}) {}); err != nil {
			return err
		}
	}
	a.errOut.Linef("No entries%s.", matching(query))
	return nil
}

// journalTable has one row for the same step on several hosts, or a fleet's journal would be mostly repetition.
func journalTable(entries []host.JournalEntry) (rows []terminal.Row) {
	const together = 10 * time.Second
	type group struct {
		first host.JournalEntry
		hosts []string
	}
	if entries[0].Host != "" { // a fleet's pages may overlap in time
		slices.SortStableFunc(entries, func(a, b host.JournalEntry) int { return a.Time.Compare(b.Time) })
	}
	var groups []*group
	latest := map[host.JournalEntry]*group{}
	for _, e := range entries {
		step := e
		step.Time, step.Host = time.Time{}, ""
		g := latest[step]
		if g == nil || e.Time.Sub(g.first.Time) > together || slices.Contains(g.hosts, e.Host) {
			g = &group{first: e}
			latest[step], groups = g, append(groups, g)
		}
		g.hosts = append(g.hosts, e.Host)
	}
	for _, g := range groups {
		if len(g.hosts) > 1 {
			g.first.Host += fmt.Sprintf(" +%d", len(g.hosts)-1)
		}
		rows = append(rows, journalRow(g.first))
	}
	return rows
}

func journalRow(e host.JournalEntry) terminal.Row {
	state := stateCell(string(e.State))
	state.Width = len("unloading")
	colours := map[string]terminal.Colour{"crashed": terminal.Red, "gap": terminal.Red, "rolled_back": terminal.Yellow, "refused": terminal.Yellow}
	reason := terminal.Cell{Text: e.Reason, Colour: colours[e.Outcome]}
	if e.By != "" {
		reason.Text += " (by " + e.By + ")"
	}
	return withHost(terminal.Row{timeCell(e.Time), {Text: e.Plugin, Width: 16}, {Text: e.Version, Width: 6}, state, reason}, terminal.Cell{Text: e.Host})
}

func logRow(e host.LogEntry) terminal.Row {
	colours := map[string]terminal.Colour{"debug": terminal.Faint, "warn": terminal.Yellow, "error": terminal.Red}
	message := e.Message
	if len(e.Fields) > 0 {
		message += " " + string(e.Fields)
	}
	return terminal.Row{timeCell(e.Time), {Text: e.Version}, {Text: e.Level, Colour: colours[e.Level], Width: len("error")}, {Text: message}}
}

func timeCell(t time.Time) terminal.Cell {
	return terminal.Cell{Text: t.Local().Format(time.DateTime + ".000"), Colour: terminal.Faint}
}
