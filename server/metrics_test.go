package server_test

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

func (s testServer) scrape() string {
	text, err := io.ReadAll(s.open("", "GET /metrics", nil).Body)
	s.must(err)
	return string(text)
}

func TestMetricsCountWhatHappened(t *testing.T) {
	s := start(t, true).withKit()
	s.putNote("1.0.0")
	s.putNote("2.0.0")
	s.admin("GET /v1/plugins/note/diff", "").want(200, `{"changes":[{"path":"manifest.json","kind":"changed"}]}`)
	s.admin("POST /v1/plugins/note/rollback", "").want(200)
	for _, tool := range []string{"echo", "broken", "echo", "slow", "sad"} {
		s.admin("POST /v1/tools/kit/"+tool, "")
	}

	text := s.scrape()
	for _, line := range []string{
		`plughost_ready 1`,
		`plughost_plugins{state="active"} 2`,
		`plughost_plugins{state="failed"} 0`,
		`plughost_plugin_info{plugin="note",state="active",version="1.0.0"} 1`,
		`plughost_plugin_pinned{plugin="note"} 1`,
		`plughost_calls_total{plugin="kit"} 5`,
		`plughost_faults_total{plugin="kit"} 2`,
		`plughost_version_calls_total{plugin="kit",version="1.0.0"} 5`,
		`plughost_version_faults_total{plugin="kit",version="1.0.0"} 2`,
		`plughost_version_errors_total{plugin="kit",version="1.0.0"} 1`,
		`plughost_version_duration_seconds_count{plugin="kit",version="1.0.0"} 5`,
		`plughost_reloads_total{outcome="replaced",plugin="note"} 1`,
		`plughost_reloads_total{outcome="rolled_back",plugin="note"} 1`,
		`plughost_reloads_total{outcome="refused",plugin="kit"} 0`,
		`plughost_tool_duration_seconds_count{plugin="kit",tool="echo"} 2`,
		`plughost_tool_duration_seconds_bucket{plugin="kit",tool="slow",le="0.00390625"} 0`,
		`plughost_tool_failures_total{plugin="kit",tool="sad"} 1`,
		`plughost_tool_timeouts_total{plugin="kit",tool="slow"} 1`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
	if other := start(t, true).scrape(); strings.Contains(other, `"kit"`) {
		t.Error("another host shows this one's plugins")
	}

	s.admin("POST /v1/plugins/note/disable", "").want(200) // by now a drain has ended
	s.holdTax()
	s.store.shared.Store(true)
	s.admin("POST /v1/deployments", s.deploymentOfNote()).want(200)
	manual, err := os.ReadFile("../docs/dashboard.md")
	s.must(err)
	if text = s.scrape(); !strings.Contains(text, `plughost_candidate_info{plugin="tax",stage="held",version="2.0.0"} 1`) {
		t.Error("the metrics lack the held candidate")
	}
	for _, name := range regexp.MustCompile(`# TYPE (plughost_\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(manual), "`"+name[1]+"`") {
			t.Errorf("the manual lacks %s", name[1])
		}
	}
	for _, name := range regexp.MustCompile(`plughost_\w+`).FindAllString(string(manual), -1) {
		if !strings.Contains(text, "\n"+name) {
			t.Errorf("the manual names %s, which is no metric", name)
		}
	}
}

func TestLastKeepsTheNewestEntries(t *testing.T) {
	s := start(t, true).withKit()
	if got := s.admin("GET /v1/journal?last=1", ""); strings.Count(got.text, `"time"`) != 1 || got.field("state") != "active" {
		t.Errorf("got %s", got.text)
	}
	s.admin("GET /v1/journal?last=1000", "").want(200, `"starting"`, `"active"`)
	s.admin("GET /v1/journal?last=0", "").want(400, "from 1 up")
	s.admin("GET /v1/journal?last=1&follow=true", "").want(400, "cannot be used with")
}
