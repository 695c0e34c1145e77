// Package otlp sends the host's spans to an OpenTelemetry collector, as the
// standard OTEL_* variables say.
//
// The SDK samples, batches and encodes. The requests are made here, because the
// SDK's exporters all link gRPC, which would add 3.6 MB to every command.
package otlp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is how long a stop waits for the collector.
const flushTimeout = 2 * time.Second

// Start returns the provider of the host's spans, or nil if traces are off, and what
// sends the last of them. A bad variable is logged and leaves traces off, since
// the variables are often set for a whole cluster and calls matter more.
func Start(log func() *zerolog.Logger) (_ trace.TracerProvider, stop func(context.Context)) {
	env := environment(os.Getenv)
	target, err := env.collector()
	if err != nil {
		log().Error().Err(err).Msg("traces are off")
	}
	if target == nil {
		return nil, func(context.Context) {}
	}
	log().Info().Str("collector", target.String()).Str("protocol", target.protocol).Msg("sending traces")
	if warning := env.propagatorWarning(); warning != "" {
		log().Warn().Msg(warning)
	}
	// The SDK has no other way to report, and would print past the host's log.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if errors.Is(err, resource.ErrPartialResource) {
			err = errors.New("OTEL_RESOURCE_ATTRIBUTES: an item is left out; " + wantPairs)
		}
		log().Warn().Err(err).Msg("a problem with traces")
	}))
	queueSize, _ := env.get("OTEL_BSP_MAX_QUEUE_SIZE").count(1) // it has been checked
	sender := newSender(target, cmp.Or(queueSize, sdk.DefaultMaxQueueSize), log)
	provider := sdk.NewTracerProvider(sdk.WithResource(describeService()),
		sdk.WithBatcher(otlptrace.NewUnstarted(sender)), sdk.WithSpanProcessor(&sender.tally))
	return provider, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		sender.hurry()
		_ = provider.Shutdown(ctx) // the sender counts what that has cost
		sender.close()
	}
}

// describeService returns the resource of every span. The variables win over the defaults.
func describeService() *resource.Resource {
	defaults := []attribute.KeyValue{attribute.String("service.name", "plughost")}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		defaults = append(defaults, attribute.String("service.version", info.Main.Version))
	}
	if name, err := os.Hostname(); err == nil {
		defaults = append(defaults, attribute.String("host.name", name))
	}
	// The provider reads the variables again, and reports what is wrong with them.
	service, _ := resource.New(context.Background(), resource.WithAttributes(defaults...), resource.WithTelemetrySDK(), resource.WithFromEnv())
	return service
}
