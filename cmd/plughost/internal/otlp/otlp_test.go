package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A rig is the exporter, and a collector on loopback.
type rig struct {
	*testing.T
	tracer trace.Tracer
	stop   func(context.Context)

	mu  sync.Mutex
	log string
}

func newRig(t *testing.T, variables string, secure bool, collect http.HandlerFunc) *rig {
	web := httptest.NewUnstartedServer(collect)
	t.Cleanup(web.Close)
	if web.EnableHTTP2 = true; secure {
		web.StartTLS()
		file := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv(exporterPrefix+"CERTIFICATE", file)
	} else {
		web.Config.Protocols = new(http.Protocols)
		web.Config.Protocols.SetHTTP1(true)
		web.Config.Protocols.SetUnencryptedHTTP2(true)
		web.Start()
	}
	for name, value := range settings("_TRACES_ENDPOINT=" + web.URL + " _TRACES_HEADERS=key=hunter2 OTEL_BSP_SCHEDULE_DELAY=1 " + variables) {
		t.Setenv(name, value)
	}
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

func (r *rig) span() trace.SpanContext {
	_, span := r.tracer.Start(r.Context(), "work")
	span.End()
	return span.SpanContext()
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

func TestProtocols(t *testing.T) {
	for _, protocol := range []string{overProtobuf, overJSON, overGRPC} {
		for _, secure := range []bool{false, true} {
			t.Run(protocol, func(t *testing.T) {
				bodies := make(chan []byte, 1)
				compression := map[bool]string{false: "none", true: "gzip"}[secure]
				r := newRig(t, "_PROTOCOL="+protocol+" _COMPRESSION="+compression, secure, func(w http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					if protocol == overGRPC && r.ProtoMajor == 2 && r.URL.Path == grpcPath && int(binary.BigEndian.Uint32(body[1:])) == len(body)-5 {
						body = body[5:]
						w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
					}
					if cmp.Or(r.Header.Get("Content-Encoding"), r.Header.Get("Grpc-Encoding")) == "gzip" {
						unpacked, _ := gzip.NewReader(bytes.NewReader(body))
						body, _ = io.ReadAll(unpacked)
					}
					bodies <- body
				})
				id := r.span().SpanID()
				body := <-bodies
				r.wantLog(1, "sending traces")
				var data tracepb.TracesData
				if protocol == overJSON {
					if !bytes.Contains(body, []byte(`"spanId":"`+id.String()+`"`)) {
						t.Errorf("got %s, want the id %s", body, id)
					}
				} else if err := proto.Unmarshal(body, &data); err != nil || !bytes.Contains(body, id[:]) {
					t.Errorf("got %v, %v; want the id %s", &data, err, id)
				}
			})
		}
	}
}

func TestABusyCollectorIsAskedAgain(t *testing.T) {
	var requests atomic.Int32
	taken := make(chan struct{})
	r := newRig(t, "", false, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			close(taken)
		}
	})
	r.span()
	<-taken
	r.wantLog(3, "503 Service Unavailable", "sent again")
}

func TestARefusalIsLoggedOnceAndWithoutTheKey(t *testing.T) {
	r := newRig(t, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1 OTEL_PROPAGATORS=tracecontext,b3 OTEL_RESOURCE_ATTRIBUTES=a=b,c", false, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad key "+r.Header.Get("Key"), http.StatusUnauthorized)
	})
	r.span()
	r.span()
	r.wantLog(5, "401 Unauthorized; check the key", `"spans":2`, "OTEL_PROPAGATORS", "OTEL_RESOURCE_ATTRIBUTES")
}

func TestACollectorThatHangsHoldsUpNeitherCallsNorAStop(t *testing.T) {
	reached := make(chan struct{}, 10)
	r := newRig(t, "_TIMEOUT=3600000 OTEL_BSP_EXPORT_TIMEOUT=3600000 OTEL_BSP_MAX_QUEUE_SIZE=4", false, func(_ http.ResponseWriter, r *http.Request) {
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

func TestAQueueThatOverflowsIsLogged(t *testing.T) {
	reached, open := make(chan struct{}, 10), make(chan struct{})
	r := newRig(t, "OTEL_BSP_MAX_QUEUE_SIZE=4", false, func(http.ResponseWriter, *http.Request) {
		reached <- struct{}{}
		<-open
	})
	r.span()
	<-reached
	for range 99 {
		r.span()
	}
	close(open)
	r.wantLog(3, "some are dropped", `"spans":95`)
}
