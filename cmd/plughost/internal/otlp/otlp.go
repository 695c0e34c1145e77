// Package otlp sends the host's spans to an OpenTelemetry collector, as the
// standard OTEL_* variables say.
package otlp

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/internal/redact"
)

// flushTimeout is how long a stop waits for the collector.
const flushTimeout = 2 * time.Second

// Start returns the provider of the host's spans, or nil if traces are off, and what
// sends the last of them. A bad variable is logged and leaves traces off, since
// the variables are often set for a whole cluster and calls matter more.
func Start(log func() *zerolog.Logger) (_ trace.TracerProvider, stop func(context.Context)) {
	off := func(context.Context) {}
	protocol, err := chosenProtocol()
	if err != nil {
		log().Error().Err(err).Msg("traces are off")
	}
	if protocol == "" {
		return nil, off
	}
	describe := func(err error) string { return new(redact.Set).Redact(err.Error(), headerValues()...) }
	listenToSDK(log, describe)
	exporter, err := newExporter(protocol)
	if err != nil {
		log().Error().Str("error", describe(err)).Msg("traces are off")
		return nil, off
	}
	log().Info().Str("protocol", protocol).Msg("sending traces")
	if warning := propagatorWarning(); warning != "" {
		log().Warn().Msg(warning)
	}
	watched, made := &delivery{SpanExporter: exporter, log: log, describe: describe}, new(tally)
	provider := sdk.NewTracerProvider(sdk.WithResource(describeService()), sdk.WithBatcher(watched), sdk.WithSpanProcessor(made))
	return provider, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		_ = provider.Shutdown(ctx) // what that has cost is counted
		if lost := made.ended.Load() - watched.sent.Load(); lost > 0 {
			log().Warn().Int64("spans", lost).Msg("some spans never reached the collector")
		}
	}
}

func newExporter(protocol string) (sdk.SpanExporter, error) {
	// With no endpoint the exporters would speak TLS to localhost, where the standard has none.
	ctx, local := context.Background(), valueOf(exporterVariable("ENDPOINT")) == ""
	switch {
	case protocol == overGRPC && local:
		return otlptracegrpc.New(ctx, otlptracegrpc.WithInsecure())
	case protocol == overGRPC:
		return otlptracegrpc.New(ctx)
	case local:
		return otlptracehttp.New(ctx, otlptracehttp.WithInsecure())
	}
	return otlptracehttp.New(ctx)
}

// listenToSDK takes over the two globals by which the SDK reports. They would print past the host's log.
func listenToSDK(log func() *zerolog.Logger, describe func(error) string) {
	report := func(err error) { log().Warn().Str("error", describe(err)).Msg("a problem with traces") }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	otel.SetLogger(funcr.New(func(_, line string) { report(errors.New(line)) }, funcr.Options{}))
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
