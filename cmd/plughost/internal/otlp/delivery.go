package otlp

import (
	"context"
	"sync/atomic"

	"github.com/rs/zerolog"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// A delivery watches an exporter, so that an outage is one line of the log, and a loss is known.
type delivery struct {
	sdk.SpanExporter
	log      func() *zerolog.Logger
	describe func(error) string
	failing  bool // the SDK exports one batch at a time
	sent     atomic.Int64
}

func (d *delivery) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := d.SpanExporter.ExportSpans(ctx, spans)
	switch {
	case err != nil && !d.failing:
		d.log().Warn().Str("error", d.describe(err)).Msg("traces cannot be sent; calls go on")
	case err == nil && d.failing:
		d.log().Info().Msg("traces are sent again")
	}
	if d.failing = err != nil; err == nil {
		d.sent.Add(int64(len(spans)))
	}
	return nil
}

// A tally counts spans, since the SDK says nothing when its queue overflows.
type tally struct{ ended atomic.Int64 }

func (t *tally) OnEnd(sdk.ReadOnlySpan)                   { t.ended.Add(1) }
func (*tally) OnStart(context.Context, sdk.ReadWriteSpan) {}
func (*tally) ForceFlush(context.Context) error           { return nil }
func (*tally) Shutdown(context.Context) error             { return nil }
