// Package mcpserver serves a host's tools, skills, prompts and resources to MCP
// clients.
//
// The official SDK speaks the protocol, but holds none of these. It could only
// replace them one by one, and its types drop what they do not know. So lists
// and calls are answered in a middleware, from one catalog, as raw JSON.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/pending"
)

//lint:file-ignore SA1019 Clients and servers still use logging, sampling and roots.

const (
	// firstStateless is the first revision that has no sessions.
	firstStateless = "2026-07-28"
	lastStateful   = "2025-11-25"
	revisionHeader = "Mcp-Protocol-Version"
	sessionHeader  = "Mcp-Session-Id"
	// source is what plugins see as the origin of a call.
	source = "mcp"
)

// Server is the host as one caller sees it. It ends when that caller is revoked.
type Server struct {
	*Endpoint
	caller *access.Caller
	sdk    *mcp.Server

	// The SDK answers all of a handler's requests as streams, or all as plain JSON.
	// A session may need a stream at any time, and a stateless request only for progress and log messages.
	stateful, statelessStream, statelessJSON http.Handler

	sessions      sessions
	sender        mcp.MethodHandler // the SDK's own
	clients       sync.Map          // *mcp.ServerSession -> *client
	subscriptions atomic.Int64
	links         links
	questions     *pending.Questions[round, []json.RawMessage]

	refreshing sync.Mutex // held while catalog is replaced
	catalog    atomic.Pointer[catalog]
	announced  [lists]moment
}

func newServer(e *Endpoint, caller *access.Caller) *Server {
	s := &Server{Endpoint: e, caller: caller, questions: pending.New[round, []json.RawMessage](answerTimeout, e.desk)}
	s.sessions.byID = map[string]*activity{}
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: "plughost", Version: version()}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
			Completions: &mcp.CompletionCapabilities{},
			Logging:     &mcp.LoggingCapabilities{},
		},
		// The SDK calls these for each resource in a subscriptions/listen, which listen has seen to.
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	s.sdk.AddSendingMiddleware(s.watchSending)
	s.sdk.AddReceivingMiddleware(joinTrace, s.intercept)
	s.stateful = s.handler(mcp.StreamableHTTPOptions{})
	s.statelessStream = s.handler(mcp.StreamableHTTPOptions{Stateless: true})
	s.statelessJSON = s.handler(mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	return s
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// run follows the host until it closes or the caller is revoked, and then ends every session.
func (s *Server) run() {
	<-s.started
	sweeps := time.NewTicker(sweepInterval)
	defer sweeps.Stop()
	revoked := s.caller.Life().Done()
	for !isClosed(s.host.Closing()) && !isClosed(revoked) {
		c := s.current()
		select {
		case <-c.hostChanged:
		case <-c.callerChanged:
		case <-s.host.Closing():
		case <-revoked:
		case <-sweeps.C:
			s.sessions.sweep(s.sdk.Sessions)
		}
	}
	if c := s.catalog.Load(); c != nil && !isClosed(revoked) { // its successor may have other plugins
		for l := range lists {
			go s.tellOutdated(c, l)
		}
	}
	select {
	case <-s.host.Done():
	case <-revoked:
	}
	for session := range s.sdk.Sessions() {
		go session.Close() // it waits for its calls
	}
}

// intercept answers all that is about plugins, and leaves the protocol's own requests to the SDK.
func (s *Server) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if r, ok := request.(*mcp.SubscriptionsListenRequest); ok {
			return s.listen(ctx, r, func(ctx context.Context) (mcp.Result, error) { return next(ctx, method, r) })
		}
		answer := s.answerer(ctx, method, request)
		if answer == nil {
			result, err := next(ctx, method, request)
			return result, cmp.Or(err, s.addInstructions(ctx, result))
		}
		if err := s.awaitStartOf(ctx, request); err != nil {
			return nil, err
		}
		fields, err := answer()
		if err != nil {
			return nil, s.protocolError(err, isStateless(request))
		}
		return newResult(fields, request), nil
	}
}

// answerer returns what answers a request, or nil if that is the SDK.
func (s *Server) answerer(ctx context.Context, method string, given mcp.Request) func() (object, error) {
	listed := func(l list, field string, of func(*catalog) json.RawMessage) func() (object, error) {
		return func() (object, error) { return uncached(object{field: of(s.serveList(l))}, isStateless(given)), nil }
	}
	call := func(begin func(context.Context, *request) (object, error), r *request) func() (object, error) {
		if r.state != "" {
			begin = s.resume
		}
		return func() (object, error) { return begin(ctx, r) }
	}
	switch r := given.(type) {
	case *mcp.ListToolsRequest:
		return listed(toolList, "tools", func(c *catalog) json.RawMessage { return c.tools })
	case *mcp.ListPromptsRequest:
		return listed(promptList, "prompts", func(c *catalog) json.RawMessage { return c.prompts })
	case *mcp.ListResourcesRequest:
		return listed(resourceList, "resources", func(c *catalog) json.RawMessage { return c.resources })
	case *mcp.ListResourceTemplatesRequest:
		return listed(resourceList, "resourceTemplates", func(c *catalog) json.RawMessage { return c.templates })
	case *mcp.CallToolRequest:
		return call(s.callTool, newRequest(ctx, r, subject{method, r.Params.Name, r.Params.Arguments}, r.Params.RequestState))
	case *mcp.GetPromptRequest:
		return call(s.getPrompt, newRequest(ctx, r, subject{method, r.Params.Name, jsondoc.Encode(r.Params.Arguments)}, r.Params.RequestState))
	case *mcp.ReadResourceRequest:
		return call(s.readResource, newRequest(ctx, r, subject{method, r.Params.URI, nil}, r.Params.RequestState))
	case *mcp.CompleteRequest:
		return func() (object, error) { return s.complete(ctx, r) }
	case *mcp.SubscribeRequest:
		return call(s.subscribe, newRequest(ctx, r, subject{method, r.Params.URI, nil}, ""))
	case *mcp.UnsubscribeRequest:
		return func() (object, error) { return s.unsubscribe(r.Session, r.Params.URI) }
	case *mcp.ServerRequest[*mcp.SetLoggingLevelParams]:
		return func() (object, error) { return s.setLogLevel(r.Session, string(r.Params.Level)) }
	}
	return nil
}

// addInstructions completes the result of a handshake, and leaves any other.
func (s *Server) addInstructions(ctx context.Context, result mcp.Result) error {
	var field *string
	if r, _ := result.(*mcp.InitializeResult); r != nil {
		field = &r.Instructions
	} else if r, _ := result.(*mcp.DiscoverResult); r != nil {
		field = &r.Instructions
	} else {
		return nil
	}
	if err := s.awaitStart(ctx); err != nil {
		return err
	}
	var sections []string
	for _, server := range s.host.Instructions() {
		if !slices.ContainsFunc(append(server.Tools, "resource"), func(name string) bool { return s.caller.Allows(server.Plugin + "/" + name) }) {
			continue
		}
		sections = append(sections, fmt.Sprintf("# %s\n\nThe names of this plugin's tools and prompts begin with %[1]s__.\n\n%s", server.Plugin, server.Text))
	}
	*field = strings.Join(sections, "\n\n")
	return nil
}

func (s *Server) awaitStart(ctx context.Context) error {
	select {
	case <-s.started:
		return nil
	case <-ctx.Done():
		return ctx.Err()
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
