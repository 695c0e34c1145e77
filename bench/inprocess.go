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
func inProcess(hn *harness) (comparison, error) {
	modules, err := hn.nodePeers()
	if err != nil {
		return comparison{}, err
	}
	packages, err := hn.pythonPeers()
	if err != nil {
		return comparison{}, err
	}
	raw, err := hn.chain(func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return nil, nil })
	if err != nil {
		return comparison{}, err
	}
	typed, err := hn.chain(plugin.Typed(func(context.Context, plugin.Call, work.Event) (*work.Event, error) { return nil, nil }))
	if err != nil {
		return comparison{}, err
	}
	ctx, payload, task := context.Background(), json.RawMessage(work.Payload(small)), raw.NewTask(host.TaskOptions{})
	inTask := func(payload json.RawMessage) func() error {
		return func() error { _, err := task.EmitJSON(ctx, "work", payload); return err }
	}
	asNewTask := func(h *host.Host) func() error {
		return func() error { _, err := h.Emit(ctx, "work", payload); return err }
	}
	return comparison{
		ours:      hn.meanTime("Task.EmitJSON", inTask(payload)),
		baselines: []variant{hn.peerScript("tapable", "NODE_PATH="+modules, "node", "peers/taps.cjs")},
		extras: []variant{
			allocations("its allocations:", inTask(payload)),
			hn.meanTime("with an empty event", inTask(json.RawMessage("{}"))),
			hn.meanTime("Host.Emit", asNewTask(raw)),
			allocations("its allocations:", asNewTask(raw)),
			hn.meanTime("typed handlers", asNewTask(typed)),
			hn.peerScript("pluggy", "PYTHONPATH="+packages, "python3", "peers/hooks.py"),
		},
	}, nil
}

// chain returns a host with a plugin for each hook, having checked that an event reaches them all.
func (hn *harness) chain(hook plugin.Func) (*host.Host, error) {
	ctx := context.Background()
	h, err := hn.host(host.Settings{})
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

func allocations(name string, call func() error) variant {
	return variant{name, func() (count float64, err error) {
		count = testing.AllocsPerRun(1000, func() { err = call() })
		return count, err
	}}
}

// meanTime gives the mean nanoseconds of a call that is too short to time by itself.
func (hn *harness) meanTime(name string, call func() error) variant {
	return variant{name, func() (float64, error) {
		calls, start := 0, time.Now()
		for ; time.Since(start) < hn.window; calls += 100 {
			for range 100 {
				if err := call(); err != nil {
					return 0, err
				}
			}
		}
		return float64(time.Since(start)) / float64(calls), nil
	}}
}

// peerScript has a peer's script measure as meanTime does.
func (hn *harness) peerScript(name, variable string, command ...string) variant {
	command = append([]string{"env", variable}, command...)
	command = append(command, fmt.Sprint(chainLength), fmt.Sprint(hn.window.Seconds()), string(work.Payload(small)))
	return variant{name, func() (float64, error) {
		printed, err := output(".", command...)
		if err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	}}
}
