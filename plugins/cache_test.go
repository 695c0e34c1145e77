package plugins_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

// counter returns a tool that fails its first calls, and then says how often it was called.
func counter(failures int64) plugin.Func {
	var calls atomic.Int64
	return func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
		n := calls.Add(1)
		if n <= failures {
			return nil, plugin.ToolError("failure %d", n)
		}
		return encode(n), nil
	}
}

func TestCache(t *testing.T) {
	f := start(t, "cache")
	f.offer("source", map[string]plugin.Func{"count": counter(1), "other": counter(0), "echo": echo})
	f.configure("cache", `{"tools": ["source/count", "*/echo"]}`)

	f.fails("source/count", `{"a": 1, "b": 2}`, host.ToolError)
	same(t, f.call("source/count", `{"a": 1, "b": 2}`), 2)
	same(t, f.call("source/count", `{"b": 2, "a": 1}`), 2)
	same(t, f.call("source/count", `{}`), 3)
	f.call("source/other", `{}`)
	same(t, f.call("source/other", `{}`), 2)

	pid := f.status("cache").PID
	f.configure("cache", `{"tools": ["source/count", "*/echo"], "ttl": 600}`)
	mentions(t, f.SetConfig(t.Context(), "cache", []byte(`{"ttl": 10}`)), "ttl", "60 to 3600")
	same(t, f.status("cache").PID, pid)

	// The next version gets the entries. Its clock is 100 seconds ahead.
	code := filepath.Join(f.root, "plugins", "cache", "plugin.py")
	write(t, code, read(t, code)+"\nnow = time.time\ntime.time = lambda: now() + 100\n")
	must(t, f.Reload(t.Context(), "cache", host.ReloadOptions{}))
	same(t, f.call("source/count", `{}`), 3)
	same(t, f.call("cache/stats", `{}`), `{"entries": 2, "hits": 2, "misses": 3, "ttl": 600}`)
	f.configure("cache", `{"tools": ["source/count", "*/echo"], "ttl": 60, "max_kb": 1}`)
	same(t, f.call("source/count", `{}`), 4)

	f.call("source/echo", object{"text": strings.Repeat("too large", 200)})
	same(t, f.call("source/count", `{}`), 4)
	f.call("source/echo", object{"text": strings.Repeat("x", 900)})
	same(t, f.call("source/count", `{}`), 5)
}

func TestRetry(t *testing.T) {
	f := start(t, "retry", "cache")
	f.offer("source", map[string]plugin.Func{
		"shaky": counter(2), "down": counter(9), "slow": counter(1), "plain": counter(1), "first": failWithArgs, "second": counter(0),
	})
	f.configure("retry", `{"delay_ms": 1, "rules": [
		{"tool": "source/first", "fallback": "source/second"},
		{"tool": "source/slow", "on": ["timeout"]},
		{"tool": "*/shaky"}, {"tool": "source/down"}]}`)

	same(t, f.call("source/shaky", `{}`), 3)
	f.fails("source/down", `{}`, host.ToolError, "failure 3")
	f.fails("source/slow", `{}`, host.ToolError, "failure 1")
	f.fails("source/plain", `{}`, host.ToolError, "failure 1")
	same(t, f.call("source/first", `{}`), 1)

	f.configure("cache", `{"tools": ["source/first"]}`)
	same(t, f.call("source/first", `{}`), 2)
	same(t, f.call("source/first", `{}`), 2)
}
