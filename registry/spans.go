package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/internal/tracing"
	"github.com/plughost/plughost/internal/wire"
)

// This file has the OpenTelemetry spans of calls, events and hooks. They hold names
// and codes, and nothing that may quote an argument or a result.

const executeTool = "execute_tool"

// tracer is nil if the host makes no spans.
func (f *callFrame) tracer() trace.Tracer {
	if f.task.replay != nil {
		return nil
	}
	return f.task.registry.observer.Tracer
}

// mcpMethod returns the method of MCP for a kind of call, or "".
func mcpMethod(kind string) string {
	switch kind {
	case kindTool, kindSkill:
		return "tools/call"
	case kindPrompt:
		return "prompts/get"
	case kindResource:
		return "resources/read"
	case wire.Completion:
		return "completion/complete"
	case wire.Subscription:
		return "resources/subscribe"
	}
	return ""
}

// hasSpan leaves out a can_handle that a skill lacks. The agent asks every skill, and that is no failure.
func (c *call) hasSpan() bool {
	if c.from.tracer() == nil {
		return false
	}
	if c.kind+"/" != wire.CanHandlePrefix {
		return true
	}
	plugin, skill, _ := strings.Cut(c.name, "/")
	v := c.from.version(plugin)
	return v != nil && v.handler(wire.CanHandlePrefix+skill) != nil
}

// startSpan begins the span of a call, and returns what ends it.
func (c *call) startSpan(ctx context.Context) (_ context.Context, end func(error)) {
	operation := cmp.Or(mcpMethod(c.kind), c.kind)
	var options []trace.SpanStartOption
	if request, ok := tracing.MCPRequestOf(ctx); ok && c.from.isRoot() {
		options = servingOptions(request, operation)
	} else if c.kind == kindTool || c.kind == kindSkill {
		operation = executeTool
	}
	ctx, span := c.from.tracer().Start(ctx, operation, options...)
	return ctx, func(err error) {
		if span.IsRecording() {
			c.describe(span, operation, err)
		}
		span.End()
	}
}

func servingOptions(r tracing.MCPRequest, method string) []trace.SpanStartOption {
	attributes := stringAttributes("mcp.method.name", method, "mcp.session.id", r.Session, "mcp.protocol.version", clip(r.Revision))
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...)}
	if r.Transport.IsValid() {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: r.Transport}))
	}
	return options
}

// describe tells a span what its call came to. Only then is it known what the name meant.
func (c *call) describe(span trace.Span, operation string, err error) {
	name := c.name
	if c.handler == nil { // a name that a caller made up would give span names no bound
		name = clip(c.from.task.registry.observer.Redact(name))
	} else if c.kind == kindTool || c.kind == kindSkill || c.kind == kindPrompt || !c.isHooked() {
		span.SetName(operation + " " + name)
	}
	switch c.kind {
	case kindTool, kindSkill:
		setStrings(span, "gen_ai.operation.name", executeTool, "gen_ai.tool.name", name, "gen_ai.tool.call.id", c.id)
	case kindPrompt:
		setStrings(span, "gen_ai.prompt.name", name)
	}
	c.from.describe(span, c.handler)
	setStrings(span, "plughost.kind", c.kind, "plughost.answered_by", c.answeredBy, "plughost.approved_by", c.approvedBy)
	if c.handler != nil && c.handler.origin != nil {
		setStrings(span, "mcp.method.name", mcpMethod(c.kind))
	}
	if c.attempts > 1 {
		span.SetAttributes(attribute.Int("plughost.attempts", c.attempts))
	}
	if err != nil {
		setStrings(span, "plughost.stage", c.stage)
		fail(span, err)
	}
}

// describe says for whom f calls h, which may be nil.
func (f *callFrame) describe(span trace.Span, h *handler) {
	setStrings(span, "plughost.caller", f.task.caller.Name, "plughost.source", f.callSource(), "plughost.task.id", Task{f}.ID())
	if h != nil {
		setStrings(span, "plughost.plugin.name", h.plugin(), "plughost.plugin.version", h.version.RecordedVersion())
	}
}

// emitInSpan is emit for an event that is no part of a call or a run. Its span keeps its hooks in one trace.
func (f *callFrame) emitInSpan(ctx context.Context, e event) (wire.Outcome, error) {
	ctx, span := f.tracer().Start(ctx, "emit "+e.name)
	defer span.End()
	f.describe(span, nil)
	setStrings(span, "plughost.event", e.name)
	outcome, err := f.emit(ctx, e)
	if err != nil {
		fail(span, err)
	}
	return outcome, err
}

func (f *callFrame) startHookSpan(ctx context.Context, h *handler) (context.Context, trace.Span) {
	return f.tracer().Start(ctx, "hook "+h.plugin()+"/"+h.info.Event)
}

// describeHook tells a span which version of its hook ran, and how that ended.
func (f *callFrame) describeHook(span trace.Span, h *handler, changed json.RawMessage, err error) {
	f.describe(span, h)
	setStrings(span, "plughost.event", h.info.Event, "plughost.outcome", hookOutcome(changed, err))
	if _, isVerdict := err.(*wire.Verdict); err != nil && !isVerdict && outcomeOf(err) != string(wire.Denied) {
		fail(span, err) // a hook that denies has done its work
	}
}

// clip bounds text that a caller chose. A collector refuses a whole batch for one string that is not UTF-8.
func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxName)], "") }

func fail(span trace.Span, err error) {
	span.SetStatus(codes.Error, "")
	setStrings(span, "error.type", outcomeOf(err))
}

func setStrings(span trace.Span, pairs ...string) { span.SetAttributes(stringAttributes(pairs...)...) }

// stringAttributes takes keys and values in turn, and leaves out the empty values.
func stringAttributes(pairs ...string) []attribute.KeyValue {
	attributes := make([]attribute.KeyValue, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			attributes = append(attributes, attribute.String(pairs[i], pairs[i+1]))
		}
	}
	return attributes
}
