package load

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

var teamCalls = flag.Int64("team-calls", 3_000, "how many calls the 20 callers make in all")

// books writes a line of its own for each call that it runs.
var books = rig.Plugin{
	Name:  "books",
	Tools: []rig.M{{"name": "enter"}, {"name": "audit"}, {"name": "erase", "risk": "high"}, {"name": "whose"}},
	Code: `
def on_load(ctx, state):
    global LEDGER
    LEDGER = os.open(STAGE / "ledger", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

def enter(ctx, args):
    os.write(LEDGER, f"{ctx.caller} books/{ctx.event} {args['n']}\n".encode())
    return ctx.caller

def whose(ctx, args):
    return ctx.caller

audit = erase = enter`,
}

// A member is a caller who makes one call at a time, and notes each.
type member struct {
	name    string
	overMCP bool
	audits  bool // its list has books/audit
	dice    *rand.Rand
	calls   []teamCall
}

type teamCall struct {
	tool, outcome string // the outcome is "" if no answer came
	n             int
	ended         time.Time
}

type team struct {
	*testing.T
	host   *rig.Host
	client *http.Client
	made   atomic.Int64
}

func TestTwentyCallersAndAKill(t *testing.T) {
	t.Parallel()
	h := rig.New(t, books)
	for _, name := range []string{"cache", "storage"} {
		if err := os.CopyFS(h.Path("plugins/"+name), os.DirFS(filepath.Join(rig.Root(), "plugins", name))); err != nil {
			t.Fatal(err)
		}
	}
	h.Write("plugins/cache/config.json", `{"tools": ["books/whose"]}`)
	h.Set("callers.oncall", rig.M{"token": "token-oncall", "role": "approver"})
	members := make([]*member, 20)
	for i := range members {
		m := &member{name: fmt.Sprintf("member%02d", i), overMCP: i%2 == 1, audits: i%4 < 2, dice: rand.New(rand.NewPCG(1, uint64(i)))}
		tools := []string{"books/e*", "books/whose", "storage/*"}
		if m.audits {
			tools = append(tools, "books/audit")
		}
		h.Set("callers."+m.name, rig.M{"token": "token-" + m.name, "tools": tools})
		members[i] = m
	}
	tm := &team{T: t, host: h, client: &http.Client{Timeout: rig.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: len(members)}}}
	work := func(until int64) (wait func()) {
		var all sync.WaitGroup
		for _, m := range members {
			all.Go(func() {
				for tm.made.Load() < until && tm.act(m) && !t.Failed() {
				}
			})
		}
		return all.Wait
	}
	reach := func(calls int64) {
		for tm.made.Load() < calls && !t.Failed() {
			before := tm.made.Load()
			h.Until("calls are made", func() bool { return tm.made.Load() > before || t.Failed() })
		}
	}

	h.Start()
	began, wait := time.Now(), work(1<<62)
	reach(*teamCalls / 4)
	read := time.Now()
	h.Do("GET", "/v1/calls?last=1", nil).OK() // what has been answered is on disk once it can be read
	reach(max(*teamCalls/2, tm.made.Load()+100))
	killed := time.Now()
	h.Kill()
	wait()
	before := map[*member][]teamCall{}
	for _, m := range members {
		before[m] = slices.Clone(m.calls)
	}
	h.Start()
	restarted := time.Now()
	work(max(*teamCalls, tm.made.Load()+100))()
	tm.client.CloseIdleConnections()

	ledger := map[string]int{}
	for line := range strings.Lines(h.Read("stage/ledger")) {
		ledger[strings.TrimSpace(line)]++
	}
	lines, lost, oldest := len(ledger), 0, time.Duration(0)
	for _, m := range members {
		early, late := tm.records(m, restarted)
		after := m.calls[len(before[m]):]
		if rest := tm.match(m, after, late, ledger); len(rest) > 0 {
			t.Errorf("%s: %d calls after the restart have no record", m.name, len(rest))
		}
		for _, c := range tm.match(m, before[m], early, ledger) {
			ran := ledger[m.line(c)] > 0
			delete(ledger, m.line(c))
			switch {
			case c.tool == "books/erase" && ran:
				t.Errorf("%s: an approved call ran, and has no record", m.name)
			case c.outcome != "" && c.ended.Before(read):
				t.Errorf("%s: %+v was lost, long before the kill", m.name, c)
			case c.outcome != "":
				lost, oldest = lost+1, max(oldest, killed.Sub(c.ended))
			}
		}
	}
	rig.Equal(t, "the lines of the ledger that no call explains", ledger, map[string]int{})
	t.Logf("%d calls in %s, %d in the ledger; the kill lost the records of %d answered calls, the oldest %s before it",
		tm.made.Load(), time.Since(began).Round(time.Second), lines, lost, oldest.Round(time.Millisecond))
}

func (m *member) line(c teamCall) string { return fmt.Sprintf("%s %s %d", m.name, c.tool, c.n) }

var approvalID = regexp.MustCompile(`plughost approve (\w+)`)

