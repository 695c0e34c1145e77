package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

// private is in every argument, result, message and error of these tests.
const private = "for-no-collector"

// withTracedPlugins adds "mirror", an MCP server that answers with its _meta, and "front", which depends on it.
func withTracedPlugins(t *testing.T, h *rig.Host) {
	server := mcp.NewServer(&mcp.Implementation{Name: "mirror"}, nil)
	server.AddTool(&mcp.Tool{Name: "meta", InputSchema: M{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: r.Params.Meta}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{}, nil
	})
	server.AddResource(&mcp.Resource{Name: "file", URI: "file:///" + private}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: private}}}, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	h.Write("plugins/mirror/manifest.json", fmt.Sprintf(`{"name": "mirror", "version": "2.0.0", "mcp": {"url": %q}}`, web.URL))
	h.Put(rig.Plugin{
		Name: "front", Version: "1.2.3", Needs: M{"mirror": "*"}, Tools: []M{{"name": "trace"}, {"name": "jam"}},
		Manifest: M{"events": []any{M{"name": "pre_tool_call", "tools": []string{"front/relay"}}, "ping"}, "skills": []M{{"name": "plan", "description": "Plans"}}},
		Code: `
import os, plughost
def trace(ctx, args): return {**ctx.trace_headers, "env": dict(os.environ)}
def jam(ctx, args): raise plughost.ToolError(args["text"])
def plan(ctx, args): return ctx.call_tool("trace")
def ping(ctx, event): pass
def pre_tool_call(ctx, event):
    if "deny" in event["args"]: raise plughost.Deny(event["args"]["deny"])`,
	})
}

