// Package otlp sends the host's spans to an OpenTelemetry collector, as the
// standard OTEL_* variables say.
//
// The SDK samples, batches and encodes. The requests are made here, because the
// SDK's exporters all link gRPC, which would add 3.6 MB to every command.
package otlp

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"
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
	provider, stop, err := start(log)
	if err != nil {
		log().Error().Err(err).Msg("traces are off")
	}
	if provider == nil {
		return nil, func(context.Context) {}
	}
	return provider, stop
}

func start(log func() *zerolog.Logger) (*sdk.TracerProvider, func(context.Context), error) {
	env := environment(os.Getenv)
	target, err := env.collector()
	if target == nil {
		return nil, nil, err
	}
	service, err := describeService()
	if err != nil {
		return nil, nil, err
	}
	sender := newSender(target, log)
	provider := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(otlptrace.NewUnstarted(sender)), sdk.WithSpanProcessor(&sender.tally))
	log().Info().Str("collector", target.String()).Str("protocol", target.protocol).Msg("sending traces")
	if warning := env.propagatorWarning(); warning != "" {
		log().Warn().Msg(warning)
	}
	return provider, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		sender.hurry()
		_ = provider.Shutdown(ctx) // what it costs is in the count below
		sender.close()
	}, nil
}

// describeService returns the resource of every span. The variables win over the defaults.
func describeService() (*resource.Resource, error) {
	defaults := []attribute.KeyValue{attribute.String("service.name", "plughost")}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		defaults = append(defaults, attribute.String("service.version", info.Main.Version))
	}
	if name, err := os.Hostname(); err == nil {
		defaults = append(defaults, attribute.String("host.name", name))
	}
	service, err := resource.New(context.Background(), resource.WithAttributes(defaults...), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, errors.New("OTEL_RESOURCE_ATTRIBUTES: " + wantPairs)
	}
	return service, nil
}
