package agent_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const collectorKey = "a-key-for-the-collector"

// A collector receives OTLP on loopback.
type collector struct {
	*testing.T
	url string

	mu      sync.Mutex
	spans   []*tracepb.Span
	service string // the attributes of the resource
	bodies  string
}

func startCollector(t *testing.T) *collector {
	c := &collector{T: t}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data tracepb.TracesData
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Team") != collectorKey {
			t.Errorf("the collector got %s with %v: %v", r.URL, r.Header, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bodies += string(body)
		for _, resource := range data.GetResourceSpans() {
			c.service = attributes(resource.GetResource().GetAttributes())
			for _, scope := range resource.GetScopeSpans() {
				c.spans = append(c.spans, scope.GetSpans()...)
			}
		}
	}))
	t.Cleanup(web.Close)
	c.url = web.URL
	return c
}

// attributes writes them as "key=value ".
func attributes(list []*commonpb.KeyValue) (text string) {
	for _, a := range list {
		value := a.GetValue()
		if items := value.GetArrayValue().GetValues(); items != nil {
			value = items[0]
		}
		text += fmt.Sprintf("%s=%s ", a.GetKey(), cmp.Or(value.GetStringValue(), fmt.Sprint(value.GetIntValue())))
	}
	return text
}

// traceparent names the span n of the trace n, as a client would.
func traceparent(n int) string { return fmt.Sprintf("00-%032x-%016x-01", n, n) }

// header is the traceparent that makes s the parent.
func header(s *tracepb.Span) string { return fmt.Sprintf("00-%x-%x-01", s.GetTraceId(), s.GetSpanId()) }

// tree writes the spans below a traceparent as "name(child, child)", with "!" after a failed one.
func (c *collector) tree(parent string) string {
	var children []string
	for _, s := range c.below(parent) {
		text := s.GetName()
		if s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR {
			text += "!"
		}
		if below := c.tree(header(s)); below != "" {
			text += "(" + below + ")"
		}
		children = append(children, text)
	}
	return strings.Join(children, ", ")
}

func (c *collector) below(parent string) (children []*tracepb.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.spans {
		if fmt.Sprintf("00-%x-%x-01", s.GetTraceId(), s.GetParentSpanId()) == parent {
			children = append(children, s)
		}
	}
	slices.SortFunc(children, func(a, b *tracepb.Span) int { return cmp.Compare(a.GetStartTimeUnixNano(), b.GetStartTimeUnixNano()) })
	return children
}

// at returns a span below a traceparent, by its place among the children on each level.
func (c *collector) at(parent string, path ...int) (s *tracepb.Span) {
	c.Helper()
	for _, i := range path {
		children := c.below(parent)
		if i >= len(children) {
			c.Fatalf("no span at %v", path)
		}
		s, parent = children[i], header(children[i])
	}
	return s
}
