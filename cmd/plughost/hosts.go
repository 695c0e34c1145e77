package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/deploy"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/inspect"
)

type hostList struct {
	Hosts   []inspect.Host
	Problem string
}

func (a *app) hostsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hosts",
		Short: "List the hosts of the fleet, what each serves, and why any lags",
		Example: `  plughost hosts
  plughost hosts --json`,
		SuggestFor: []string{"fleet", "nodes", "replicas"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return request(a, cmd, client.Request{Path: "/v1/hosts"}, func(list hostList) {
				a.printHosts(list.Hosts)
				a.printServed(list.Hosts)
				if list.Problem != "" {
					a.errOut.Linef("plughost: warning: %s", list.Problem)
				}
			})
		},
	}
}

func (a *app) printHosts(hosts []inspect.Host) {
	rows := []terminal.Row{terminal.Heading("HOST", "STATE", "REVISION", "NOTE")}
	for _, h := range hosts {
		var notes []string
		if h.Silent {
			notes = append(notes, "last heard from at "+h.Seen.Local().Format(time.DateTime))
		}
		if h.Lagging {
			notes = append(notes, "lags: "+h.Reason)
		}
		for _, p := range h.Plugins {
			if why := cmp.Or(p.Error, p.Progress); (p.Lagging || p.Candidate != "") && why != "" {
				notes = append(notes, p.Name+": "+abridge(why, "... more with --json"))
			}
		}
		rows = append(rows, terminal.Row{
			{Text: h.Name}, hostStateCell(h), {Text: strconv.FormatInt(h.Revision, 10)}, {Text: strings.Join(notes, "\n"), Colour: terminal.Yellow},
		})
	}
	a.out.Table(rows...)
}

func hostStateCell(h inspect.Host) terminal.Cell {
	switch {
	case h.Silent:
		return terminal.Cell{Text: "silent", Colour: terminal.Red}
	case h.Stopping:
		return terminal.Cell{Text: "stopping", Colour: terminal.Yellow}
	case !h.Ready:
		return terminal.Cell{Text: "not ready", Colour: terminal.Yellow}
	}
	return terminal.Cell{Text: "ready", Colour: terminal.Green}
}

// printServed gives one row to all the hosts on which a plugin is the same, so that the odd ones stand out.
func (a *app) printServed(hosts []inspect.Host) {
	servedBy := map[inspect.HostPlugin][]string{}
	for _, h := range hosts {
		for _, p := range h.Plugins {
			p.Error, p.Progress, p.Changing = "", "", false // those are beside the host
			servedBy[p] = append(servedBy[p], h.Name)
		}
	}
	if len(servedBy) == 0 {
		return
	}
	rows := []terminal.Row{terminal.Heading("PLUGIN", "VERSION", "DIGEST", "STATE", "HOSTS", "NOTE")}
	for _, p := range slices.SortedFunc(maps.Keys(servedBy), func(a, b inspect.HostPlugin) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), len(servedBy[b])-len(servedBy[a]), slices.Compare(servedBy[a], servedBy[b]))
	}) {
		where := deploy.Some(servedBy[p])
		if len(servedBy[p]) == len(hosts) {
			where = "all"
		}
		rows = append(rows, terminal.Row{
			{Text: p.Name}, {Text: cmp.Or(p.Version, "-")}, {Text: cmp.Or(fmt.Sprintf("%.8s", p.Digest), "-")}, stateCell(string(p.State)), {Text: where}, servedNote(p),
		})
	}
	a.out.Linef("")
	a.out.Table(rows...)
}

func servedNote(p inspect.HostPlugin) terminal.Cell {
	switch {
	case p.Lagging:
		return terminal.Cell{Text: "lags", Colour: terminal.Red}
	case p.Candidate != "" && p.Deployed:
		return terminal.Cell{Text: "candidate " + p.Candidate, Colour: terminal.Yellow}
	case p.Candidate != "":
		return terminal.Cell{Text: "not deployed; candidate " + p.Candidate, Colour: terminal.Yellow}
	case !p.Deployed:
		return terminal.Cell{Text: "not deployed", Colour: terminal.Faint}
	case p.Pinned:
		return terminal.Cell{Text: "pinned", Colour: terminal.Yellow}
	}
	return terminal.Cell{}
}
