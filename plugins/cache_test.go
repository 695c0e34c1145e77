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
	b := start(t, "cache")
	b.offer("source", map[string]plugin.Func{"count": counter(1), "other": counter(0), "echo": echo})
	b.configure("cache", `{"tools": ["source/count", "*/echo"]}`)

	b.fails("source/count", `{"a": 1, "b": 2}`, host.ToolError)
	same(t, b.call("source/count", `{"a": 1, "b": 2}`), 2)
	same(t, b.call("source/count", `{"b": 2, "a": 1}`), 2)
	same(t, b.call("source/count", `{}`), 3)
	b.call("source/other", `{}`)
	same(t, b.call("source/other", `{}`), 2)

	pid := b.status("cache").PID
	b.configure("cache", `{"tools": ["source/count", "*/echo"], "ttl": 600}`)
	mentions(t, b.SetConfig(t.Context(), "cache", []byte(`{"ttl": 10}`)), "ttl", "60 to 3600")
	same(t, b.status("cache").PID, pid)

	// The next version gets the entries. Its clock is 100 seconds ahead.
	code := filepath.Join(b.root, "plugins", "cache", "plugin.py")
	write(t, code, read(t, code)+"\nnow = time.time\ntime.time = lambda: now() + 100\n")
	must(t, b.Reload(t.Context(), "cache", host.ReloadOptions{}))
	same(t, b.call("source/count", `{}`), 3)
	same(t, b.call("cache/stats", `{}`), `{"entries": 2, "hits": 2, "misses": 3, "ttl": 600}`)
	b.configure("cache", `{"tools": ["source/count", "*/echo"], "ttl": 60, "max_kb": 1}`)
	same(t, b.call("source/count", `{}`), 4)

	b.call("source/echo", object{"text": strings.Repeat("too large", 200)})
	same(t, b.call("source/count", `{}`), 4)
	b.call("source/echo", object{"text": strings.Repeat("x", 900)})
	same(t, b.call("source/count", `{}`), 5)
}

func TestRetry(t *testing.T) {
	b := start(t, "retry", "cache")
	b.offer("source", map[string]plugin.Func{
		"shaky": counter(2), "down": counter(9), "slow": counter(1), "plain": counter(1), "first": complain, "second": counter(0),
	})
	b.configure("retry", `{"delay_ms": 1, "rules": [
		{"tool": "source/first", "fallback": "source/second"},
		{"tool": "source/slow", "on": ["timeout"]},
		{"tool": "*/shaky"}, {"tool": "source/down"}]}`)

	same(t, b.call("source/shaky", `{}`), 3)
	b.fails("source/down", `{}`, host.ToolError, "failure 3")
	b.fails("source/slow", `{}`, host.ToolError, "failure 1")
	b.fails("source/plain", `{}`, host.ToolError, "failure 1")
	same(t, b.call("source/first", `{}`), 1)

	b.configure("cache", `{"tools": ["source/first"]}`)
	same(t, b.call("source/first", `{}`), 2)
	same(t, b.call("source/first", `{}`), 2)
}
