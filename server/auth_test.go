package server_test

import (
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// routesInManual returns to whom the manual's table opens each route.
func routesInManual(t *testing.T) map[string]string {
	manual, err := os.ReadFile("../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	routes := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /[^`]*)` \\|([^|]*)\\|").FindAllStringSubmatch(string(manual), -1) {
		routes[row[1]] = strings.TrimSpace(row[2])
	}
	return routes
}

// The manual's table of routes is the specification of who gets in.
func TestRoutesAdmitWhomTheManualSays(t *testing.T) {
	placeholders := regexp.MustCompile(`\{\w+\}`)
	for _, setup := range []struct{ loopback, named bool }{{true, false}, {false, false}, {true, true}, {false, true}} {
		s := start(t, setup.loopback)
		// Each token has the words of the manual that admit it.
		tokens := map[string][]string{"": {}, "wrong": nil, callToken: {"caller"}, adminToken: {""}}
		if setup.named {
			s.name(team())
			maps.Copy(tokens, map[string][]string{
				tokenOf("ann"): {"caller"}, tokenOf("vic"): {"viewer"}, tokenOf("pat"): {"viewer", "approver"}, tokenOf("ada"): {""},
			})
		}
		for route, openTo := range routesInManual(t) {
			request := placeholders.ReplaceAllString(route, "absent")
			for token, words := range tokens {
				refusal := 403
				if len(words) == 0 {
					refusal = 401
				}
				if setup.loopback && !setup.named && token != "wrong" {
					words = append(words, "loopback")
				}
				if !slices.ContainsFunc(append(words, "anyone"), func(word string) bool { return strings.Contains(openTo, word) }) {
					s.send(token, request, nil).want(refusal, `{"error":{"code":`)
				} else if got := s.open(token, request, nil); got.StatusCode == 401 || got.StatusCode == 403 {
					t.Errorf("%s with the token %q, %+v: got %s", request, token, setup, got.Status)
				}
			}
		}
	}
}

func TestForeignSitesAreRefused(t *testing.T) {
	s := start(t, true)
	for _, host := range []string{"localhost", "LOCALHOST:7420", "127.0.0.1:1", "[::1]:7420"} {
		s.send("", "GET /v1/plugins", nil, "Host", host, "Origin", "http://"+host).want(200)
	}
	for _, host := range []string{"example.test", "localhost.example.test", "127.0.0.1.example.test:7420"} {
		s.send(adminToken, "GET /v1/plugins", nil, "Host", host).want(403, "Host")
	}
	for _, origin := range []string{"https://example.test", "null", "http://127.0.0.1:1", "::"} {
		s.send(adminToken, "POST /v1/events/e", nil, "Origin", origin).want(403, "Origin")
	}
	for _, mark := range []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"} {
		s.send("", "GET /v1/plugins", nil, mark, "proxy").want(401)
	}

	// A proxy may pass its own name on, or put the host's in its place.
	proxy := []string{"X-Forwarded-For", "192.0.2.1", "Origin", "https://plugins.example.test"}
	s.send(adminToken, "POST /v1/events/e", nil, append(proxy, "Host", "plugins.example.test")...).want(200)
	s.send(adminToken, "POST /v1/events/e", nil, append(proxy, "Sec-Fetch-Site", "same-origin")...).want(200)
	s.send(adminToken, "POST /v1/events/e", nil, append(proxy, "Sec-Fetch-Site", "cross-site")...).want(403, "Origin")
	s.send("", "GET /v1/plugins", nil, append(proxy, "Host", "plugins.example.test")...).want(401)

	public := start(t, false)
	public.send(adminToken, "GET /v1/plugins", nil, "Host", "plugins.example.test").want(200)
	public.send(adminToken, "GET /v1/plugins", nil, "Origin", "https://example.test").want(403)
}

func TestOnlyAnAdminConfirmsAndOnlyTheToolAskedFor(t *testing.T) {
	s := start(t, true).withKit()
	s.admin("POST /v1/tools/kit/wipe", "").want(428, "confirmation_required", "?confirm=true")
	s.admin("POST /v1/tools/kit/wipe?confirm=false", "").want(428)
	s.admin("POST /v1/tools/kit/wipe?confirm=true", "").want(200)
	s.admin("POST /v1/tools/kit/detour?confirm=true", "").want(428, "chosen by the plugin kit")
	s.send(callToken, "POST /v1/tools/kit/wipe?confirm=true", nil).want(428, "call token cannot confirm")
	s.send(callToken, "POST /v1/tools/kit/echo?confirm=true", nil).want(200)
}

func TestReadinessNamesPluginsOnlyToThoseWhoMayListThem(t *testing.T) {
	s := start(t, false, "kit")
	s.send("", "GET /healthz", nil).want(200)
	s.send("", "GET /readyz", nil).want(503, `"message":"the host is not ready"`)
	s.admin("GET /readyz", "").want(503, "kit")
	s.withKit().send("", "GET /readyz", nil).want(200)
}

func TestRefusalsOfTheRouterAreJSON(t *testing.T) {
	s := start(t, true)
	s.admin("GET /v2/plugins", "").want(404, `"code":"not_found"`)
	got := s.admin("DELETE /v1/plugins/a/config", "")
	got.want(405, `"code":"method_not_allowed"`)
	if allow := got.Header.Get("Allow"); allow != "GET, PATCH, PUT" {
		t.Errorf("Allow is %q", allow)
	}
	if head := s.open("", "HEAD /healthz", nil); head.StatusCode != http.StatusOK {
		t.Errorf("HEAD got %s", head.Status)
	}
}