// send posts a body with more headers, given as names and values in turn.
func send(t *testing.T, h *rig.Host, path string, body M, headers ...string) (string, http.Header) {
	t.Helper()
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, h.URL+path, bytes.NewReader(text))
	request.Close = true
	headers = append([]string{"Authorization", "Bearer " + h.Token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ = io.ReadAll(response.Body)
	return string(text), response.Header
}

// openSession begins an MCP session in the trace 99, and returns what makes its requests.
func openSession(t *testing.T, h *rig.Host) (id string, ask func(method string, params M, headers ...string) string) {
	hello := M{"protocolVersion": "2025-06-18", "capabilities": M{}, "clientInfo": M{"name": "test", "version": "1"}}
	_, answer := send(t, h, "/mcp", M{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}, "Traceparent", traceparent(99))
	id = answer.Get("Mcp-Session-Id")
	send(t, h, "/mcp", M{"jsonrpc": "2.0", "method": "notifications/initialized"}, "Mcp-Session-Id", id)
	requests := 0
	return id, func(method string, params M, headers ...string) string {
		requests++
		text, _ := send(t, h, "/mcp", M{"jsonrpc": "2.0", "id": requests, "method": method, "params": params}, append(headers, "Mcp-Session-Id", id)...)
		return text
	}
}

func TestTraces(t *testing.T) {
	done := modelserver.Raw(`{"model": "scripted-1", "usage": {"prompt_tokens": 12, "completion_tokens": 3}, "choices": [{"message": {"content": "` + private + `"}, "finish_reason": "stop"}]}`)
	h, model := withModel(t, modelserver.Call(`front__relay {"tool": "mirror/meta"}`), done, modelserver.Refuse(400, "", private))
	c := startCollector(t)
	withTracedPlugins(t, h)
	h.Set("callers.ada", M{"token": "the-token-of-ada-0123456789"})
	h.Env = append(h.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_HEADERS=x-team="+collectorKey,
		"OTEL_SERVICE_NAME=gateway", "OTEL_RESOURCE_ATTRIBUTES=region=eu", "OTEL_BSP_SCHEDULE_DELAY=3600000") // so only the stop sends them
	h.Start()
	in := func(n int, path string, body M) string {
		text, _ := send(t, h, path, body, "Traceparent", traceparent(n), "Tracestate", "a=1", "Authorization", "Bearer the-token-of-ada-0123456789")
		return text
	}
	in(1, "/v1/run", M{"input": private, "session": "s"})
	in(2, "/v1/run", M{"input": private})
	seen := in(3, "/v1/tools/front/trace", M{})
	in(4, "/v1/tools/front/relay", M{"deny": private})
	in(4, "/v1/tools/jam", M{"text": private})
	in(4, "/v1/tools/nobody/%ff", M{})
	in(5, "/v1/events/ping", M{"text": private})
	session, ask := openSession(t, h)
	meta := ask("tools/call", M{"name": "mirror__meta", "_meta": M{"traceparent": traceparent(6), "tracestate": "b=2"}}, "Traceparent", traceparent(7))
	ask("tools/call", M{"name": "front__plan"}, "Traceparent", traceparent(8))
	ask("prompts/get", M{"name": "mirror__greet"}, "Traceparent", traceparent(8))
	ask("resources/read", M{"uri": "file:///" + private}, "Traceparent", traceparent(8))
	ask("tools/call", M{"name": "nothing"}, "Traceparent", traceparent(8))
	ask("tools/call", M{"name": "front__info"})
	h.Stop()

	for n, want := range map[int]string{
		1: "invoke_agent default(chat scripted, execute_tool front/relay(hook front/pre_tool_call, execute_tool mirror/meta), chat scripted)",
		2: "invoke_agent default!(chat scripted!)",
		4: "execute_tool front/relay!(hook front/pre_tool_call), execute_tool front/jam!, execute_tool!",
		5: "emit ping(hook front/ping)",
		6: "tools/call mirror/meta", 7: "", 99: "",
		8: "tools/call front/plan(execute_tool front/trace), prompts/get mirror/greet, resources/read, tools/call!",
	} {
		rig.Equal(t, fmt.Sprint("the trace ", n), c.tree(traceparent(n)), want)
	}
	has := func(s *tracepb.Span, parts ...string) {
		t.Helper()
		rig.Contains(t, attributes(s.GetAttributes()), parts...)
	}
	has(c.at(traceparent(1), 0), "gen_ai.operation.name=invoke_agent", "gen_ai.agent.name=default", "gen_ai.conversation.id=~ada~s", "plughost.caller=ada")
	has(c.at(traceparent(1), 0, 2), "gen_ai.request.model=scripted", "gen_ai.response.model=scripted-1", "input_tokens=12", "output_tokens=3", "finish_reasons=stop")
	has(c.at(traceparent(1), 0, 1, 1), "gen_ai.tool.name=mirror/meta", "plughost.caller=ada", "plughost.source=plugin:front", "plughost.plugin.version=2.0.0", "mcp.method.name=tools/call")
	has(c.at(traceparent(4), 0), "error.type=denied", "plughost.stage=pre_tool_call")
	has(c.at(traceparent(4), 0, 0), "plughost.outcome=denied", "plughost.plugin.version=1.2.3")
	has(c.at(traceparent(4), 1), "error.type=tool_error")
	served := c.at(traceparent(6), 0)
	has(served, "mcp.session.id="+session, "mcp.protocol.version=2025-06-18", "gen_ai.operation.name=execute_tool", "plughost.caller=admin")
	rig.Contains(t, c.service, "service.name=gateway", "region=eu")
	rig.Equal(t, "the kind of a span of the MCP door", served.GetKind(), tracepb.Span_SPAN_KIND_SERVER)
	rig.Equal(t, "its link", fmt.Sprintf("%x", served.GetLinks()[0].GetTraceId()), fmt.Sprintf("%032x", 7))

	rig.Equal(t, "the model's traceparent", model.Requests()[0].HTTP.Header.Get("Traceparent"), header(c.at(traceparent(1), 0, 0)))
	rig.Contains(t, model.Requests()[1].Last(), header(c.at(traceparent(1), 0, 1, 1)), "a=1")
	rig.Contains(t, seen, header(c.at(traceparent(3), 0)), `"tracestate":"a=1"`)
	rig.Contains(t, meta, header(served), "b=2")
	rig.Lacks(t, c.bodies, private)
	rig.Lacks(t, h.Log()+seen+c.bodies, collectorKey)
	rig.Lacks(t, h.Log(), "lost")
}

func TestATraceGetsThroughWhileTracesAreOff(t *testing.T) {
	h, model := withModel(t, modelserver.Say("done"))
	withTracedPlugins(t, h)
	h.Env = append(h.Env, "OTEL_TRACES_EXPORTER=zipkin")
	h.Start()
	defer h.Stop()
	in := func(parent, path string, body M) string {
		text, _ := send(t, h, path, body, "Traceparent", parent)
		return text
	}
	rig.Contains(t, in(traceparent(1), "/v1/tools/front/trace", M{}), traceparent(1))
	rig.Contains(t, in(traceparent(2), "/v1/tools/front/relay", M{"tool": "mirror/meta"}), traceparent(2))
	rig.Lacks(t, in("00-malformed", "/v1/tools/front/trace", M{}), "traceparent", "error")
	in(traceparent(3), "/v1/run", M{"input": "hello"})
	rig.Equal(t, "the model's traceparent", model.Requests()[0].HTTP.Header.Get("Traceparent"), traceparent(3))
	_, ask := openSession(t, h)
	for _, tool := range []string{"front__trace", "mirror__meta"} {
		rig.Contains(t, ask("tools/call", M{"name": tool, "_meta": M{"traceparent": traceparent(4)}}, "Traceparent", traceparent(5)), traceparent(4))
		rig.Lacks(t, ask("tools/call", M{"name": tool}), "traceparent", "error")
	}
	rig.Contains(t, h.Log(), "traces are off", "OTEL_TRACES_EXPORTER", "zipkin", "otlp, none")
}
