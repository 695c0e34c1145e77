package main

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

func (a *app) logsCommand() *cobra.Command {
	return feedCommand(a, &cobra.Command{
		Use:   "logs NAME",
		Short: "Show what a plugin has logged or printed",
		Example: `  plughost logs weather
  plughost logs weather -f --json`,
	}, func(name string) string { return pluginPath(name) + "/logs" }, logRow)
}

func (a *app) journalCommand() *cobra.Command {
	return feedCommand(a, &cobra.Command{
		Use:   "journal [NAME]",
		Short: "Show each change of state, with its reason",
		Example: `  plughost journal
  plughost journal weather -f`,
	}, func(string) string { return "/v1/journal" }, journalRow)
}

func feedCommand[Entry any](a *app, cmd *cobra.Command, path func(plugin string) string, row func(Entry) terminal.Row) *cobra.Command {
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing entries as they come; with --json, one a line")
	cmd.ValidArgsFunction = a.completePlugins()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plugin := strings.Join(args, "")
		r := client.Request{Path: path(plugin), Query: url.Values{"plugin": {plugin}}}
		if *follow {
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
		empty := false
		err := request(a, cmd, r, func(answer struct{ Entries []Entry }) {
			empty = len(answer.Entries) == 0
			var rows []terminal.Row
			for _, entry := range answer.Entries {
				rows = append(rows, row(entry))
			}
			a.out.Table(rows...)
		})
		if empty {
			return a.explainEmptyFeed(cmd, plugin)
		}
		return err
	}
	return cmd
}

// explainEmptyFeed tells a quiet plugin from a mistyped name. The journal takes
// any name, since it also knows plugins that are gone.
func (a *app) explainEmptyFeed(cmd *cobra.Command, plugin string) error {
	if plugin != "" {
		if err := request(a, cmd, client.Request{Path: pluginPath(plugin)}, func(struct{}) {}); err != nil {
			return err
		}
	}
	a.errOut.Linef("No entries yet.")
	return nil
}

func journalRow(e host.JournalEntry) terminal.Row {
	state := stateCell(string(e.State))
	state.Width = len("unloading")
	return terminal.Row{timeCell(e.Time), {Text: e.Plugin, Width: 16}, {Text: e.Version, Width: 6}, state, {Text: e.Reason}}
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
