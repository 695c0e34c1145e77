package fleet

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

func freeAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", pgtest.FreePort(t)) }

func TestAHostServesOnThroughItsShutdownDelay(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"})
	h.Set("admin.shutdown_delay", "1h")
	h.Start()
	h.Signal(syscall.SIGTERM)
	h.Until("it is not ready", func() bool { return h.Do("GET", "/readyz", nil).Status == http.StatusServiceUnavailable })
	h.Call("a/info", nil).OK()
	answer, err := http.Get(h.URL + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	answer.Body.Close()
	rig.Equal(t, "it is alive, and closes the connection", answer.StatusCode == http.StatusOK && answer.Close, true)

	running := h.Hold("a", "gate")
	h.Signal(syscall.SIGTERM)
	h.Until("it drains", func() bool { return strings.Contains(h.Log(), "running calls finish first") })
	if conn, err := net.Dial("tcp", strings.TrimPrefix(h.URL, "http://")); err == nil {
		conn.Close()
		t.Error("it still takes connections")
	}
	h.Open("gate")
	running.Wait().OK()
	rig.Equal(t, "its exit", h.Wait(), nil)
}

// The configurations are the manual's, with other addresses and quicker checks.
func TestNoCallFailsInARollingRestart(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs/balancers.md"))
	if err != nil {
		t.Fatal(err)
	}
	f, addresses := rig.NewFleet(t, 2), []string{freeAddress(t), freeAddress(t)}
	for i, h := range f.Hosts {
		h.Put(rig.Plugin{Name: "a"})
		h.Set("admin.shutdown_delay", "1h")
		h.Set("callers", rig.M{"ada": rig.M{"token": mcpToken}})
		h.Start("--listen", addresses[i])
		t.Cleanup(func() {
			h.Set("admin.shutdown_delay", "0s")
			h.Until("the edit is in force", func() bool { return strings.Contains(h.Log(), "settings reloaded") })
		})
	}
	config := func(program string, front *rig.Host) string {
		_, text, _ := strings.Cut(string(page), "```"+program+"\n")
		text, _, _ = strings.Cut(text, "```")
		text = regexp.MustCompile(`.*host3.*\n`).ReplaceAllString(text, "")
		return strings.NewReplacer("host1:7420", addresses[0], "host2:7420", addresses[1], "inter 2s", "inter 100ms",
			"127.0.0.1:8080", strings.TrimPrefix(front.URL, "http://")).Replace(text)
	}
	nginx, haproxy := f.Front(), f.Front()
	nginx.URL, haproxy.URL = "http://"+freeAddress(t), "http://"+freeAddress(t)
	nginx.Write("nginx.conf", `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
		http { access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;`+config("nginx", nginx)+"}")
	haproxy.Write("haproxy.cfg", "global\n  maxconn 100\n"+config("haproxy", haproxy))
	runBalancer(t, nginx, "nginx", "-p", nginx.Dir, "-e", "stderr", "-c", "nginx.conf")
	runBalancer(t, haproxy, "haproxy", "-db", "-f", "haproxy.cfg")

	var traffic []*rig.Traffic
	for _, front := range []*rig.Host{nginx, haproxy} {
		traffic = append(traffic, front.Traffic(3, "a/info", nil))
		for _, revision := range []string{withSessions, withoutSessions} {
			defer keepCalling(t, front, revision)()
		}
	}
	for i, h := range f.Hosts {
		name := fmt.Sprint("host", i+1)
		h.Signal(syscall.SIGTERM)
		haproxy.Until("HAProxy has noticed", func() bool { return strings.Contains(haproxy.Log(), name+" is DOWN") })
		h.Stop()
		h.Start("--listen", addresses[i])
		haproxy.Until("HAProxy has it back", func() bool { return strings.Contains(haproxy.Log(), name+" is UP") })
		for _, crowd := range traffic {
			crowd.Flow()
		}
	}
	for _, crowd := range traffic {
		t.Log(crowd.Stop(), "calls")
	}
}

// keepCalling has the official MCP client call a tool until stop is called.
func keepCalling(t *testing.T, front *rig.Host, revision string) (stop func()) {
	transport := &mcp.StreamableClientTransport{Endpoint: front.URL + "/mcp", HTTPClient: &http.Client{Transport: asAda{}, Timeout: rig.Patience}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	var stopped atomic.Bool
	wait := background(t, func() {
		defer session.Close()
		calls := 0
		for ; !stopped.Load(); calls++ {
			if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "a__info"}); err != nil || result.IsError {
				t.Errorf("a call of %s through %s: %v, %s", revision, front.URL, err, mcpJSON(result))
				return
			}
			time.Sleep(2 * time.Millisecond)
		}
		t.Log(calls, "calls of", revision)
	})
	return func() {
		stopped.Store(true)
		wait()
	}
}

type asAda struct{}

func (asAda) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+mcpToken)
	return http.DefaultTransport.RoundTrip(r)
}

// runBalancer runs a program in front's folder until the test ends, and waits until it answers at front's URL.
func runBalancer(t *testing.T, front *rig.Host, name string, args ...string) {
	log, err := os.Create(front.Path("host.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(pgtest.Program(t, name), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = front.Dir, log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	front.Until(name+" answers", func() bool { return front.Do("GET", "/healthz", nil).Status == http.StatusOK })
}
