package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/plughost/plughost/bench/internal/work"
	"github.com/plughost/plughost/host"
)

//go:embed programs/plugin.mjs
var nodePlugin string

const (
	debounce = 20 * time.Millisecond
	// probe is the plugin that is called and edited.
	probe = "plugin-0"
)

// manyPlugins returns a folder of n lazy plugins, each with two tools and a hook on an event of its own.
func (hn *harness) manyPlugins(n int) (string, error) {
	contents := files{}
	for i := range n {
		name := fmt.Sprint("plugin-", i)
		fields := hn.command() + `, "lazy": true, "tools": [{"name": "work"}, {"name": "note"}], "events": ["` + name + `"]`
		contents[name+"/manifest.json"], contents[name+"/note.json"] = manifest(name, fields), "0"
	}
	return hn.folder(contents)
}

// manyVersusFew compares a measurement among many plugins with the same among few.
func (hn *harness) manyVersusFew(many, few int, prepare func(name, dir string) (variant, error)) (c comparison, err error) {
	var variants [2]variant
	for i, n := range []int{many, few} {
		dir, err := hn.manyPlugins(n)
		if err != nil {
			return c, err
		}
		if variants[i], err = prepare(fmt.Sprint(n, " plugins:"), dir); err != nil {
			return c, err
		}
	}
	return comparison{ours: variants[0], baselines: variants[1:]}, nil
}

func (hn *harness) watchingHost(dir string) (*host.Host, error) {
	return hn.host(host.Settings{Dirs: []string{dir}, Debounce: debounce})
}

func growthOfStart(hn *harness) (comparison, error) {
	return hn.manyVersusFew(1000, 100, func(name, dir string) (variant, error) {
		return hn.perRound(name, func(hn *harness) (float64, error) {
			took, err := timed(func() error { _, err := hn.watchingHost(dir); return err })
			return milliseconds(took), err
		}), nil
	})
}

func growthOfCall(hn *harness) (comparison, error) {
	args := json.RawMessage(work.Payload(small))
	return hn.manyVersusFew(1000, 100, func(name, dir string) (variant, error) {
		h, err := hn.watchingHost(dir)
		call := func() error { _, err := h.CallTool(context.Background(), probe+"/work", args); return err }
		return variant{name, func() (float64, error) { return hn.latency(call) }}, err
	})
}

func growthOfSave(hn *harness) (comparison, error) {
	return hn.manyVersusFew(1000, 10, func(name, dir string) (variant, error) { return hn.saveLatency(name, dir) })
}

func editBesidePackages(hn *harness) (comparison, error) {
	contents := files{
		probe + "/manifest.json": manifest(probe, `"entry": "plugin.mjs", "tools": [{"name": "note"}]`),
		probe + "/plugin.mjs":    nodePlugin,
		probe + "/note.json":     "0",
	}
	for i := range 5000 {
		path := fmt.Sprintf("%s/node_modules/package-%d/file-%d.js", probe, i/20, i%20)
		contents[path] = strings.Repeat(fmt.Sprintf("exports.value = %d;\n", i), 100)
	}
	// The edits have a folder of their own, which no other host is reading.
	edited, err := hn.folder(contents)
	if err != nil {
		return comparison{}, err
	}
	untouched, err := hn.folder(contents)
	if err != nil {
		return comparison{}, err
	}
	firstLoad := hn.perRound("first load", func(hn *harness) (float64, error) {
		start := time.Now()
		h, err := hn.watchingHost(untouched)
		if err == nil {
			err = awaitNote(h, "0")
		}
		return milliseconds(time.Since(start)), err
	})
	edit, err := hn.saveLatency("edit", edited)
	return comparison{ours: edit, baselines: []variant{firstLoad}}, err
}

// saveLatency measures the time from a save in the probe's folder until the new version answers, less the debounce.
func (hn *harness) saveLatency(name, dir string) (variant, error) {
	h, err := hn.watchingHost(dir)
	if err != nil {
		return variant{}, err
	}
	saves := 0
	return variant{name, func() (float64, error) {
		saves++
		note, start := fmt.Sprint(saves), time.Now()
		if err := writeFiles(filepath.Join(dir, probe), files{"note.json": note}); err != nil {
			return 0, err
		}
		if err := awaitNote(h, note); err != nil {
			return 0, err
		}
		took := time.Since(start) - debounce
		time.Sleep(hn.window) // the old version is cleared away in the background
		return milliseconds(took), h.Settle(context.Background())
	}}, awaitNote(h, "0")
}

func awaitNote(h *host.Host, want string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		changed := h.Changed()
		note, err := h.CallTool(ctx, probe+"/note", nil)
		if err != nil || string(note) == want {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func hostMemory(plugins int) func(*harness) (comparison, error) {
	return func(hn *harness) (comparison, error) {
		dir, err := hn.manyPlugins(plugins)
		return comparison{ours: hn.perRound(fmt.Sprint(plugins, " plugins:"), func(hn *harness) (float64, error) {
			d, err := hn.serve(dir)
			if err != nil {
				return 0, err
			}
			return residentMB(d.pid)
		})}, err
	}
}

func hostIdle(hn *harness) (comparison, error) {
	const span = 32 * time.Second // includes one rescan of all folders
	dir, err := hn.manyPlugins(1000)
	if err != nil {
		return comparison{}, err
	}
	d, err := hn.serve(dir)
	return comparison{ours: variant{"1000 plugins:", func() (float64, error) {
		before, err := processStat(d.pid)
		if err != nil {
			return 0, err
		}
		time.Sleep(span)
		after, err := processStat(d.pid)
		return 100 * (after.CPUTime() - before.CPUTime()) / span.Seconds(), err
	}}}, err
}
