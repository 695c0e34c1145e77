package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/bench/internal/work"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

const chainLength = 20

// inProcess times one event through a chain of hooks that do nothing.
func inProcess(l *lab) (contest, error) {
	modules, err := l.nodePeers()
	if err != nil {
		return contest{}, err
	}
	packages, err := l.pythonPeers()
	if err != nil {
		return contest{}, err
	}
	raw, err := l.chain(func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return nil, nil })
	if err != nil {
		return contest{}, err
	}
	typed, err := l.chain(plugin.Typed(func(context.Context, plugin.Call, work.Event) (*work.Event, error) { return nil, nil }))
	if err != nil {
		return contest{}, err
	}
	ctx, payload, task := context.Background(), json.RawMessage(work.Payload(small)), raw.NewTask(host.TaskOptions{})
	inTask := func(payload json.RawMessage) func() error {
		return func() error { _, err := task.EmitJSON(ctx, "work", payload); return err }
	}
	asNewTask := func(h *host.Host) func() error {
		return func() error { _, err := h.Emit(ctx, "work", payload); return err }
	}
	return contest{
		ours:   l.looped("Task.EmitJSON", inTask(payload)),
		rivals: []side{l.scripted("tapable", "NODE_PATH="+modules, "node", "peers/taps.cjs")},
		beside: []side{
			allocations("its allocations:", inTask(payload)),
			l.looped("with an empty event", inTask(json.RawMessage("{}"))),
			l.looped("Host.Emit", asNewTask(raw)),
			allocations("its allocations:", asNewTask(raw)),
			l.looped("typed handlers", asNewTask(typed)),
			l.scripted("pluggy", "PYTHONPATH="+packages, "python3", "peers/hooks.py"),
		},
	}, nil
}

// chain returns a host with a plugin for each hook, having checked that an event reaches them all.
func (l *lab) chain(hook plugin.Func) (*host.Host, error) {
	ctx := context.Background()
	h, err := l.host(host.Settings{})
	if err != nil {
		return nil, err
	}
	for i := range chainLength {
		code := plugin.Plugin{Hooks: map[string]plugin.Func{"work": hook}}
		if err := h.Register(ctx, manifest(fmt.Sprint("hook-", i), `"events": ["work"]`), "", code); err != nil {
			return nil, err
		}
	}
	if _, err := h.Emit(ctx, "work", nil); err != nil {
		return nil, err
	}
	for _, status := range h.Plugins() {
		if status.Counts.Calls != 1 {
			return nil, fmt.Errorf("one event counted as %d calls of %s", status.Counts.Calls, status.Name)
		}
	}
	return h, nil
}

func allocations(name string, call func() error) side {
	return side{name, func() (count float64, err error) {
		count = testing.AllocsPerRun(1000, func() { err = call() })
		return count, err
	}}
}

// looped gives the mean nanoseconds of a call that is too short to time by itself.
func (l *lab) looped(name string, call func() error) side {
	return side{name, func() (float64, error) {
		calls, start := 0, time.Now()
		for ; time.Since(start) < l.window; calls += 100 {
			for range 100 {
				if err := call(); err != nil {
					return 0, err
				}
			}
		}
		return float64(time.Since(start)) / float64(calls), nil
	}}
}

// scripted has a peer's script do as looped does.
func (l *lab) scripted(name, variable string, command ...string) side {
	command = append([]string{"env", variable}, command...)
	command = append(command, fmt.Sprint(chainLength), fmt.Sprint(l.window.Seconds()), string(work.Payload(small)))
	return side{name, func() (float64, error) {
		printed, err := output(".", command...)
		if err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	}}
}
