package otlp

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

const firstBackoff, maxBackoff = 500 * time.Millisecond, 30 * time.Second

// A sender delivers the SDK's batches, one at a time and off the path of calls.
type sender struct {
	collector *collector
	client    *http.Client
	log       func() *zerolog.Logger
	tally     tally

	queueSize, taken    int64 // how many spans the SDK can hold, and how many it has handed over
	failing, overflowed bool  // what the log has been told

	hurried, closed context.Context
	hurry           context.CancelFunc // after it, no batch is tried twice
	abort           context.CancelFunc
}

func newSender(c *collector, queueSize int, log func() *zerolog.Logger) *sender {
	s := &sender{collector: c, client: c.newClient(), log: log, queueSize: int64(queueSize)}
	s.hurried, s.hurry = context.WithCancel(context.Background())
	s.closed, s.abort = context.WithCancel(context.Background())
	return s
}

func (*sender) Start(context.Context) error { return nil }
func (*sender) Stop(context.Context) error  { return nil }

// UploadTraces reports its own failures, so that an outage is one line of the log.
func (s *sender) UploadTraces(ctx context.Context, batch []*tracepb.ResourceSpans) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()
	var spans int64
	for _, resource := range batch {
		for _, scope := range resource.GetScopeSpans() {
			spans += int64(len(scope.GetSpans()))
		}
	}
	if s.taken += spans; !s.overflowed && s.closed.Err() == nil && s.tally.ended.Load()-s.taken > s.queueSize {
		s.overflowed = true
		s.log().Warn().Msg("spans come faster than they are sent, so some are dropped; raise OTEL_BSP_MAX_QUEUE_SIZE, or set OTEL_TRACES_SAMPLER")
	}
	header, body, err := s.collector.encode(batch)
	if err != nil {
		s.report(err)
	} else if s.deliver(ctx, header, body) {
		s.tally.sent.Add(spans)
	}
	return nil
}

// deliver tries until the collector takes a request or refuses it for good, or ctx ends.
func (s *sender) deliver(ctx context.Context, header http.Header, body []byte) bool {
	for backoff := firstBackoff; s.closed.Err() == nil; backoff = min(2*backoff, maxBackoff) {
		err := s.collector.post(ctx, s.client, header, body)
		s.report(err)
		refused, answered := errors.AsType[refusal](err)
		if err == nil || answered && !refused.temporary || s.hurried.Err() != nil {
			return err == nil
		}
		select {
		case <-time.After(max(backoff, refused.wait)):
		case <-s.hurried.Done():
		case <-ctx.Done():
			return false
		}
	}
	return false
}

// report logs the beginning and the end of an outage.
func (s *sender) report(err error) {
	switch {
	case s.closed.Err() != nil:
	case err != nil && !s.failing:
		s.failing = true
		s.log().Warn().Str("collector", s.collector.String()).Err(err).Msg("traces cannot be sent; calls go on")
	case err == nil && s.failing:
		s.failing = false
		s.log().Info().Str("collector", s.collector.String()).Msg("traces are sent again")
	}
}

// close gives up what is still under way, and says how many spans never arrived.
func (s *sender) close() {
	s.abort()
	s.client.CloseIdleConnections()
	if lost := s.tally.ended.Load() - s.tally.sent.Load(); lost > 0 {
		s.log().Warn().Int64("spans", lost).Str("collector", s.collector.String()).
			Msg("some spans never reached the collector")
	}
}

// A tally counts spans, since the SDK says nothing when its queue overflows.
type tally struct{ ended, sent atomic.Int64 }

func (t *tally) OnEnd(sdk.ReadOnlySpan)                   { t.ended.Add(1) }
func (*tally) OnStart(context.Context, sdk.ReadWriteSpan) {}
func (*tally) ForceFlush(context.Context) error           { return nil }
func (*tally) Shutdown(context.Context) error             { return nil }
