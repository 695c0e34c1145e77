package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/namespace"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/workcopy"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME",
		Short: "Show one plugin in full, with its earlier versions and how its tools have fared",
		Example: `  plughost show weather
  plughost show weather --json`,
		SuggestFor:        []string{"info", "inspect", "describe", "history", "tools"},
		ValidArgsFunction: a.completePlugins(),
		RunE:              a.show,
	}
}

func (a *app) show(cmd *cobra.Command, args []string) error {
	c := a.connect()
	var plugin host.Status
	var all struct { // takes the answers of both paths below
		Plugins []host.Status
		Events  map[string][]host.HookInfo
	}
	raw, err := c.Do(cmd.Context(), client.Request{Path: pluginPath(args[0])}, &plugin)
	for _, path := range []string{"/v1/plugins", "/v1/events"} {
		if err == nil {
			_, err = c.Do(cmd.Context(), client.Request{Path: path}, &all)
		}
	}
	if err != nil {
		return err
	}
	a.print(raw, func() {
		a.printPlugin(plugin, namespace.UsedBy(plugin.Name, all.Plugins, all.Events))
		a.printToolStats(plugin.Usage)
		a.printCandidate(plugin)
	})
	return nil
}

func (a *app) printPlugin(p host.Status, namespaces []namespace.Namespace) {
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
	field("Role", "", roleOf(p))
	field("Refusing", terminal.Red, p.Refusing)
	field("Incoming", terminal.Yellow, p.Incoming)
	if p.Candidate != nil {
		field("Candidate", terminal.Yellow, p.CandidateName()+" ("+stageOf(p.Candidate)+")")
	}
	field("Progress", terminal.Yellow, p.Progress)
	field("Error", terminal.Red, p.Error)
	if !p.RetryAt.IsZero() {
		field("Next try", terminal.Yellow, formatDue(p.RetryAt))
	}
	field("Last crash", terminal.Yellow, p.LastCrash)
	if p.Pinned {
		until := map[bool]string{false: "its code is edited", true: "a fix is deployed"}[p.Deployed]
		field("Pinned", terminal.Yellow, "until "+until+", or: plughost reload "+p.Name)
		field("Pinned for", terminal.Yellow, p.Pin.Reason)
		field("Pinned by", "", pinnedBy(p.Pin))
	}
	field("Not restored", terminal.Yellow, p.NotRestored...)
	if left := time.Until(p.ProbationUntil); left > 0 {
		field("Probation", "", left.Round(time.Second).String()+" left")
	}
	field("PID", "", formatPID(p))
	field("Confinement", "", p.Confinement)
	field("Digest", "", shortDigest(p.Digest))
	if p.Deployed {
		field("Deployed", "", "to every host; to change it, run: plughost deploy DIR")
	} else {
		field("Folder", "", p.Dir)
	}
	field("Shadowed", terminal.Yellow, p.Shadowed...)
	field("Written", "", markIfCut(p.Written)...)
	var setAside, needs, history []string
	for _, file := range p.SetAside {
		setAside = append(setAside, file.Path+", kept at "+file.KeptAt)
	}
	field("Set aside", terminal.Yellow, markIfCut(setAside)...)
	for _, n := range dependenciesOf(p) {
		needs = append(needs, n.String())
	}
	field("Needs", "", needs...)
	field("Tools", "", strings.Join(p.Tools, ", "))
	field("Events", "", strings.Join(p.Events, ", "))
	var sharing []string
	warnings := p.Warnings
	for _, n := range namespaces {
		sharing, warnings = append(sharing, n.String()), append(warnings, n.Warnings...)
	}
	field("Context", "", sharing...)
	field("Warning", terminal.Yellow, warnings...)
	field("Counts", "", fmt.Sprintf("calls %d, running %d, faults %d, crashes %d, reloads %d",
		p.Counts.Calls, p.Counts.Running, p.Counts.Faults, p.Counts.Crashes, p.Counts.Reloads))
	for _, past := range p.History {
		history = append(history, historyLine(past))
	}
	field("History", "", history...)
	a.out.Table(rows...)
}

func markIfCut(files []string) []string {
	if len(files) < workcopy.ListLimit {
		return files
	}
	return append(files, fmt.Sprintf("(at most %d are listed)", workcopy.ListLimit))
}

func roleOf(p host.Status) string {
	var roles []string
	if p.Guard {
		roles = append(roles, "guard")
	}
	if p.Required {
		roles = append(roles, "required")
	}
	return strings.Join(roles, ", ")
}

func historyLine(past inspect.PastVersion) string {
	line := fmt.Sprintf("%s  %s  %s", past.Time.Local().Format(time.DateTime), shortDigest(past.Digest), past.Version)
	switch {
	case past.Obstacle != "":
		return line + "  cannot be restored: " + past.Obstacle
	case len(past.Settings) > 0:
		return line + "  takes back " + strings.Join(past.Settings, ", ")
	}
	return line
}

func (a *app) printToolStats(usage []host.Usage) {
	if len(usage) == 0 {
		return
	}
	rows := []terminal.Row{terminal.Heading("KIND", "NAME", "CALLS", "FAILURES", "TIMEOUTS", "P50", "P95", "TIMEOUT", "SUGGESTED", "NOTE")}
	for _, u := range usage {
		var row terminal.Row
		for _, value := range []any{
			u.Kind, u.Name, u.Calls, u.Failures, u.Timeouts, formatMS(u.P50MS), formatMS(u.P95MS), formatMS(u.TimeoutMS), formatMS(u.SuggestedTimeoutMS),
		} {
			row = append(row, terminal.Cell{Text: fmt.Sprint(value)})
		}
		rows = append(rows, append(row, terminal.Cell{Text: strings.Join(usageNotes(u), ", "), Colour: terminal.Yellow}))
	}
	a.out.Linef("")
	a.out.Table(rows...)
}

func usageNotes(u host.Usage) (notes []string) {
	const enoughCalls = 3 // one bad call proves nothing
	if u.Calls == 0 {
		return []string{"unused"}
	}
	if u.Calls >= enoughCalls && u.P95MS >= u.TimeoutMS/2 {
		notes = append(notes, "often slow")
	}
	if u.Calls >= enoughCalls && u.Failures >= u.Calls {
		notes = append(notes, "always failing")
	}
	return notes
}

// formatMS formats milliseconds as a manifest would, to about three digits.
func formatMS(milliseconds float64) string {
	exact, precision := time.Duration(milliseconds*float64(time.Millisecond)), time.Microsecond
	if exact == 0 {
		return "-"
	}
	for exact > 1000*precision {
		precision *= 10
	}
	return strings.Replace(exact.Round(precision).String(), "µ", "u", 1)
}

func shortDigest(digest string) string { return digest[:min(len(digest), 12)] }

func pinnedBy(pin inspect.Pin) string {
	if pin.Time.IsZero() { // an earlier release made it
		return ""
	}
	return cmp.Or(pin.By, "the host") + ", at " + pin.Time.Local().Format(time.DateTime)
}
