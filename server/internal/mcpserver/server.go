// Package mcpserver serves a host's tools, skills, prompts and resources to MCP
// clients.
//
// The official SDK speaks the protocol, but holds none of these. It could only
// replace them one by one, and its types drop what they do not know. So lists
// and calls are answered in a middleware, from one catalog, as raw JSON.
package mcpserver

import (
	"context"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server/internal/intake"
	"github.com/plughost/plughost/server/internal/pending"
)

const (
	// firstStateless is the first revision that has no sessions.
	firstStateless = "2026-07-28"
	revisionHeader = "Mcp-Protocol-Version"
	// source is what plugins see as the origin of a call.
	source = "mcp"
	// startTimeout is how long requests wait for a new host's plugins, so that
	// a client's first list is whole.
	startTimeout = 20 * time.Second
)

// Server is the MCP endpoint of one host. It ends when that host is closed.
type Server struct {
	host  *host.Host
	agent *agent.Agent // may be nil
	sdk   *mcp.Server

	// The SDK answers all of a handler's requests as streams, or all as plain JSON.
	// A session may need a stream at any time, and a stateless request only for progress.
	stateful, statelessStream, statelessJSON http.Handler

	sessions  sessions
	questions *pending.Questions[*call]
	backlog   intake.Backlog // the arguments of calls, which can outlast their requests

	started    chan struct{}
	refreshing sync.Mutex // held while catalog is replaced
	catalog    atomic.Pointer[catalog]
}

// New returns the endpoint of h. Without an agent it offers no skills.
func New(h *host.Host, a *agent.Agent) *Server {
	s := &Server{host: h, agent: a, started: make(chan struct{}), questions: pending.New[*call](confirmationTimeout, h.Closing())}
	s.sessions.byID = map[string]*activity{}
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: "plughost", Version: version()}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools:     &mcp.ToolCapabilities{ListChanged: true},
			Prompts:   &mcp.PromptCapabilities{ListChanged: true},
			Resources: &mcp.ResourceCapabilities{ListChanged: true},
		},
	})
	s.sdk.AddReceivingMiddleware(s.intercept)
	s.stateful = s.handler(mcp.StreamableHTTPOptions{})
	s.statelessStream = s.handler(mcp.StreamableHTTPOptions{Stateless: true})
	s.statelessJSON = s.handler(mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	go s.run()
	return s
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// run follows the host until it closes, and then ends every session.
func (s *Server) run() {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	_ = s.host.Settle(ctx) // what starts later is announced as a change
	cancel()
	s.catalog.Store(s.readCatalog())
	close(s.started)

	sweeps := time.NewTicker(sweepInterval)
	defer sweeps.Stop()
	for !isClosed(s.host.Closing()) {
		select {
		case <-s.current().outdated:
		case <-s.host.Closing():
		case <-sweeps.C:
			s.sessions.sweep(s.sdk.Sessions())
		}
	}
	<-s.host.Done()
	for session := range s.sdk.Sessions() {
		go session.Close() // it waits for its calls
	}
}

// intercept answers all that is about plugins, and leaves the protocol's own requests to the SDK.
func (s *Server) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		var answer func() (object, error)
		switch r := request.(type) {
		case *mcp.ListToolsRequest:
			answer = func() (object, error) { return uncached(object{"tools": s.current().tools}, r), nil }
		case *mcp.ListPromptsRequest:
			answer = func() (object, error) { return uncached(object{"prompts": s.current().prompts}, r), nil }
		case *mcp.ListResourcesRequest:
			answer = func() (object, error) { return uncached(object{"resources": s.current().resources}, r), nil }
		case *mcp.ListResourceTemplatesRequest:
			answer = func() (object, error) { return uncached(object{"resourceTemplates": s.current().templates}, r), nil }
		case *mcp.CallToolRequest:
			answer = func() (object, error) { return s.callTool(ctx, r) }
		case *mcp.GetPromptRequest:
			answer = func() (object, error) { return s.getPrompt(ctx, r) }
		case *mcp.ReadResourceRequest:
			answer = func() (object, error) { return s.readResource(ctx, r) }
		default:
			return next(ctx, method, request)
		}
		select {
		case <-s.started:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		fields, err := answer()
		if err != nil {
			return nil, s.protocolError(err)
		}
		return newResult(fields, request), nil
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
