package main

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/inspect"
)

func (a *app) callsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calls",
		Short: "Show who called what, and how it ended",
		Example: `  plughost calls --caller billing --since 2h
  plughost calls --tool 'crm/*' --outcome denied,timeout
  plughost calls --all --json`,
	}
	query := url.Values{}
	queryFlag(cmd, query, "caller", "only the calls of the caller with this `name`")
	queryFlag(cmd, query, "tool", "only those of this tool, or of a `glob` such as crm/*")
	queryFlag(cmd, query, "outcome", "only those with one of these `outcomes`, such as ok or denied,timeout")
	extent := historyFlags(cmd, query)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		count, err := printHistory(a, cmd, client.Request{Path: "/v1/calls", Query: query}, "calls", *extent, callTable)
		if err == nil && count == 0 && !a.json {
			a.errOut.Linef("No calls%s.", matching(query))
			if tool := query.Get("tool"); tool != "" && !strings.ContainsAny(tool, "/*") {
				a.errOut.Linef("If %s is a plugin, use --tool '%[1]s/*'.", tool)
			}
		}
		return err
	}
	return cmd
}

func callTable(calls []inspect.CallRecord) []terminal.Row {
	rows := []terminal.Row{terminal.Heading("TIME", "CALLER", "TOOL", "VERSION", "OUTCOME", "DURATION", "NOTE")}
	if calls[0].Host != "" {
		rows[0] = withHost(rows[0], terminal.Heading("HOST")[0])
		slices.SortStableFunc(calls, func(a, b inspect.CallRecord) int { return a.Time.Compare(b.Time) }) // a fleet's pages may overlap in time
	}
	for _, c := range calls {
		rows = append(rows, withHost(callRow(c), terminal.Cell{Text: c.Host}))
	}
	return rows
}

func callRow(c inspect.CallRecord) terminal.Row {
	outcome := terminal.Cell{Text: c.Outcome, Colour: terminal.Red}
	switch c.Outcome {
	case "ok":
		outcome.Colour = terminal.Green
	case "confirmation_required", "canceled", inspect.UnknownOutcome:
		outcome.Colour = terminal.Yellow
	}
	note := "from " + c.Source
	if c.Kind != "tool" {
		note = c.Kind + " " + note
	}
	if c.ApprovedBy != "" {
		note += ", approved by " + c.ApprovedBy
	}
	return terminal.Row{
		timeCell(c.Time), {Text: cmp.Or(c.Caller, "-")}, {Text: c.Tool}, {Text: cmp.Or(c.Version, "-")}, outcome,
		{Text: fmt.Sprintf("%.1f ms", c.DurationMS)}, {Text: note},
	}
}
