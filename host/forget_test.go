package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"testing"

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
