package plugins_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func (f *fixture) tryAs(caller, tool string, args any) (json.RawMessage, error) {
	return f.NewTask(host.TaskOptions{Caller: caller}).CallTool(f.t.Context(), tool, json.RawMessage(encode(args)))
}

func (f *fixture) callAs(caller, tool string, args any) json.RawMessage {
	f.t.Helper()
	result, err := f.tryAs(caller, tool, args)
	must(f.t, err)
	return result
}

func TestStorageAndMemoryKeepCallersApart(t *testing.T) {
	f := start(t, "storage", "memory")
	f.call("storage/put", `{"key": "k", "value": "nobody's"}`)
	f.callAs("ada", "storage/put", `{"key": "k", "value": "Ada's"}`)
	for caller, want := range map[string]object{"admin": {"k": "nobody's"}, "default": {"k": "nobody's"}, "ada": {"k": "Ada's"}, "Ada": {}} {
		same(t, f.callAs(caller, "storage/scan", `{}`), want)
	}
	_, err := f.tryAs("ada", "storage/scan", `{"shared": true}`)
	mentions(t, err, "only a plugin")

	id := f.callAs("ada", "memory/remember", `{"text": "The office is in Lyon"}`)
	for _, other := range []string{"", "admin", "bob"} {
		same(t, f.callAs(other, "memory/recall", `{"query": "office"}`), `{"facts": []}`)
		same(t, f.callAs(other, "memory/forget", id), `{"deleted": false}`)
	}
	has(t, string(f.callAs("ada", "memory/recall", `{"query": "office"}`)), "Lyon")

	tools := map[string]plugin.Func{"get": relayTo("storage/get"), "put": relayTo("storage/put")}
	must(t, f.Register(t.Context(), `{"name": "board", "version": "1.0.0", "dependencies": ["storage"], "tools": [{"name": "get"}, {"name": "put"}]}`, "", plugin.Plugin{Tools: tools}))
	f.callAs("ada", "board/put", `{"key": "k", "value": 1, "shared": true}`)
	same(t, f.callAs("bob", "board/get", `{"key": "k", "shared": true}`), 1)
	same(t, f.callAs("bob", "board/get", `{"key": "k"}`), `null`)
}

func relayTo(tool string) plugin.Func {
	return func(ctx context.Context, c plugin.Call, args json.RawMessage) (json.RawMessage, error) {
		return c.CallTool(ctx, tool, args)
	}
}

func TestCacheKeepsCallersApart(t *testing.T) {
	f := start(t, "cache")
	f.offer("source", map[string]plugin.Func{"count": counter(0), "echo": echo})
	f.configure("cache", `{"tools": ["source/*"], "max_kb": 1}`)
	counts := func() {
		t.Helper()
		for i, callers := range [][]string{{"", "admin", "default"}, {"ada"}, {"bob"}} {
			for _, caller := range callers {
				same(t, f.callAs(caller, "source/count", `{}`), i+1)
			}
		}
	}
	counts()
	for i := range 10 {
		f.callAs("greedy", "source/echo", object{"text": fmt.Sprint(i, strings.Repeat("x", 100*i))})
	}
	must(t, f.Reload(t.Context(), "cache", host.ReloadOptions{}))
	counts()
	same(t, f.callAs("ada", "cache/stats", `{}`), `{"entries": 1, "hits": 1, "misses": 1, "ttl": 300}`)
}

func TestCacheTakesOverAStateWithoutOwners(t *testing.T) {
	f := start(t, "cache")
	f.offer("source", map[string]plugin.Func{"count": counter(0)})
	f.configure("cache", `{"tools": ["source/*"]}`)
	file := filepath.Join(f.root, "plugins", "cache", "plugin.py")
	code := read(t, file)
	write(t, file, code+`
async def on_unload(ctx):
    key = hashlib.sha256(b'["app", "source/count", {}, {}]').hexdigest()
    entry = {"tool": "source/count", "time": time.time(), "result": "42"}
    return {"entries": [[key, entry]], "counts": {"hits": 5, "misses": 1}}
`)
	must(t, f.Reload(t.Context(), "cache", host.ReloadOptions{}))
	write(t, file, code)
	must(t, f.Reload(t.Context(), "cache", host.ReloadOptions{}))
	same(t, f.callAs("default", "source/count", `{}`), 42)
	same(t, f.callAs("ada", "source/count", `{}`), 1)
	same(t, f.callAs("admin", "cache/stats", `{}`), `{"entries": 1, "hits": 6, "misses": 1, "ttl": 300}`)
}

func TestGuardAndAuditLogKnowTheCaller(t *testing.T) {
	f := start(t, "permission-guard", "audit-log")
	f.offer("fs", map[string]plugin.Func{"read": echo, "drop": echo})
	f.configure("permission-guard", `{"deny": [
		{"tool": "read", "caller": "bot-*", "except_callers": ["bot-ok"]}, {"tool": "drop", "except_callers": ["ada"]}]}`)
	for _, test := range []struct {
		caller, tool string
		denied       bool
	}{
		{"bot-1", "read", true}, {"bot-ok", "read", false}, {"", "read", false},
		{"ada", "drop", false}, {"bob", "drop", true}, {"", "drop", true},
	} {
		if _, err := f.tryAs(test.caller, test.tool, `{}`); errors.Is(err, host.Denied) != test.denied {
			t.Errorf("%+v gave the error %v", test, err)
		}
	}
	first, _, _ := strings.Cut(read(t, filepath.Join(f.root, "state/data/audit-log/audit.jsonl")), "\n")
	has(t, first, `"caller":"bot-1"`, `"denied"`)
}
