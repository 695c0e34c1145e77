package history

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
	"github.com/plughost/plughost/server"
)

// BenchmarkMillion queries a million calls of 20 callers and 200 tools over 29 days, and 100,000 entries.
func BenchmarkMillion(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { million(b, open(b, b.TempDir())) })
	b.Run("postgres", func(b *testing.B) { million(b, join(b, pgtest.URL(b), b.TempDir(), "web-1")) })
}

func million(b *testing.B, f fixture) {
	const total, span = 1_000_000, 29 * 24 * time.Hour
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-span)
	var batch []inspect.CallRecord
	for i := range total {
		c := call(i)
		c.Time, c.DurationMS = start.Add(span/total*time.Duration(i)), random.ExpFloat64()*20
		c.Caller, c.Tool = fmt.Sprint("caller", random.IntN(20)), fmt.Sprintf("plugin%d/tool%d", random.IntN(20), random.IntN(10))
		if random.IntN(50) == 0 {
			c.Outcome = "timeout"
		}
		if i%100_000 == 99 {
			c.Caller, c.Tool = "rare", "seldom/used"
		}
		if batch = append(batch, c); len(batch) == 10_000 {
			f.put(batch)
			batch = batch[:0]
		}
	}
	size := f.size()
	for i := range 100_000 {
		if f.AddEntry(inspect.JournalEntry{Plugin: fmt.Sprint("plugin", i%20), Version: "1.0.0", State: "active", Reason: "its code changed"}); i%5000 == 0 {
			f.settle()
		}
	}
	if f = f.reopen(); f.fleet != nil {
		b.Logf("recording, shipping and packing took %v", time.Since(start.Add(span)))
		pgtest.Exec(b, f.url, `ANALYZE`)
		size = pgtest.Query[int64](b, f.url, `SELECT pg_total_relation_size('plughost_calls') + pg_total_relation_size('plughost_packs')`)
	}
	day, page := inspect.Period{Since: time.Now().Add(-24 * time.Hour)}, inspect.Paging{Limit: 1000}
	run := func(name string, query func() (any, error)) {
		b.Run(name, func(b *testing.B) {
			before := processorTime()
			for b.Loop() {
				_, err := query()
				f.must(err)
			}
			b.ReportMetric((processorTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(size)/(1<<20), "MB")
		})
	}
	for _, row := range []struct {
		name  string
		query inspect.CallQuery
	}{
		{"rare_caller", inspect.CallQuery{Caller: "rare"}},
		{"rare_tool", inspect.CallQuery{Tool: "seldom/*"}},
		{"common_caller", inspect.CallQuery{Caller: "caller7"}},
		{"common_tool", inspect.CallQuery{Tool: "plugin3/tool3"}},
		{"caller_since", inspect.CallQuery{Caller: "caller7", Period: day}},
		{"caller_tool_outcome", inspect.CallQuery{Caller: "caller7", Tool: "plugin3/tool3", Outcomes: []string{"timeout"}}},
	} {
		row.query.Paging = page
		run(row.name, func() (any, error) { return f.Calls(b.Context(), row.query) })
	}
	run("summary_all", func() (any, error) { return f.Summary(b.Context(), inspect.CallQuery{}) })
	if f.fleet != nil {
		run("summary_all_uncached", func() (any, error) {
			f.fleet.packs.mu.Lock()
			f.fleet.packs.packs, f.fleet.packs.size = nil, 0
			f.fleet.packs.mu.Unlock()
			return f.Summary(b.Context(), inspect.CallQuery{})
		})
	}
	run("summary_day", func() (any, error) { return f.Summary(b.Context(), inspect.CallQuery{Period: day}) })
	run("journal_search", func() (any, error) { return f.Entries(b.Context(), inspect.JournalQuery{Search: "crash"}) })
	run("journal_outcome", func() (any, error) {
		return f.Entries(b.Context(), inspect.JournalQuery{Outcomes: []string{"crashed"}, Period: day})
	})
}

// BenchmarkOpen is what the history adds to the start of a host.
func BenchmarkOpen(b *testing.B) {
	for _, state := range []string{"new", "existing"} {
		b.Run(state, func(b *testing.B) {
			for dir := b.TempDir(); b.Loop(); {
				f := open(b, dir)
				b.StopTimer()
				if f.must(f.Close()); state == "new" {
					dir = b.TempDir()
				}
				b.StartTimer()
			}
		})
	}
}

// BenchmarkCost calls a Go plugin in turn through a host with a history and one without. It reports
// how much more time a call takes, and how much more processor time this process does, writer included.
func BenchmarkCost(b *testing.B) {
	plugins := b.TempDir()
	if err := os.CopyFS(filepath.Join(plugins, "greeter"), os.DirFS("../../../../testdata/plugins/greeter")); err != nil {
		b.Fatal(err)
	}
	store := open(b, b.TempDir())
	store.must(store.Close())
	store.Store = New(roomy(), store.log)
	urls := [2]string{serve(store, plugins, nil), serve(store, plugins, store.Store)}
	for door, request := range map[string][2]string{
		"http": {"/v1/tools/greeter/greet", `{"name": "Ada"}`},
		"mcp":  {"/mcp", `{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "greeter__greet", "arguments": {"name": "Ada"}}}`},
	} {
		b.Run(door, func(b *testing.B) {
			const round = 500
			var sessions [2]string
			for i, url := range urls {
				sessions[i] = post(b, url+"/mcp", "", `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
					{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}}`)
			}
			var took, used [2]time.Duration
			for b.Loop() {
				for i, url := range urls {
					began, before := time.Now(), processorTime()
					for range round {
						post(b, url+request[0], sessions[i], request[1])
					}
					store.catchUp(b.Context())
					took[i], used[i] = took[i]+time.Since(began), used[i]+processorTime()-before
				}
			}
			b.ReportMetric(float64(took[0].Microseconds())/float64(b.N*round), "µs/call")
			b.ReportMetric(float64((used[1]-used[0]).Microseconds())/float64(b.N*round), "cpu-µs-more/call")
			b.ReportMetric(100*(took[1]-took[0]).Seconds()/took[0].Seconds(), "%-time")
			b.ReportMetric(100*(used[1]-used[0]).Seconds()/used[0].Seconds(), "%-cpu")
		})
	}
}

const token = "the-token-of-the-benchmark"

func serve(f fixture, plugins string, history host.History) (url string) {
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{plugins}}, History: history})
	f.must(err)
	web := httptest.NewServer(server.New(h, server.Options{Tokens: []string{token}}))
	f.Cleanup(func() { _ = h.Close(f.Context()); web.Close() })
	f.must(h.Settle(f.Context()))
	return web.URL
}

func post(b *testing.B, url, session, body string) (newSession string) {
	r, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	r.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session},
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); !strings.Contains(string(text), `"result"`) {
		b.Fatalf("%s: %s", response.Status, text)
	}
	return response.Header.Get("Mcp-Session-Id")
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
