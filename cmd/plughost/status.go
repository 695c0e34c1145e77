package main

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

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

// noteCell says whatever is unusual about a plugin.
func noteCell(p host.Status) terminal.Cell {
	var notes []string
	cell := terminal.Cell{Colour: terminal.Yellow}
	if p.Pinned {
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
	if p.Progress != "" {
		notes = append(notes, p.Progress)
	}
	if len(p.Shadowed) > 0 {
		notes = append(notes, "shadowed: "+strings.Join(p.Shadowed, ", "))
	}
	notes = append(notes, p.Warnings...)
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

// abridge keeps both ends of a long error: a compiler puts the cause first, a
// traceback last.
func abridge(text, gap string) string {
	const keep = 3
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) <= 2*keep+1 {
		return text
	}
	return strings.Join(lines[:keep], "\n") + "\n" + gap + "\n" + strings.Join(lines[len(lines)-keep:], "\n")
}
