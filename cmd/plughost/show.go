package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME",
		Short: "Show one plugin in full, with the versions it can roll back to",
		Example: `  plughost show weather
  plughost show weather --json`,
		SuggestFor:        []string{"info", "inspect", "describe", "history"},
		Args:              asInUse,
		ValidArgsFunction: a.completePlugins(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return ask(a, cmd, client.Request{Path: pluginPath(args[0])}, a.printPlugin)
		},
	}
}

func (a *app) printPlugin(p host.Status) {
	var rows []terminal.Row
	field := func(label string, colour terminal.Colour, lines ...string) {
		if text := strings.Join(lines, "\n"); text != "" {
			rows = append(rows, terminal.Row{{Text: label, Colour: terminal.Bold}, {Text: text, Colour: colour}})
		}
	}
	field("Name", "", p.Name)
	field("Version", "", p.Version)
	field("Description", "", p.Description)
	field("Category", "", p.Category)
	field("State", stateCell(string(p.State)).Colour, string(p.State))
	field("Reason", "", p.Reason)
	field("Progress", terminal.Yellow, p.Progress)
	field("Error", terminal.Red, p.Error)
	if p.Pinned {
		field("Pinned", terminal.Yellow, "until its code is edited, or: plughost reload "+p.Name)
	}
	if left := time.Until(p.ProbationUntil); left > 0 {
		field("Probation", "", left.Round(time.Second).String()+" left")
	}
	field("PID", "", pid(p))
	field("Digest", "", shortDigest(p.Digest))
	field("Folder", "", p.Dir)
	field("Shadowed", terminal.Yellow, p.Shadowed...)
	var needs, history []string
	for _, n := range needsOf(p) {
		needs = append(needs, n.String())
	}
	field("Needs", "", needs...)
	field("Tools", "", strings.Join(p.Tools, ", "))
	field("Events", "", strings.Join(p.Events, ", "))
	field("Counts", "", fmt.Sprintf("calls %d, running %d, faults %d, crashes %d, reloads %d",
		p.Counts.Calls, p.Counts.Running, p.Counts.Faults, p.Counts.Crashes, p.Counts.Reloads))
	for _, past := range p.History {
		history = append(history, fmt.Sprintf("%s  %s  %s", past.Time.Local().Format(time.DateTime), shortDigest(past.Digest), past.Version))
	}
	field("History", "", history...)
	a.out.Table(rows...)
}

func shortDigest(digest string) string { return digest[:min(len(digest), 12)] }
