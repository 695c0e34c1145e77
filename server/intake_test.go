package server_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/server"
)

// pipes is a listener whose connections keep to fake time.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// A crowd sends requests to a host whose tool a/hold runs until release is closed.
type crowd struct {
	*testing.T
	client  *http.Client
	holding atomic.Int32
	release chan struct{}
}

func newCrowd(t *testing.T) *crowd {
	c, listener := &crowd{T: t, release: make(chan struct{})}, make(pipes)
	must := testServer{T: t}.must
	h, err := host.New(host.Options{})
	must(err)
	a, err := agent.New(h, agent.Settings{})
	must(err)
	const manifest = `{"name": "a", "version": "1.0.0", "timeout": "1h", "tools": [{"name": "hold"}, {"name": "echo"}, {"name": "busy"}]}`
	must(h.Register(t.Context(), manifest, "", plugin.Plugin{Tools: map[string]plugin.Func{
		"echo": func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) { return in, nil },
		"hold": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			c.holding.Add(1)
			<-c.release
			return nil, nil
		},
		"busy": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			return nil, &host.Error{Code: host.Unavailable, Message: "later", RetryAfter: 1500 * time.Millisecond}
		},
	}}))
	web := &http.Server{Handler: server.New(h, server.Options{Tokens: []string{adminToken}, CallTokens: []string{callToken}, Agent: a})}
	go web.Serve(listener)
	c.client = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		listener <- far
		return near, nil
	}}}
	t.Cleanup(func() {
		must(h.Close(context.Background()))
		must(web.Close())
		time.Sleep(time.Second) // net/http lingers over a connection that it has refused
	})
	return c
}

// spaces is an endless reader of them.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

func blank(size int64) io.Reader { return io.LimitReader(spaces{}, size) }

// begin sends a request, whose length may be -1, and returns once nothing more happens at this time.
func (c *crowd) begin(token, request string, length int64, body io.Reader) <-chan *http.Response {
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, "http://host"+path, body)
	if r.ContentLength = length; token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	answered := make(chan *http.Response, 1)
	go func() {
		response, err := c.client.Do(r)
		if err != nil {
			response = &http.Response{Body: io.NopCloser(strings.NewReader(err.Error()))}
		}
		answered <- response
	}()
	synctest.Wait()
	return answered
}

func (c *crowd) want(answered <-chan *http.Response, after time.Duration, status int, parts ...string) http.Header {
	c.Helper()
	began := time.Now()
	response := <-answered
	defer response.Body.Close()
	if took := time.Since(began); took != after {
		c.Errorf("the answer came after %v, want %v", took, after)
	}
	text, _ := io.ReadAll(response.Body)
	answer{c.T, response, "", string(text)}.want(status, parts...)
	return response.Header
}

const big = 15_000_000

func TestLargeBodiesWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		var held, refused []<-chan *http.Response
		for range 3 {
			held = append(held, c.begin(callToken, "POST /v1/tools/a/hold", big, blank(big)))
		}
		for _, request := range []string{"POST /v1/tools/a/hold", "POST /v1/events/e", "POST /v1/run", "POST /mcp"} {
			refused = append(refused, c.begin(callToken, request, big, blank(big)), c.begin(adminToken, request, -1, blank(100_000)))
		}

		c.want(c.begin("", "GET /healthz", 0, nil), 0, 200)
		c.want(c.begin(callToken, "POST /v1/tools/a/echo", -1, blank(1000)), 0, 200)
		c.want(c.begin(callToken, "POST /v1/tools/a/echo", 1<<20, blank(1<<20)), 0, 200)
		c.want(c.begin(adminToken, "POST /v1/plugins/a/enable", -1, blank(2<<20)), 0, 200)

		time.Sleep(29 * time.Second)
		late := c.begin(callToken, "POST /v1/tools/a/echo", big, blank(big))
		if after := c.want(refused[0], time.Second, 503, "unavailable").Get("Retry-After"); after != "5" {
			t.Errorf("got the Retry-After %q, want 5", after)
		}
		for _, answered := range refused[1:] {
			c.want(answered, 0, 503, "busy with other large requests")
		}
		time.Sleep(20 * time.Second) // longer than a sender may pause
		close(c.release)
		for _, answered := range append(held, late) {
			c.want(answered, 0, 200)
		}
		if got := c.holding.Load(); got != 3 {
			t.Errorf("%d calls ran, want 3", got)
		}
	})
}

// stall is a reader that sends nothing for a minute.
type stall struct{}

func (stall) Read([]byte) (int, error) {
	time.Sleep(time.Minute)
	return 0, io.ErrUnexpectedEOF
}

func TestSlowClientsLoseTheirRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		defer time.Sleep(time.Minute)
		for range 3 { // without a token, or with only headers, they have none to lose
			c.begin("", "POST /v1/tools/a/echo", big, io.MultiReader(blank(100_000), stall{}))
			c.begin("", "POST /v1/sign-in", -1, io.MultiReader(blank(100_000), stall{}))
			c.begin(callToken, "POST /v1/tools/a/echo", big, stall{})
		}
		c.want(c.begin("", "POST /v1/sign-in", -1, blank(100_000)), 0, 413, "64 KB")
		c.want(c.begin(callToken, "POST /v1/tools/a/echo", big, blank(big)), 0, 200)

		for range 3 {
			c.begin(callToken, "POST /v1/tools/a/echo", big, io.MultiReader(blank(100_000), stall{}))
		}
		c.want(c.begin(callToken, "POST /v1/tools/a/echo", big, blank(big)), 10*time.Second, 200)

		for range 3 { // these never read their answers
			args := io.MultiReader(strings.NewReader(`{"a": "`), blank(128<<10), strings.NewReader(`"}`), spaces{})
			defer (<-c.begin(callToken, "POST /v1/tools/a/echo", big, io.LimitReader(args, big))).Body.Close()
		}
		time.Sleep(time.Second / 2)
		waiting := c.begin(callToken, "POST /v1/tools/a/echo", big, blank(big))
		if time.Sleep(10 * time.Second); len(waiting) > 0 {
			t.Error("a fourth large request was let in")
		}
		time.Sleep(time.Second)
		c.want(waiting, 0, 200)
	})
}

func TestRetryAfterIsPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		if after := c.want(c.begin(callToken, "POST /v1/tools/a/busy", 0, nil), 0, 503).Get("Retry-After"); after != "2" {
			t.Errorf("got the Retry-After %q, want 2", after)
		}
	})
}

func TestAStreamedRunThatFailsAtOncePassesOnRetryAfter(t *testing.T) {
	s := start(t, false)
	busy := func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
		return nil, &host.Error{Code: host.Unavailable, Message: "later", RetryAfter: 2 * time.Second}
	}
	const manifest = `{"name": "a", "version": "1.0.0", "events": [{"name": "before_run", "guard": true}]}`
	s.must(s.host.Register(t.Context(), manifest, "", plugin.Plugin{Hooks: map[string]plugin.Func{"before_run": busy}}))
	got := s.admin("POST /v1/run?stream=true", `{"input": "busy"}`)
	got.want(503, "later")
	if after := got.Header.Get("Retry-After"); after != "2" {
		t.Errorf("got the Retry-After %q, want 2", after)
	}
}
