package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

// BenchmarkMadeUpNames reports the memory that stays for each name that a caller makes up.
func BenchmarkMadeUpNames(b *testing.B) {
	ctx := b.Context()
	h, err := host.New(host.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer h.Close(context.Background())
	const manifest = `{"name": "a", "version": "1.0.0", "tools": [{"name": "run"}],
		"events": [{"name": "on_tool_done", "tools": ["a/*"]}, {"name": "work", "tools": ["a/*"]}]}`
	pass := func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return nil, nil }
	if err := h.Register(ctx, manifest, "", plugin.Plugin{Tools: funcs{"run": echo}, Hooks: funcs{"*": pass}}); err != nil {
		b.Fatal(err)
	}
	before := liveBytes()
	for i := 0; b.Loop(); i++ {
		name := fmt.Sprint("name", i)
		for _, tool := range []string{name, "a/" + name, name + "/run"} {
			_, _ = h.CallTool(ctx, tool, nil)
		}
		_, _ = h.Emit(ctx, name, object{})
		_, _ = h.Emit(ctx, "work", object{"tool": "a/" + name})
		_, _ = h.Plugin(name)
		_ = h.Reload(ctx, name, host.ReloadOptions{})
		for range h.Logs(ctx, host.FeedOptions{Plugin: name}) {
		}
	}
	b.ReportMetric((liveBytes()-before)/float64(b.N), "kept-B/op")
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkComingAndGoing reports the memory that stays for each plugin that has
// come, filled its log and gone. The journal is part of that until it is full.
func BenchmarkComingAndGoing(b *testing.B) {
	ctx, plugins := b.Context(), b.TempDir()
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{plugins}, Debounce: time.Millisecond}})
	if err != nil {
		b.Fatal(err)
	}
	defer h.Close(context.Background())
	stay := func(name string) {
		draft := b.TempDir()
		for file, text := range map[string]string{
			"manifest.json": `{"name": "` + name + `", "version": "1.0.0", "entry": "plugin.py", "tools": [{"name": "run"}],
				"config_schema": {"properties": {"key": {"writeOnly": true}}}}`,
			"config.json": `{"key": "secret of ` + name + `"}`,
			"plugin.py":   "def run(ctx, args):\n    for _ in range(1000):\n        print('line ' * 20)\n",
		} {
			err = errors.Join(err, os.WriteFile(filepath.Join(draft, file), []byte(text), 0o644))
		}
		err = errors.Join(err, os.Rename(draft, filepath.Join(plugins, name)))
		for _, missing := h.Plugin(name); err == nil && missing != nil; _, missing = h.Plugin(name) {
			time.Sleep(time.Millisecond)
		}
		_, failure := h.CallTool(ctx, name+"/run", nil)
		if err = errors.Join(err, failure, os.RemoveAll(filepath.Join(plugins, name))); err != nil {
			b.Fatal(err)
		}
		for len(h.Plugins()) > 0 {
			time.Sleep(time.Millisecond)
		}
	}
	stay("first")
	before := liveBytes()
	for i := 0; b.Loop(); i++ {
		stay(fmt.Sprint("guest", i))
	}
	b.ReportMetric((liveBytes()-before)/float64(b.N), "kept-B/op")
}
