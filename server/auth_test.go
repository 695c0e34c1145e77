package server_test

import (
	"net/http"
	"os"
	"regexp"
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
	for _, loopback := range []bool{true, false} {
		s := start(t, loopback)
		for route, openTo := range routesInManual(t) {
			request := placeholders.ReplaceAllString(route, "absent")
			anyone := strings.Contains(openTo, "anyone")
			local := anyone || loopback && strings.Contains(openTo, "loopback")
			for _, c := range []struct {
				token    string
				admitted bool
				refusal  int
			}{
				{"", local, 401},
				{"wrong", anyone, 401},
				{callToken, local || strings.Contains(openTo, "call token"), 403},
				{adminToken, true, 0},
			} {
				if !c.admitted {
					s.send(c.token, request, nil).want(c.refusal, `{"error":{"code":`)
				} else if got := s.open(c.token, request, nil); got.StatusCode == 401 || got.StatusCode == 403 {
					t.Errorf("%s with the token %q: got %s", request, c.token, got.Status)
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
