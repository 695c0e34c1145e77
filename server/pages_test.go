package server_test

import (
	"strings"
	"testing"
)

func TestTheDashboardComesWithAStrictPolicy(t *testing.T) {
	s := start(t, false)
	header := s.open("", "GET /", nil).Header
	policy := header.Get("Content-Security-Policy")
	for _, rule := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		if !strings.Contains(policy, rule) {
			t.Errorf("the policy %q lacks %s", policy, rule)
		}
	}
	if got := header.Get("Referrer-Policy"); got != "no-referrer" {
		t.Errorf("Referrer-Policy is %q", got)
	}
	s.send("", "GET /assets/..%2Fdashboard.go", nil).want(404)
}
