package otlp

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"
)

// A rig is the exporter, and a collector on loopback.
type rig struct {
	*testing.T
	tracer trace.Tracer
	stop   func(context.Context)

	mu  sync.Mutex
	log string
}

// set sets variables that are written as "NAME=VALUE NAME=VALUE", with _ for OTEL_EXPORTER_OTLP_.
func set(t *testing.T, variables string) {
	for _, pair := range strings.Fields(variables) {
		name, value, _ := strings.Cut(pair, "=")
		if rest, short := strings.CutPrefix(name, "_"); short {
			name = exporterPrefix + rest
		}
		t.Setenv(name, value)
	}
}

func newRig(t *testing.T, variables string, collect http.HandlerFunc) *rig {
	web := httptest.NewUnstartedServer(collect)
	t.Cleanup(web.Close)
	t.Cleanup(web.CloseClientConnections)
	web.Config.Protocols = new(http.Protocols)
	web.Config.Protocols.SetHTTP1(true)
	web.Config.Protocols.SetUnencryptedHTTP2(true)
	web.Start()
	set(t, "_TRACES_ENDPOINT="+web.URL+" _TRACES_HEADERS=key=hunter2 OTEL_BSP_SCHEDULE_DELAY=1 "+variables)
	r := &rig{T: t}
	logger := zerolog.New(r)
	provider, stop := Start(func() *zerolog.Logger { return &logger })
	if provider == nil {
		t.Fatal(r.log)
	}
	r.tracer, r.stop = provider.Tracer("test"), stop
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log += string(line)
	return len(line), nil
}

func (r *rig) span() {
	_, span := r.tracer.Start(r.Context(), "work")
	span.End()
}

// wantLog stops the exporter, and checks that its log has each part once.
func (r *rig) wantLog(lines int, parts ...string) {
	r.Helper()
	r.stop(context.Background())
	r.mu.Lock()
	defer r.mu.Unlock()
	ok := strings.Count(r.log, "\n") == lines && !strings.Contains(r.log, "hunter2")
	for _, part := range parts {
		ok = ok && strings.Count(r.log, part) == 1
	}
	if !ok {
		r.Errorf("want %d lines with %q, got:\n%s", lines, parts, r.log)
	}
}

func TestWhatSwitchesTracesOn(t *testing.T) {
	const on = "_ENDPOINT=http://127.0.0.1:1 "
	for variables, want := range map[string]string{
		"": "", "OTEL_SERVICE_NAME=a": "", on + "OTEL_SDK_DISABLED=TRUE _PROTOCOL=wrong": "", on + "OTEL_TRACES_EXPORTER=none": "",

		"OTEL_TRACES_EXPORTER=otlp":                  "http/protobuf",
		on + "_PROTOCOL=wrong _TRACES_PROTOCOL=grpc": "grpc",
		"_ENDPOINT=c:4318?key=hunter2":               "OTEL_EXPORTER_OTLP_ENDPOINT: want a URL that begins with http:// or https://",
		"OTEL_TRACES_EXPORTER=console":               `OTEL_TRACES_EXPORTER: "console" is not supported; want one of otlp, none`,
		on + "_PROTOCOL=http":                        `OTEL_EXPORTER_OTLP_PROTOCOL: "http" is not supported; want one of http/protobuf, http/json, grpc`,
	} {
		t.Run(variables, func(t *testing.T) {
			set(t, variables)
			got, err := chosenProtocol()
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestProtocols(t *testing.T) {
	for protocol, contentType := range map[string]string{"http/protobuf": "application/x-protobuf", "http/json": "application/json", overGRPC: "application/grpc"} {
		t.Run(protocol, func(t *testing.T) {
			bodies := make(chan string, 1)
			r := newRig(t, "_PROTOCOL="+protocol, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if w.Header().Set("Content-Type", contentType); protocol == overGRPC {
					_, _ = w.Write(make([]byte, 5)) // an empty message
					w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
				}
				bodies <- r.Header.Get("Content-Type") + " " + r.Header.Get("Key") + " " + string(body)
			})
			r.span()
			if body := <-bodies; !strings.HasPrefix(body, contentType+" hunter2 ") || !strings.Contains(body, "work") {
				t.Errorf("got %q", body)
			}
			r.wantLog(1, "sending traces")
		})
	}
}

func TestAnOutageIsLoggedOnceAndWithoutTheKey(t *testing.T) {
	var requests atomic.Int32
	r := newRig(t, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1 OTEL_PROPAGATORS=tracecontext,b3 _TIMEOUT=10s", func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= 2 {
			http.Error(w, "bad key "+r.Header.Get("Key"), http.StatusUnauthorized)
		}
	})
	for range 3 {
		r.span()
	}
	r.wantLog(6, "401 Unauthorized", "sent again", `"spans":2`, "OTEL_PROPAGATORS", "OTEL_EXPORTER_OTLP_TIMEOUT")
}

func TestACollectorThatHangsHoldsUpNeitherCallsNorAStop(t *testing.T) {
	reached := make(chan struct{}, 10)
	r := newRig(t, "_TIMEOUT=3600000 OTEL_BSP_EXPORT_TIMEOUT=3600000 OTEL_BSP_MAX_QUEUE_SIZE=4", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		reached <- struct{}{}
		<-r.Context().Done()
	})
	r.span()
	<-reached
	for range 99 {
		r.span()
	}
	r.wantLog(2, `"spans":100`)
}
