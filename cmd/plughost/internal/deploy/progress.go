package deploy

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/inspect"
)

const (
	gatherFor = 500 * time.Millisecond
	// remindAfter is how long the output may be quiet, since CI ends a job that prints nothing.
	remindAfter = 30 * time.Second
)

// Progress prints how far the hosts have got. It only ever adds lines, so a log reads as
// the terminal does. Hosts that reach one stage at about the same time share a line.
type Progress struct {
	out   *terminal.Printer
	width int // of the first column

	mu      sync.Mutex
	timer   *time.Timer
	unsaid  []inspect.Progress
	working []inspect.Progress // the last word of each host that has not finished
	closed  bool
}

// NewProgress returns a Progress, which must be closed.
func NewProgress(out *terminal.Printer, plugins []Plugin) *Progress {
	p := &Progress{out: out}
	for _, plugin := range plugins {
		p.width = max(p.width, len(fmt.Sprint(plugin.Name, " ", plugin.manifest.Version)))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(remindAfter, p.onTimer)
	return p
}

// Add takes a host's word. A passing stage that is over before it is printed is left out.
func (p *Progress) Add(step inspect.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// An installer's last line differs from host to host, and a final stage is explained at the end.
	atWork := step.Stage == inspect.Proving || step.Stage == inspect.Following || step.Stage == inspect.RollingOut
	if step.Detail, _, _ = strings.Cut(step.Detail, ": "); !atWork {
		step.Detail = ""
	}
	if step.Stage == inspect.RollingOut { // that is the fleet's, whichever host tells of it
		step.Host = ""
	}
	same := func(old inspect.Progress) bool {
		return old.Plugin == step.Plugin && (old.Host == step.Host || old.Stage == inspect.RollingOut && step.Stage == inspect.Serving)
	}
	if slices.ContainsFunc(p.working, func(old inspect.Progress) bool {
		return same(old) && old.Stage == step.Stage && (step.Detail == "" || step.Detail == old.Detail)
	}) {
		return
	}
	if len(p.unsaid) == 0 {
		p.timer.Reset(gatherFor)
	}
	p.unsaid = append(slices.DeleteFunc(p.unsaid, func(old inspect.Progress) bool {
		return same(old) && (old.Stage == inspect.Following || old.Stage == inspect.Proving && old.Detail != "")
	}), step)
	if p.working = slices.DeleteFunc(p.working, same); atWork {
		p.working = append(p.working, step)
	}
}

// Close prints what is left.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.timer.Stop()
	p.print(p.unsaid)
}

func (p *Progress) onTimer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if len(p.unsaid) == 0 {
		p.print(p.working)
	}
	p.print(p.unsaid)
	p.unsaid = nil
	p.timer.Reset(remindAfter)
}

func (p *Progress) print(steps []inspect.Progress) {
	colours := map[inspect.Stage]terminal.Colour{
		inspect.Serving: terminal.Green, inspect.Stuck: terminal.Red, inspect.Unheard: terminal.Yellow, inspect.SwitchedOff: terminal.Yellow,
		inspect.RollingOut: terminal.Yellow,
	}
	for _, g := range GroupsOf(steps) {
		text := Some(g.Hosts)
		if text != "" && g.Detail != "" {
			text += ": "
		}
		text += g.Detail
		p.out.Table(terminal.Row{
			{Text: g.Plugin + " " + g.Version, Width: p.width}, {Text: string(g.Stage), Colour: colours[g.Stage], Width: len(inspect.Following)}, {Text: text},
		})
	}
}

// A Group is the hosts that say the same.
type Group struct {
	inspect.Progress // without a Host
	Hosts            []string
}

// GroupsOf keeps the order in which each thing was first said.
func GroupsOf(steps []inspect.Progress) (groups []Group) {
	for _, step := range steps {
		name := step.Host
		step.Host = ""
		if i := slices.IndexFunc(groups, func(g Group) bool { return g.Progress == step }); i >= 0 {
			groups[i].Hosts = append(groups[i].Hosts, name)
		} else {
			groups = append(groups, Group{step, []string{name}})
		}
	}
	return groups
}

// Some names a few hosts, and counts the rest.
func Some(hosts []string) string {
	const most = 4
	if hosts = slices.Sorted(slices.Values(hosts)); len(hosts) <= most {
		return strings.Join(hosts, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(hosts[:most-1], ", "), len(hosts)-most+1)
}
