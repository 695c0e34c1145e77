package host_test

import (
	"context"
	"encoding/json"
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestSpansNestWithAnApplicationsOwn(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	s := startWith(t, host.Options{TracerProvider: provider})
	s.tool("a", `"description": "Has a span of its own"`, func(ctx context.Context, _ plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		_, span := provider.Tracer("plugin").Start(ctx, "inner")
		span.End()
		return nil, nil
	})
	ctx, span := provider.Tracer("application").Start(t.Context(), "outer")
	_, err := s.CallTool(ctx, "run", nil)
	must(t, err)
	span.End()

	spans := recorder.Ended()
	for i, span := range spans {
		s.note("%s", span.Name())
		if i > 0 {
			equal(t, spans[i-1].Parent().SpanID(), span.SpanContext().SpanID())
		}
	}
	s.wantNotes("inner", "execute_tool a/run", "outer")
}

func TestATraceCostsAHookNothingWithoutAProvider(t *testing.T) {
	s := start(t)
	s.hook("quiet", `"name": "e"`, passes)
	ctx := trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}}))
	task, payload := s.NewTask(host.TaskOptions{Caller: "ada"}), json.RawMessage(`{}`)
	var err error
	equal(t, testing.AllocsPerRun(100, func() { _, err = task.EmitJSON(ctx, "e", payload) }), 0)
	must(t, err)
}

// BenchmarkSpans times a call that has one hook, without the work of an exporter.
func BenchmarkSpans(b *testing.B) {
	for name, provider := range map[string]trace.TracerProvider{"off": nil, "on": sdk.NewTracerProvider()} {
		b.Run(name, func(b *testing.B) {
			h, err := host.New(host.Options{TracerProvider: provider})
			if err != nil {
				b.Fatal(err)
			}
			defer h.Close(context.Background())
			manifest := manifestOf("a", `"tools": [{"name": "run"}], "events": ["pre_tool_call"]`)
			err = h.Register(b.Context(), manifest, "", plugin.Plugin{Tools: funcs{"run": passes}, Hooks: funcs{"*": passes}})
			b.ReportAllocs()
			for b.Loop() {
				if err != nil {
					b.Fatal(err)
				}
				_, err = h.CallTool(b.Context(), "a/run", nil)
			}
		})
	}
}
