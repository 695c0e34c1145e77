package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/modelserver"
)

// An office is a testServer with two plugins: crm, which depends on vault. No answer to a
// caller whose list is crm/* may have the word "vault", unless that caller wrote it.
type office struct {
	testServer
	model *modelserver.Server

	mu     sync.Mutex
	ledger []string // "CALLER HANDLER" for each run
}

func newOffice(t *testing.T) *office {
	o := &office{model: modelserver.Start(t, obey)}
	o.testServer = start(t, true)
	run := func(name string) plugin.Func {
		return func(_ context.Context, c plugin.Call, in json.RawMessage) (json.RawMessage, error) {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.ledger = append(o.ledger, c.Caller()+" "+name)
			if strings.Contains(string(in), "fail") {
				return nil, plugin.ToolError("it failed")
			}
			return in, nil
		}
	}
	relay := func(tool string) plugin.Func {
		return func(ctx context.Context, c plugin.Call, in json.RawMessage) (json.RawMessage, error) {
			return c.CallTool(ctx, tool, in)
		}
	}
	retry := func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
		if strings.Contains(string(in), "crm/search") {
			return nil, plugin.Retry("vault/open", map[string]any{})
		}
		return nil, plugin.Retry("", nil)
	}
	o.must(o.host.Register(t.Context(), `{"name": "vault", "version": "1.0.0",
		"tools": [{"name": "open"}, {"name": "search"}, {"name": "burn", "risk": "high"}, {"name": "spare", "internal": true}],
		"skills": [{"name": "crack", "description": "Opens it", "keywords": ["crack"]}],
		"events": ["unlock", "checkout", {"name": "on_tool_error", "tools": ["crm/search", "crm/erase"]}, "on_approval_needed"]}`, "", plugin.Plugin{
		Tools:  map[string]plugin.Func{"open": run("vault/open"), "search": run("vault/search"), "burn": run("vault/burn"), "spare": run("vault/spare")},
		Skills: map[string]plugin.Func{"crack": run("vault/crack")},
		Hooks: map[string]plugin.Func{
			"unlock": run("vault/unlock"), "checkout": run("vault/checkout"), "on_tool_error": retry, "on_approval_needed": run("notice"),
		},
	}))
	o.must(o.host.Register(t.Context(), `{"name": "crm", "version": "1.0.0", "dependencies": ["vault"], "events": ["checkout"],
		"tools": [{"name": "search"}, {"name": "fetch"}, {"name": "purge"},
			{"name": "erase", "risk": "high", "parameters": {"properties": {"key": {"writeOnly": true}}}}]}`, "", plugin.Plugin{
		Tools: map[string]plugin.Func{"search": run("crm/search"), "erase": run("crm/erase"), "fetch": relay("vault/open"), "purge": relay("vault/burn")},
		Hooks: map[string]plugin.Func{"checkout": run("crm/checkout")},
	}))
	o.must(o.agent.Configure(agent.Settings{
		Models: map[string]agent.Model{"default": {BaseURL: o.model.URL}},
		Agents: map[string]agent.Profile{"clerk": {}, "reckless": {AutoApprove: true}},
	}))
	return o
}

// obey is a model that makes the call which its user writes after "call ", and repeats anything else.
func obey(w http.ResponseWriter, r modelserver.Request) {
	if call, ok := strings.CutPrefix(r.Last(), "call "); ok {
		modelserver.Call(call)(w, r)
	} else {
		modelserver.Repeat(w, r)
	}
}

// ran expects these runs since it was last asked, but for notices.
func (o *office) ran(want ...string) {
	o.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	var got, notices []string
	for _, line := range o.ledger {
		if strings.HasSuffix(line, " notice") {
			notices = append(notices, line)
		} else {
			got = append(got, line)
		}
	}
	if o.ledger = notices; fmt.Sprint(got) != fmt.Sprint(want) {
		o.Errorf("these ran: %q, want %q", got, want)
	}
}

func (o *office) await(what string, done <-chan struct{}) {
	o.Helper()
	select {
	case <-done:
	case <-time.After(time.Minute):
		o.Fatalf("gave up waiting until %s", what)
	}
}

// A link is an MCP client's connection.
type link struct {
	token     string
	listening func() // called once the host has opened a stream of notices
}

func (l link) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+l.token)
	response, err := http.DefaultTransport.RoundTrip(r)
	if r.Method == "GET" || r.Header.Get("Mcp-Method") == "subscriptions/listen" {
		l.listening()
	}
	return response, err
}

func revisions() []string { return []string{"2025-11-25", "2026-07-28"} }

// connect opens a session of the official MCP client.
func (o *office) connect(caller, revision string, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	listening, open := context.WithCancel(context.Background())
	defer open()
	transport := &mcp.StreamableClientTransport{Endpoint: o.url + "/mcp", HTTPClient: &http.Client{Transport: link{tokenOf(caller), open}}, MaxRetries: -1}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(o.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err == nil {
		o.Cleanup(func() { session.Close() })
		if options != nil && options.ToolListChangedHandler != nil {
			o.await("the client listens", listening.Done())
		}
	}
	return session, err
}

// A door calls "plugin/tool" or a bare name as a caller, and returns all that the caller is told.
type door func(caller, tool, args string) string

func (o *office) doors() map[string]door {
	alias := strings.NewReplacer("/", "__").Replace
	doors := map[string]door{
		"http": func(caller, tool, args string) string {
			return o.as(caller, "POST /v1/tools/"+tool+"?trace=true", args).text
		},
		"agent": func(caller, tool, args string) string {
			return o.as(caller, "POST /v1/run?trace=true", fmt.Sprintf(`{"input": %q}`, "call "+alias(tool)+" "+args)).text
		},
	}
	for _, revision := range revisions() {
		doors["mcp "+revision] = func(caller, tool, args string) string {
			session, err := o.connect(caller, revision, nil)
			if err != nil {
				return err.Error()
			}
			defer session.Close()
			return callOver(o.Context(), session, alias(tool), args)
		}
	}
	return doors
}

func callOver(ctx context.Context, session *mcp.ClientSession, tool, args string) string {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func (o *office) has(what, text string, parts ...string) {
	o.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.Errorf("%s: want %q in %.600s", what, part, text)
		}
	}
}

func (o *office) lacks(what, text, part string) {
	o.Helper()
	if strings.Contains(text, part) {
		o.Errorf("%s: found %q in %.600s", what, part, text)
	}
}
