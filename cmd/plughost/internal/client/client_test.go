package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		" HTTPS://example.com/team/\r\n":    "https://example.com/team",
		"example.com:7420":                  "https://example.com:7420",
		"[::1]:7420":                        "http://[::1]:7420",
		"localhost:7420":                    "http://localhost:7420",
		"ftp://example.com":                 "must be a URL",
		":7420":                             "must be a URL",
		"https://me:hunter2@example.com":    "put the token in",
		"https://example.com/#code=hunter2": "must end before",
	} {
		u, err := client.ParseURL(address)
		if got := u.String(); err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q: got %s, %v; want %s", address, got, err, want)
		}
	}
}

func TestWhatAnswersInTheHostsPlace(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved/v1/x":
			http.Redirect(w, r, other.URL+"/v1/x", http.StatusTemporaryRedirect)
		case "/slow/v1/x":
			w.WriteHeader(http.StatusGatewayTimeout)
		case "/busy/v1/x":
			w.Header().Set("Retry-After", "90")
			http.Error(w, `{"error": {"code": "rate_limited", "message": "too many"}}`, http.StatusTooManyRequests)
		default:
			fmt.Fprint(w, "<html>Sign in</html>")
		}
	}))
	secure := httptest.NewTLSServer(nil)
	defer secure.Close()
	t.Setenv("SSL_CERT_FILE", "")
	ask := func(address, want string, unknown bool) {
		t.Helper()
		_, err := client.At(address, "secret").Do(t.Context(), client.Request{Method: http.MethodPost, Path: "/v1/x"}, new(any))
		if !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, client.ErrUnknownOutcome) != unknown || errors.Is(err, client.ErrNoHost) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
	ask(web.URL+"/moved", "use --host "+other.URL, false)
	ask(web.URL+"/slow", "proxy_read_timeout", true)
	ask(web.URL+"/busy", "try again in 1m30s", false)
	ask(web.URL, "does not seem to be a plughost", false)
	ask(strings.Replace(web.URL, "http", "https", 1), "does not serve TLS", false)
	ask(strings.Replace(secure.URL, "https", "http", 1), "use --host "+secure.URL, false)
	ask(secure.URL, "SSL_CERT_FILE", false)
	web.Close()
	ask(web.URL, "cannot reach", false)
}
