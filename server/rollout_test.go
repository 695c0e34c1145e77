package server_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server"
)

// Each name and value that comes from a call of tax says "private".
const taxCode = `import uuid
def total(ctx, args): return {"private_total": "private %[1]s", "private_id": str(uuid.uuid4())}
def peers(ctx, args): return ctx.plugins()
def which(ctx, args): return "%[1]s"
`

// putTax writes a version of a plugin that has a rollout, and reloads it.
func (s testServer) putTax(version string, rollout host.Rollout) {
	s.Helper()
	s.needPython()
	s.must(s.host.Configure(host.Settings{Dirs: []string{s.dir}, ManualScan: true, Rollouts: map[string]host.Rollout{"tax": rollout}}))
	dir := filepath.Join(s.dir, "tax")
	s.must(os.MkdirAll(dir, 0o755))
	s.must(os.WriteFile(filepath.Join(dir, "plugin.py"), fmt.Appendf(nil, taxCode, version), 0o644))
	s.must(os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(`{"name": "tax", "version": "`+version+`", "entry": "plugin.py",
		"tools": [{"name": "total", "read_only": true}, {"name": "peers"}],
		"skills": [{"name": "which", "description": "Tells the version", "keywords": ["which"]}]}`), 0o644))
	s.admin("POST /v1/plugins/tax/reload", "").want(200)
}

// holdTax leaves tax at 1.0.0, with a candidate that answers differently.
func (s testServer) holdTax() {
	s.Helper()
	s.putTax("1.0.0", host.Rollout{Compare: 10})
	s.admin("POST /v1/tools/tax/total", `{"customer": "private"}`).want(200)
	s.putTax("2.0.0", host.Rollout{Compare: 10})
	s.awaitStage("held")
}

func (d description) holdAndPromoteTax() {
	d.holdTax()
	d.exchange(200, "GET /v1/plugins/tax", "")
	d.exchange(200, "POST /v1/plugins/tax/promote", `{"candidate": "2.0.0"}`)
}

func (s testServer) awaitStage(stage string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if got := s.admin("GET /v1/plugins/tax", ""); strings.Contains(got.text, `"stage":"`+stage+`"`) {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("it is not %s: %s", stage, got.text)
		}
	}
}

func TestOnlyAdminsSeeWhatACandidateQuotes(t *testing.T) {
	t.Parallel()
	s := start(t, true)
	s.holdTax()
	s.admin("POST /v1/tools/tax/peers", "").want(200, `"stage":"held"`)
	s.admin("GET /v1/plugins/tax", "").want(200, `"field":"private_total"`, `"args":{"customer":"private"}`, "private_id")

	readAll := func(when string, tokens ...string) {
		requests := []string{"POST /v1/tools/tax/peers", "GET /v1/plugins/tax/effects?action=promote", "GET /v1/plugins/tax/effects?action=rollback"}
		for _, route := range server.Routes(s.host, s.agent) {
			if strings.HasPrefix(route, "GET /v1/") || route == "GET /metrics" {
				requests = append(requests, strings.ReplaceAll(route, "{name}", "tax"))
			}
		}
		for _, token := range tokens {
			for _, request := range requests {
				if text, _ := io.ReadAll(s.open(token, request, nil).Body); strings.Contains(string(text), "private") {
					t.Errorf("%s, %s gives the token %q: %s", when, request, token, text)
				}
			}
		}
	}
	readAll("without callers", "", callToken)
	s.name(team())
	s.as("vic", "GET /v1/plugins/tax", "").want(200, `"stage":"held"`)
	s.as("vic", "POST /v1/plugins/tax/promote", "").want(403)
	readAll("while it is held", tokenOf("ann"), tokenOf("vic"), tokenOf("pat"))
	s.as("ada", "POST /v1/plugins/tax/rollback", "").want(200, `"pinned":true`)
	readAll("once it is dropped", tokenOf("vic"))
}

func TestAConversationStaysOnOneVersion(t *testing.T) {
	t.Parallel()
	s := start(t, true)
	s.putTax("1.0.0", host.Rollout{Canary: []int{50}})
	s.putTax("2.0.0", host.Rollout{Canary: []int{50}})
	s.awaitStage("canary")
	conversations := map[string]int{}
	for session := range 30 {
		body := fmt.Sprintf(`{"input": "which", "session": "%d"}`, session)
		first := s.admin("POST /v1/run", body).field("output")
		s.admin("POST /v1/run", body).want(200, first)
		conversations[first]++
	}
	if len(conversations) != 2 {
		t.Errorf("the conversations went to %v", conversations)
	}
	want := fmt.Sprintf(`plughost_version_duration_seconds_count{plugin="tax",version="2.0.0"} %d`, 2*conversations["2.0.0"])
	if text := s.scrape(); !strings.Contains(text, want) || !strings.Contains(text, `plughost_candidate_share{plugin="tax"} 50`) {
		t.Errorf("the metrics lack the share, or %s", want)
	}
}
