package mcpplugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/testdata/peers"
)

// newSSE returns a server of the HTTP+SSE transport.
func newSSE(t *testing.T) *remote {
	r := newRemote(t, mcp.StreamableHTTPOptions{})
	handler := mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return r.mcp.Load() }, nil)
	r.sse = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { handler.ServeHTTP(padded{w}, request) })
	return r
}

const padding = "17 MiB go here"

// padded puts that much in the place of padding. Under the race detector, the SDK
// would take much of a call's time limit to encode it.
type padded struct{ http.ResponseWriter }

func (w padded) Write(event []byte) (int, error) {
	before, after, found := bytes.Cut(event, []byte(padding))
	parts := [][]byte{before}
	if found {
		parts = append(parts, slices.Repeat([][]byte{bytes.Repeat([]byte("x"), 1<<20)}, 17)...)
	}
	_, err := new(net.Buffers(append(parts, after))).WriteTo(w.ResponseWriter)
	return len(event), err
}

func (w padded) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestSSE(t *testing.T) {
	t.Parallel()
	r := newSSE(t)
	s := start(t, r.manifest())
	s.call("s/run", nil)
	rig.Equal(t, "progress", s.progressOf("s/count", M{}), `{"progress":0.5}`)
	addTool(r.mcp.Load(), "huge", func(context.Context, *mcp.CallToolRequest) string { return padding })
	s.until("the new tool is listed", func() bool { return s.lists("s/huge") })

	ctx, cancel := context.WithCancel(t.Context())
	s.begin(ctx, "s/wait")
	s.until("the call runs", func() bool { return r.waiting.Load() == 1 })
	fails(t, s.try("s/huge", nil), host.TooLarge)
	cancel()
	s.until("the call is cancelled", func() bool { return r.waiting.Load() == 0 })

	r.on("tools/call", func(w http.ResponseWriter, _ *http.Request, _ string) { w.WriteHeader(http.StatusTooManyRequests) })
	fails(t, s.try("s/run", nil), host.Unavailable, "429")
	rig.Equal(t, "new sessions", s.reconnections(), 0)

	r.on("tools/call", func(w http.ResponseWriter, _ *http.Request, _ string) {
		r.runs.Add(1)
		w.WriteHeader(http.StatusAccepted)
	})
	running := s.begin(t.Context(), "s/run")
	s.until("the call is taken", func() bool { return r.runs.Load() == 2 })
	r.comeBack()
	r.restart("added")
	r.CloseClientConnections()
	fails(t, <-running, host.Unavailable)
	s.until("it is found again, without a call", func() bool { return s.lists("s/added") })
	s.call("s/added", nil)
	rig.Equal(t, "runs", r.runs.Load(), 3)
}

func TestTransportsAndEndpoints(t *testing.T) {
	t.Parallel()
	old, current, s := newSSE(t), newRemote(t, mcp.StreamableHTTPOptions{}), newStage(t, host.Settings{})
	at := func(url, transport string) M { return M{"mcp": M{"url": url, "transport": transport}} }
	must(t, s.load("s", at(old.URL, "sse")))
	refused(t, s.load("s", at(old.URL, "http")), "400")
	refused(t, s.load("s", at(current.URL, "sse")), "400")

	elsewhere := newSSE(t)
	misleading := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answerWith(w, 200, "text/event-stream", "event: endpoint\ndata: "+elsewhere.URL+"\n\n")
	}))
	defer misleading.Close()
	refused(t, s.load("s", M{"mcp": M{"url": misleading.URL}}), "another origin")
	rig.Equal(t, "connections to the other origin", elsewhere.connections.Load(), 0)
}

func TestSSEServersOfTheOfficialSDKs(t *testing.T) {
	t.Parallel()
	for program, script := range map[string]string{"node": "testdata/sse.mjs", peers.Python(t): "testdata/sse.py"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			server := exec.CommandContext(t.Context(), program, script)
			server.Env, server.Stderr = append(os.Environ(), "NODE_PATH="+peers.Modules(t)), t.Output()
			output, err := server.StdoutPipe()
			must(t, err)
			must(t, server.Start())
			t.Cleanup(func() { _ = server.Wait() })
			var port string
			_, err = fmt.Fscanln(output, &port)
			must(t, err)

			s := start(t, M{"mcp": M{"url": "http://127.0.0.1:" + port + "/sse"}})
			chunks := make(chan json.RawMessage, 1)
			result, err := s.NewTask(host.TaskOptions{Progress: func(chunk json.RawMessage) { chunks <- chunk }, Client: host.Client{
				Capabilities: json.RawMessage(`{"elicitation": {}}`),
				Ask: func(context.Context, string, []host.Question) ([]json.RawMessage, error) {
					return []json.RawMessage{[]byte(`{"action": "accept", "content": {"name": "Ada"}}`)}, nil
				},
			}}).CallTool(t.Context(), "s/greet", M{})
			must(t, err)
			rig.Contains(t, string(result), "Hello, Ada")
			rig.Equal(t, "progress", string(<-chunks), `{"progress":0.5}`)
		})
	}
}
