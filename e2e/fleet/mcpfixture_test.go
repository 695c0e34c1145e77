package fleet

//lint:file-ignore SA1019 Logging is deprecated, and in wide use.

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const (
	withSessions, withoutSessions = "2025-11-25", "2026-07-28"
	mcpToken, otherMCPToken       = "the-token-of-ada", "the-token-of-bob"
	followedURI, linkedURI        = "doc://followed", "unlisted://linked"
)

// An upstream is the official SDK's server, which each host has as the plugin "s".
type upstream struct {
	*mcp.Server
	url                           string
	wipes, lingering, subscribers atomic.Int64
	release                       chan struct{} // ends a call of wipe that waits
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{release: make(chan struct{})}
	u.Server = mcp.NewServer(&mcp.Implementation{Name: "s"}, &mcp.ServerOptions{
		SupportedProtocolVersions: []string{withSessions},
		SubscribeHandler:          func(context.Context, *mcp.SubscribeRequest) error { u.subscribers.Add(1); return nil },
		UnsubscribeHandler:        func(context.Context, *mcp.UnsubscribeRequest) error { u.subscribers.Add(-1); return nil },
	})
	add := func(name string, run func(context.Context, *mcp.CallToolRequest) mcp.Content) {
		u.AddTool(&mcp.Tool{Name: name, InputSchema: rig.M{"type": "object"}}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{run(ctx, r)}}, nil
		})
	}
	text := func(parts ...any) mcp.Content { return &mcp.TextContent{Text: fmt.Sprint(parts...)} }
	add("log", func(ctx context.Context, r *mcp.CallToolRequest) mcp.Content {
		r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: "chatter"})
		r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: "alarm"})
		return text("logged")
	})
	add("wipe", func(_ context.Context, r *mcp.CallToolRequest) mcp.Content {
		if u.wipes.Add(1); strings.Contains(string(r.Params.Arguments), "wait") {
			<-u.release
		}
		return text("wiped")
	})
	add("ask", func(ctx context.Context, r *mcp.CallToolRequest) mcp.Content {
		answer, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Who?", RequestedSchema: rig.M{"type": "object", "properties": rig.M{}}})
		if err != nil {
			return text(err)
		}
		return text("heard ", answer.Action)
	})
	add("linger", func(ctx context.Context, _ *mcp.CallToolRequest) mcp.Content {
		u.lingering.Add(1)
		defer u.lingering.Add(-1)
		<-ctx.Done()
		return text()
	})
	add("link", func(context.Context, *mcp.CallToolRequest) mcp.Content {
		return &mcp.ResourceLink{URI: linkedURI, Name: "linked"}
	})
	u.AddResource(&mcp.Resource{URI: followedURI, Name: "followed"}, nil)
	u.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			if read, ok := r.(*mcp.ReadResourceRequest); ok {
				return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: read.Params.URI, Text: "its text"}}}, nil
			}
			return next(ctx, method, r)
		}
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return u.Server }, nil))
	t.Cleanup(web.Close)
	u.url = web.URL
	return u
}

// put gives a host the server under a name.
func (u *upstream) put(h *rig.Host, name string) {
	h.Write("plugins/"+name+"/manifest.json", mcpJSON(rig.M{
		"name": name, "version": "1.0.0", "mcp": rig.M{"url": u.url}, "tools": []rig.M{{"name": "wipe", "confirm": true}},
	}))
}

func mcpJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// An mcpClient speaks HTTP itself, so that the test says which host gets each request.
type mcpClient struct {
	t              *testing.T
	token, session string // a stateless client has no session
}

func beginSession(t *testing.T, h *rig.Host) mcpClient {
	t.Helper()
	c := mcpClient{t: t, token: mcpToken}
	hello := rig.M{"protocolVersion": withSessions, "capabilities": rig.M{"elicitation": rig.M{}}, "clientInfo": rig.M{"name": "test", "version": "1"}}
	reply := c.send(h, "POST", rig.M{"id": 1, "method": "initialize", "params": hello})
	rig.Contains(t, reply.all(), withSessions)
	c.session = reply.Header.Get("Mcp-Session-Id")
	return c
}

// request sends one with the id 1.
func (c mcpClient) request(h *rig.Host, method string, params rig.M) *mcpReply {
	c.t.Helper()
	if c.session != "" {
		return c.send(h, "POST", rig.M{"id": 1, "method": method, "params": params})
	}
	params["_meta"] = rig.M{mcp.MetaKeyProtocolVersion: withoutSessions, mcp.MetaKeyClientCapabilities: rig.M{"elicitation": rig.M{}}}
	name, _ := params["name"].(string)
	return c.send(h, "POST", rig.M{"id": 1, "method": method, "params": params}, "Mcp-Protocol-Version", withoutSessions, "Mcp-Method", method, "Mcp-Name", name)
}

func (c mcpClient) call(h *rig.Host, tool string) *mcpReply {
	c.t.Helper()
	return c.request(h, "tools/call", rig.M{"name": "s__" + tool})
}

// send takes further headers as names and values.
func (c mcpClient) send(h *rig.Host, method string, message rig.M, headers ...string) *mcpReply {
	c.t.Helper()
	var body string
	if message != nil {
		message["jsonrpc"] = "2.0"
		body = mcpJSON(message)
	}
	request, _ := http.NewRequestWithContext(c.t.Context(), method, h.URL+"/mcp", strings.NewReader(body))
	request.Close = true
	headers = append(headers, "Authorization", "Bearer "+c.token, "Mcp-Session-Id", c.session,
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Client{Timeout: rig.Patience}).Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { response.Body.Close() })
	return &mcpReply{response, c.t, bufio.NewReader(response.Body)}
}

// background runs what waits for the test, and returns how to wait for that.
func background(t *testing.T, run func()) (wait func()) {
	var group sync.WaitGroup
	group.Go(run)
	t.Cleanup(group.Wait)
	return group.Wait
}

type mcpReply struct {
	*http.Response
	t     *testing.T
	lines *bufio.Reader
}

// all returns what is left, once the reply has ended cleanly.
func (r *mcpReply) all() string {
	r.t.Helper()
	text, err := io.ReadAll(r.lines)
	if err != nil {
		r.t.Errorf("reading the reply: %v, after %s", err, text)
	}
	return string(text)
}

// until returns the next line that has a part.
func (r *mcpReply) until(part string) string {
	r.t.Helper()
	for passed := ""; ; {
		line, err := r.lines.ReadString('\n')
		if strings.Contains(line, part) {
			return strings.TrimSpace(line)
		} else if passed += line; err != nil {
			r.t.Fatalf("waiting for %s: %v, after %s", part, err, passed)
		}
	}
}

// question returns a session's next question, as the message that answers it.
func (r *mcpReply) question(action string) rig.M {
	r.t.Helper()
	var asked struct{ ID any }
	json.Unmarshal([]byte(strings.TrimPrefix(r.until("elicitation/create"), "data:")), &asked)
	return rig.M{"id": asked.ID, "result": rig.M{"action": action}}
}

// retry returns the parameters that accept a stateless client's question.
func (r *mcpReply) retry(call rig.M) rig.M {
	r.t.Helper()
	var asked struct {
		Result struct {
			RequestState  string
			InputRequests rig.M
		}
	}
	json.Unmarshal([]byte(r.until("input_required")), &asked)
	answers := rig.M{}
	for key := range asked.Result.InputRequests {
		answers[key] = rig.M{"action": "accept"}
	}
	return rig.M{"name": call["name"], "arguments": call["arguments"], "requestState": asked.Result.RequestState, "inputResponses": answers}
}
