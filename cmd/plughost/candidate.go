package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
)

func stageOf(c *inspect.Candidate) string {
	if c.Stage == inspect.Canary {
		return fmt.Sprintf("canary at %d%%", c.Share)
	}
	return string(c.Stage)
}

// printRollout says how far a candidate has come, and what to do next.
func (a *app) printRollout(plugin, subject string, c *inspect.Candidate) {
	a.out.Linef("%s is only a candidate (%s)%s", subject, stageOf(c), cmp.Or(prefixed(": ", visible(c.Reason)), "."))
	if c.Stage != inspect.Held {
		a.out.Linef("The rollout goes on by itself.")
	}
	a.printFacts(append([]fact{{"to see more", "", []string{"plughost show " + plugin}, ""}}, endingsOf(plugin, c)...)...)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// endingsOf names the candidate, since the rollout may have ended by the time that a command is pasted.
func endingsOf(plugin string, c *inspect.Candidate) []fact {
	which := fmt.Sprintf("%s --candidate %.8s", plugin, c.Digest)
	return []fact{
		{"to promote it", "", []string{"plughost promote " + which}, ""},
		{"to drop it", "", []string{"plughost rollback " + which}, ""},
	}
}

// printCandidate comes last in `show`, so that what calls for a decision stays on the screen.
func (a *app) printCandidate(p host.Status) {
	c := p.Candidate
	if c == nil {
		return
	}
	var shares, compared []string
	for _, share := range c.Canary {
		shares = append(shares, strconv.Itoa(share)+"%")
	}
	if c.Compared > 0 {
		compared = []string{counted(c.Compared, "call")}
	}
	a.out.Linef("")
	a.out.Table(terminal.Heading(fmt.Sprintf("Candidate %s (%s)", c.Version, shortDigest(c.Digest))))
	a.printFacts(
		fact{"stage", "", []string{string(c.Stage) + ", since " + c.Since.Local().Format(time.DateTime)}, ""},
		fact{"reason", terminal.Yellow, []string{visible(c.Reason)}, ""},
		fact{"share", "", []string{fmt.Sprintf("%d%% of tasks%s", c.Share, prefixed("; the canary's shares are ", strings.Join(shares, ", ")))}, ""},
		fact{"compared", "", compared, ""},
		fact{"ignored as noise", "", []string{visible(strings.Join(c.Noise, ", "))}, ""},
	)
	if c.Stage == inspect.Canary || c.New.Calls > 0 {
		a.out.Linef("")
		a.out.Table(
			terminal.Heading("", "VERSION", "CALLS", "FAULTS", "ERRORS", "P50", "P95"),
			figuresRow(p.Version, c.Old), figuresRow(p.CandidateName(), c.New),
		)
	}
	for _, d := range c.Differences {
		a.printDifference(d)
	}
	a.out.Linef("")
	a.printFacts(endingsOf(p.Name, c)...)
}

func figuresRow(version string, f inspect.Figures) (row terminal.Row) {
	rate := func(count int64) string {
		if count == 0 {
			return "0"
		}
		return fmt.Sprintf("%d (%.1f%%)", count, 100*float64(count)/float64(f.Calls))
	}
	for _, text := range []string{"", version, strconv.FormatInt(f.Calls, 10), rate(f.Faults), rate(f.Errors), formatMS(f.P50MS), formatMS(f.P95MS)} {
		row = append(row, terminal.Cell{Text: text})
	}
	return row
}

func (a *app) printDifference(d inspect.Difference) {
	a.out.Linef("")
	a.out.Table(terminal.Row{{}, {Text: visible(d.Tool + ": " + d.Summary), Colour: terminal.Yellow}})
	for _, e := range d.Examples {
		a.out.Table(
			terminal.Row{{Width: 2}, {Text: "for"}, {Text: exampleValue(e.Args)}},
			terminal.Row{{}, {Text: "old"}, {Text: exampleValue(e.Old), Colour: terminal.Red}},
			terminal.Row{{}, {Text: "new"}, {Text: exampleValue(e.New), Colour: terminal.Green}},
		)
	}
}

func exampleValue(value json.RawMessage) string {
	if value == nil {
		return "(absent)"
	}
	return visible(string(jsondoc.Encode(value)))
}

// visible keeps a plugin's text on one line, and shows what two values may differ in unseen.
func visible(text string) string { return strings.ReplaceAll(terminal.Reveal(text), "\n", `\n`) }

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
