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
func (l *lab) manyPlugins(n int) (string, error) {
	contents := files{}
	for i := range n {
		name := fmt.Sprint("plugin-", i)
		fields := l.command() + `, "lazy": true, "tools": [{"name": "work"}, {"name": "note"}], "events": ["` + name + `"]`
		contents[name+"/manifest.json"], contents[name+"/note.json"] = manifest(name, fields), "0"
	}
	return l.folder(contents)
}

// among compares a measurement among many plugins with the same among few.
func (l *lab) among(many, few int, prepare func(name, dir string) (side, error)) (c contest, err error) {
	var sides [2]side
	for i, n := range []int{many, few} {
		dir, err := l.manyPlugins(n)
		if err != nil {
			return c, err
		}
		if sides[i], err = prepare(fmt.Sprint(n, " plugins:"), dir); err != nil {
			return c, err
		}
	}
	return contest{ours: sides[0], rivals: sides[1:]}, nil
}

func (l *lab) watching(dir string) (*host.Host, error) {
	return l.host(host.Settings{Dirs: []string{dir}, Debounce: debounce})
}

func growthOfStart(l *lab) (contest, error) {
	return l.among(1000, 100, func(name, dir string) (side, error) {
		return l.afresh(name, func(l *lab) (float64, error) {
			took, err := timed(func() error { _, err := l.watching(dir); return err })
			return milliseconds(took), err
		}), nil
	})
}

func growthOfCall(l *lab) (contest, error) {
	args := json.RawMessage(work.Payload(small))
	return l.among(1000, 100, func(name, dir string) (side, error) {
		h, err := l.watching(dir)
		call := func() error { _, err := h.CallTool(context.Background(), probe+"/work", args); return err }
		return side{name, func() (float64, error) { return l.latency(call) }}, err
	})
}

func growthOfSave(l *lab) (contest, error) {
	return l.among(1000, 10, func(name, dir string) (side, error) { return l.saving(name, dir) })
}

func editBesidePackages(l *lab) (contest, error) {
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
	edited, err := l.folder(contents)
	if err != nil {
		return contest{}, err
	}
	untouched, err := l.folder(contents)
	if err != nil {
		return contest{}, err
	}
	firstLoad := l.afresh("first load", func(l *lab) (float64, error) {
		start := time.Now()
		h, err := l.watching(untouched)
		if err == nil {
			err = awaitNote(h, "0")
		}
		return milliseconds(time.Since(start)), err
	})
	edit, err := l.saving("edit", edited)
	return contest{ours: edit, rivals: []side{firstLoad}}, err
}

// saving measures the time from a save in the probe's folder until the new version answers, less the debounce.
func (l *lab) saving(name, dir string) (side, error) {
	h, err := l.watching(dir)
	if err != nil {
		return side{}, err
	}
	saves := 0
	return side{name, func() (float64, error) {
		saves++
		note, start := fmt.Sprint(saves), time.Now()
		if err := writeFiles(filepath.Join(dir, probe), files{"note.json": note}); err != nil {
			return 0, err
		}
		if err := awaitNote(h, note); err != nil {
			return 0, err
		}
		took := time.Since(start) - debounce
		time.Sleep(l.window) // the old version is cleared away in the background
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

func hostMemory(plugins int) func(*lab) (contest, error) {
	return func(l *lab) (contest, error) {
		dir, err := l.manyPlugins(plugins)
		return contest{ours: l.afresh(fmt.Sprint(plugins, " plugins:"), func(l *lab) (float64, error) {
			d, err := l.serve(dir)
			if err != nil {
				return 0, err
			}
			return residentMB(d.pid)
		})}, err
	}
}

func hostIdle(l *lab) (contest, error) {
	const span = 32 * time.Second // takes in one rescan of all folders
	dir, err := l.manyPlugins(1000)
	if err != nil {
		return contest{}, err
	}
	d, err := l.serve(dir)
	return contest{ours: side{"1000 plugins:", func() (float64, error) {
		before, err := processStat(d.pid)
		if err != nil {
			return 0, err
		}
		time.Sleep(span)
		after, err := processStat(d.pid)
		return 100 * (after.CPUTime() - before.CPUTime()) / span.Seconds(), err
	}}}, err
}
