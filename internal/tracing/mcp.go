package tracing

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/trace"
)

// An MCPRequest is what the span of a call says of the request that it serves.
type MCPRequest struct {
	Session, Revision string // either may be ""
	// Transport is the span of the HTTP request, if that is not the parent.
	Transport trace.SpanContext
}

type mcpKey struct{}

// FromMCP returns the context of a request, in the trace that its _meta names, or
// else its HTTP header, which may be nil.
func FromMCP(ctx context.Context, r MCPRequest, meta map[string]any, header http.Header) context.Context {
	// The context of a session or a pipe is that of the request which opened it.
	parent := inHeader(header)
	if r.Session == "" && header != nil && IsLocal(ctx) {
		parent = trace.SpanContextFromContext(ctx)
	}
	traceparent, _ := meta[Parent].(string)
	tracestate, _ := meta[State].(string)
	if given := parse(traceparent, tracestate); given.IsValid() {
		if parent.SpanID() != given.SpanID() {
			r.Transport = parent
		}
		parent = given
	}
	return context.WithValue(trace.ContextWithSpanContext(ctx, parent), mcpKey{}, r)
}

// MCPRequestOf returns the request that ctx belongs to, if it belongs to one.
func MCPRequestOf(ctx context.Context) (r MCPRequest, ok bool) {
	r, ok = ctx.Value(mcpKey{}).(MCPRequest)
	return r, ok
}

// Carry returns life with the trace of an MCP request, for a call that may outlast the request.
func Carry(request, life context.Context) context.Context {
	life = trace.ContextWithSpanContext(life, trace.SpanContextFromContext(request))
	return context.WithValue(life, mcpKey{}, request.Value(mcpKey{}))
}

// ToMCP puts ctx's trace in the _meta of a request. If the host has no span of
// its own, what the client wrote there stays as it is.
func ToMCP(ctx context.Context, meta map[string]any) {
	if meta[Parent] != nil && !IsLocal(ctx) {
		return
	}
	if headers := Headers(ctx); headers != nil {
		delete(meta, State)
		for name, value := range headers {
			meta[name] = value
		}
	}
}
