package load

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// measure runs work on a new host, and reports what the host's own process took.
func measure(b *testing.B, work func(*rig.Host), plugins ...rig.Plugin) {
	h := rig.New(b, append(plugins, sink())...)
	h.Write("plugins/server/server.py", server)
	h.Write("plugins/server/manifest.json", `{"name": "server", "version": "1.0.0", "timeout": "5m", "mcp": {"command": "python3", "args": ["server.py"]}}`)
	h.Start()
	_, before := h.Usage()
	for b.Loop() {
		work(h)
	}
	peak, after := h.Usage()
	b.ReportMetric(float64(peak)/mb, "peak-MB")
	b.ReportMetric((after-before).Seconds()/float64(b.N), "cpu-s/op")
}

func numbers() string { return list(15*mb, "1") }
func keys() string    { return object("1") }

func object(value string) string {
	return "{" + series(15*mb, func(i int) string { return `"` + strconv.FormatInt(int64(i), 36) + `":` + value }) + "}"
}

func nested(depth int, value string) string {
	return strings.Repeat("[", depth) + value + strings.Repeat("]", depth)
}

func counting(size int, format string) string {
	return "[" + series(size, func(i int) string { return fmt.Sprintf(format, i+1) }) + "]"
}

func embeddings() string {
	vector := "[" + series(1536*12, func(i int) string { return fmt.Sprintf("%.9f", math.Sin(float64(i))) }) + "]"
	return list(15*mb, vector)
}

// signs returns vectors that differ only in their signs.
func signs() string {
	return "[" + series(mb/4, func(i int) string {
		return "[" + strings.NewReplacer("0", "-1,", "1", "1,").Replace(fmt.Sprintf("%013b", i)) + "1]"
	}) + "]"
}

// BenchmarkArguments calls a tool once. The status is 200 for what its schema allows.
func BenchmarkArguments(b *testing.B) {
	for _, row := range []struct {
		name, tool string
		value      func() string
	}{
		{"wrong_4MB", "strings", func() string { return list(4*mb, "1") }},
		{"wrong_15MB", "strings", numbers},
		{"numbers", "numbers", numbers},
		{"embeddings", "vectors", embeddings},
		{"records", "records", func() string { return counting(15*mb, `{"id":%d,"name":"n"}`) }},
		{"unchecked_numbers", "anything", numbers},
		{"unchecked_keys", "anything", keys},
		{"unknown_keys", "closed", keys},
		{"long_key", "closed", func() string { return `{"` + strings.Repeat("k", 15*mb) + `":1}` }},
		{"unique_numbers", "unique", func() string { return counting(15*mb, "%d") }},
		{"unique_signs", "unique", signs},
		{"deep", "tree", func() string { return nested(95, counting(mb, "%d")) }},
		{"exponents", "tree", func() string { return counting(15*mb, "%de990") }},
		{"doubling", "doubling", func() string { return nested(95, "1") }},
		{"doubling_wide", "doubling", func() string { return "[" + nested(18, "1") + "," + list(mb, "[[]]") + "]" }},
	} {
		b.Run(row.name, func(b *testing.B) {
			body := argument(row.value())
			var got answer
			measure(b, func(h *rig.Host) { got = send(h, h.Token, "POST /v1/tools/sink/"+row.tool, strings.NewReader(body)) })
			b.ReportMetric(float64(got.status), "status")
		})
	}
}

// server is an MCP server whose one tool returns 15 MB.
const server = `
import json, sys

for request in map(json.loads, sys.stdin):
    answer = {
        "initialize": lambda: {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": lambda: {"tools": [{"name": "produce", "inputSchema": {"type": "object"}}]},
        "tools/call": lambda: {"content": [], "structuredContent": {"v": [{"a": 1}] * 1_500_000}},
    }.get(request["method"])
    reply = {"result": answer()} if answer else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)`

// BenchmarkDoors sends 15 MB of short values wherever JSON comes in, past a hook on every tool.
func BenchmarkDoors(b *testing.B) {
	listener := rig.Plugin{Name: "listener", Manifest: rig.M{"timeout": "5m", "events": []string{"work", "pre_tool_call", "post_tool_call", "on_tool_done"}}, Code: `
def work(ctx, event):
    pass

pre_tool_call = post_tool_call = on_tool_done = work`}
	for _, row := range []struct {
		name, request string
		body          func() string
	}{
		{"tool_numbers", "POST /v1/tools/sink/anything", func() string { return argument(numbers()) }},
		{"tool_keys", "POST /v1/tools/sink/anything", keys},
		{"result", "POST /v1/tools/sink/produce", func() string { return `{"count":5000000}` }},
		{"result_ambiguous", "POST /v1/tools/sink/produce", func() string { return `{"count":5000000,"surrogate":true}` }},
		{"confirmation", "POST /v1/tools/sink/risky", func() string { return argument(numbers()) }},
		{"server_result", "POST /v1/tools/server/produce", func() string { return `{}` }},
		{"event_numbers", "POST /v1/events/work", func() string { return argument(numbers()) }},
		{"event_keys", "POST /v1/events/work", keys},
		{"mcp_numbers", "POST /mcp", func() string { return mcpCall("anything", argument(numbers())) }},
		{"mcp_keys", "POST /mcp", func() string { return mcpCall("anything", keys()) }},
		{"mcp_meta", "POST /mcp", func() string { return mcpCall("anything", `{},"_meta":`+argument(list(15*mb, "{}"))) }},
		{"mcp_result", "POST /mcp", func() string { return mcpCall("produce", `{"count":5000000}`) }},
		{"run_parts", "POST /v1/run", func() string { return `{"input":` + list(15*mb, `{"a":1}`) + `}` }},
		{"run_headers", "POST /v1/run", func() string { return `{"input":"hi","headers":` + object(`""`) + `}` }},
		{"config", "PUT /v1/plugins/sink/config", func() string { return argument(numbers()) }},
	} {
		b.Run(row.name, func(b *testing.B) {
			body := row.body()
			var got answer
			measure(b, func(h *rig.Host) { got = send(h, h.Token, row.request, strings.NewReader(body), openSession(h)...) }, listener)
			b.ReportMetric(float64(got.status), "status")
		})
	}
}

// BenchmarkCrowd sends 40 requests at once: of 15 MB, or of what takes the most memory to check.
func BenchmarkCrowd(b *testing.B) {
	args := argument(`"` + strings.Repeat("x", 15*mb) + `"`)
	for _, row := range []struct {
		name, request, body string
		chunked             bool
	}{
		{"api", "POST /v1/tools/sink/anything", args, false},
		{"chunked", "POST /v1/tools/sink/anything", args, true},
		{"mcp", "POST /mcp", mcpCall("anything", args), false},
		{"wrong_tags", "POST /v1/tools/sink/tags", argument(list(mb/4, "1")), false},
	} {
		b.Run(row.name, func(b *testing.B) {
			var served atomic.Int64
			measure(b, func(h *rig.Host) {
				var callers sync.WaitGroup
				for range 40 {
					callers.Go(func() {
						var body io.Reader = strings.NewReader(row.body)
						if row.chunked {
							body = io.MultiReader(body)
						}
						if strings.Contains(send(h, h.Token, row.request, body, openSession(h)...).text, `"ok"`) {
							served.Add(1)
						}
					})
				}
				callers.Wait()
			})
			b.ReportMetric(float64(served.Load())/float64(b.N), "served/op")
		})
	}
}
