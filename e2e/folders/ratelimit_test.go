package folders

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestRemoteServersRetryAfterReachesTheCaller(t *testing.T) {
	t.Parallel()
	server, err := url.Parse(remoteServer(t))
	must(t, err)
	var limited atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(server)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !limited.Load() {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(gateway.Close)
	h := rig.New(t)
	h.Write("plugins/remote/manifest.json", encode(M{
		"name": "remote", "version": "1.0.0", "mcp": M{"url": gateway.URL, "headers": M{"Authorization": "Bearer " + secret}},
	}))
	h.Start()
	h.Serving("remote", "1.0.0")

	limited.Store(true)
	request, err := http.NewRequest("POST", h.URL+"/v1/tools/remote/hello", strings.NewReader("{}"))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+h.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	rig.Equal(t, "the status", response.StatusCode, http.StatusServiceUnavailable)
	rig.Equal(t, "Retry-After", response.Header.Get("Retry-After"), "7")
}
