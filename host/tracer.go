package host

import (
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// tracerName is the instrumentation scope of the host's spans.
const tracerName = "github.com/plughost/plughost"

// Tracer returns what makes the host's OpenTelemetry spans, so that a door can add
// its own. Without [Options.TracerProvider] it records nothing.
func (h *Host) Tracer() trace.Tracer {
	if h.observer.Tracer == nil {
		return noop.Tracer{}
	}
	return h.observer.Tracer
}