// act makes a call or two, and reports false once the host is gone.
func (tm *team) act(m *member) bool {
	n := len(m.calls)
	args := rig.M{"n": n}
	switch roll := m.dice.IntN(100); {
	case roll < 1:
		id := approvalID.FindStringSubmatch(tm.call(m, "books/erase", args, n, "confirmation_required"))
		return id != nil && tm.host.DoAs("token-oncall", "POST", "/v1/approvals/"+id[1], rig.M{"approve": true}).Status == http.StatusOK &&
			tm.call(m, "books/erase", args, n, "ok", m.name) != ""
	case roll < 4: // all use one key
		return tm.call(m, "storage/put", rig.M{"key": "mine", "value": m.name}, n, "ok") != "" &&
			tm.call(m, "storage/get", rig.M{"key": "mine"}, n, "ok", m.name) != ""
	case roll < 15:
		return tm.call(m, "books/whose", rig.M{}, n, "ok", m.name) != ""
	case roll < 30 && !m.audits:
		return tm.call(m, "books/audit", args, n, "not_found") != ""
	case roll < 30:
		return tm.call(m, "books/audit", args, n, "ok", m.name) != ""
	}
	return tm.call(m, "books/enter", args, n, "ok", m.name) != ""
}

// call expects an outcome, and an answer that has the parts and names no other member. It returns "" if none came.
func (tm *team) call(m *member, tool string, args rig.M, n int, outcome string, parts ...string) string {
	path, body, alias := "/v1/tools/"+tool, args, strings.Replace(tool, "/", "__", 1)
	if m.overMCP {
		meta := rig.M{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": rig.M{}}
		path, body = "/mcp", rig.M{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": rig.M{"name": alias, "arguments": args, "_meta": meta}}
	}
	encoded, _ := json.Marshal(body)
	request, _ := http.NewRequest("POST", tm.host.URL+path, strings.NewReader(string(encoded)))
	request.Header = http.Header{
		"Authorization": {"Bearer token-" + m.name}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {alias},
	}
	var told json.RawMessage
	response, err := tm.client.Do(request)
	if err == nil {
		err = json.NewDecoder(response.Body).Decode(&told)
		response.Body.Close()
	}
	if err != nil {
		m.calls = append(m.calls, teamCall{tool: tool, n: n})
		return ""
	}
	tm.made.Add(1)
	m.calls = append(m.calls, teamCall{tool, outcome, n, time.Now()})
	text := string(told)
	failed := strings.Contains(text, `"error"`) || strings.Contains(text, `"isError":true`)
	if failed != (outcome != "ok") || strings.Count(text, "member") != strings.Count(text, m.name) ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		tm.Errorf("%s called %s, and wanted %s with %q: %s", m.name, tool, outcome, parts, text)
	}
	return text
}

type teamRecord struct {
	Time          time.Time
	Tool, Outcome string
	ApprovedBy    string `json:"approved_by"`
}

// records returns a member's, from before a moment and from after it.
func (tm *team) records(m *member, moment time.Time) (early, late []teamRecord) {
	for query := (url.Values{"caller": {m.name}, "limit": {"1000"}}); ; {
		var page struct {
			Calls []teamRecord
			Next  string
		}
		tm.host.Do("GET", "/v1/calls?"+query.Encode(), nil).Decode(&page)
		for _, r := range page.Calls {
			if r.Time.Before(moment.Truncate(time.Millisecond)) {
				early = append(early, r)
			} else {
				late = append(late, r)
			}
		}
		if query.Set("after", page.Next); page.Next == "" || len(page.Calls) == 0 {
			return early, late
		}
	}
}

// match holds records against the first of the calls, one by one, and strikes those from the ledger. It returns the other calls.
func (tm *team) match(m *member, calls []teamCall, records []teamRecord, ledger map[string]int) []teamCall {
	if len(records) > len(calls) {
		tm.Fatalf("%s: %d records of %d calls", m.name, len(records), len(calls))
	}
	for i, r := range records {
		c, runs := calls[i], 0
		if r.Outcome == "ok" && r.Tool != "books/whose" && strings.HasPrefix(r.Tool, "books/") {
			runs = 1
		}
		approved := r.Tool == "books/erase" && r.Outcome != "confirmation_required"
		if r.Tool != c.tool || approved != (r.ApprovedBy == "oncall") {
			tm.Fatalf("%s: call %d is %+v, and its record %+v", m.name, i, c, r)
		}
		switch {
		case approved && r.Outcome == "unknown" && i == len(records)-1: // the kill came between its two writes
		case r.Outcome == "confirmation_required" && (c.outcome == r.Outcome || c.outcome == ""): // its line is that of the next call
			continue
		case r.Outcome != c.outcome && c.outcome != "" || ledger[m.line(c)] != runs:
			tm.Fatalf("%s: call %d is %+v, its record %+v, and the ledger has it %d times", m.name, i, c, r, ledger[m.line(c)])
		}
		delete(ledger, m.line(c))
	}
	return calls[len(records):]
}
