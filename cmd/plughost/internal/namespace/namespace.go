// Package namespace works out which plugins write and read each part of the task
// context, and warns of a reader that runs before its writer.
package namespace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/hostevent"
)

type Namespace struct {
	Name                       string
	Writers, Readers, Warnings []string
}

func (n Namespace) String() string {
	names := func(plugins []string) string { return cmp.Or(strings.Join(plugins, ", "), "no plugin") }
	return fmt.Sprintf("%s: written by %s; read by %s", n.Name, names(n.Writers), names(n.Readers))
}

// UsedBy returns the namespaces that one plugin writes or reads, with the warnings that concern it.
func UsedBy(plugin string, plugins []host.Status, chains map[string][]host.HookInfo) (namespaces []Namespace) {
	var names []string
	for _, p := range plugins {
		names = append(append(names, p.Writes...), p.Reads...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		n := Namespace{Name: name}
		for _, p := range plugins {
			if slices.Contains(p.Writes, name) {
				n.Writers = append(n.Writers, p.Name)
			}
			if slices.Contains(p.Reads, name) || slices.Contains(p.Reads, "*") {
				n.Readers = append(n.Readers, p.Name)
			}
		}
		if name != "*" && slices.Contains(slices.Concat(n.Writers, n.Readers), plugin) {
			n.warn(plugin, chains)
			namespaces = append(namespaces, n)
		}
	}
	return namespaces
}

// warn notes each reader whose first hook in a flow comes before that of every writer.
func (n *Namespace) warn(plugin string, chains map[string][]host.HookInfo) {
	for _, flow := range flows(chains) {
		first := slices.IndexFunc(flow, func(h hook) bool { return slices.Contains(n.Writers, h.plugin) })
		for _, reader := range n.Readers {
			at := slices.IndexFunc(flow, func(h hook) bool { return h.plugin == reader })
			if 0 <= at && at < first && (plugin == reader || plugin == flow[first].plugin) {
				n.Warnings = append(n.Warnings, fmt.Sprintf("%s reads %q in %s, before its writer %s runs in %s",
					reader, n.Name, flow[at].event, flow[first].plugin, flow[first].event))
			}
		}
	}
}

type hook struct{ plugin, event string }

// flows lists hooks in the order that one task meets them. Of an application's
// own events that order is unknown, so each is a flow of its own.
func flows(chains map[string][]host.HookInfo) [][]hook {
	builtIn := []string{
		hostevent.BeforeRun, hostevent.BeforeBuildMessages, hostevent.PreModelCall, hostevent.PostModelCall,
		hostevent.PreToolCall, hostevent.OnToolError, hostevent.PostToolCall, hostevent.OnToolDone,
		hostevent.AfterRun, hostevent.OnError, hostevent.SessionPersist,
	}
	hooksOf := func(events ...string) (hooks []hook) {
		for _, event := range events {
			for _, info := range chains[event] {
				hooks = append(hooks, hook{info.Plugin, event})
			}
		}
		return hooks
	}
	all := [][]hook{hooksOf(builtIn...)}
	for _, event := range slices.Sorted(maps.Keys(chains)) {
		if !slices.Contains(builtIn, event) {
			all = append(all, hooksOf(event))
		}
	}
	return all
}
