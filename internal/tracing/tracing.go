// Package tracing carries a trace from a door to the calls behind it, and on to
// other processes, in the form of W3C Trace Context. It makes no spans, so a
// trace gets through whether or not the host records any.
package tracing

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// The names of the headers, which are also those in MCP's _meta and in the plugins' protocol.
const (
	Parent = "traceparent"
	State  = "tracestate"
)

// Headers returns those that continue ctx's trace, or nil if it has none.
func Headers(ctx context.Context) map[string]string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	return headers
}

// IsLocal reports whether ctx's span was begun in this process.
func IsLocal(ctx context.Context) bool {
	span := trace.SpanContextFromContext(ctx)
	return span.IsValid() && !span.IsRemote()
}

// FromHTTP returns r in the trace that its headers name. A span that an
// application's middleware has begun stays the parent.
func FromHTTP(r *http.Request) *http.Request {
	if span := inHeader(r.Header); span.IsValid() && !IsLocal(r.Context()) {
		return r.WithContext(trace.ContextWithRemoteSpanContext(r.Context(), span))
	}
	return r
}

func inHeader(h http.Header) trace.SpanContext {
	return parse(h.Get("Traceparent"), strings.Join(h.Values("Tracestate"), ","))
}

// parse ignores what is malformed, as the standard asks.
func parse(parent, state string) trace.SpanContext {
	if parent == "" {
		return trace.SpanContext{}
	}
	headers := propagation.MapCarrier{Parent: parent, State: state}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), headers))
}
