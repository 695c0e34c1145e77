package load

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestLargeInputsAreCheckedOrRefused(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, sink())
	session := openSession(h)
	longNames := series(mb/10, func(i int) string { return fmt.Sprintf(`"%d%s":1`, i, strings.Repeat("é", 40)) })
	const tool = "POST /v1/tools/sink/"
	for _, row := range []struct {
		request, body string
		status        int
		part          string
	}{
		{tool + "strings", argument(list(4*mb, "1")), 400, "v[0]: found 1, want a string"},
		{tool + "numbers", argument(list(mb, "1")), 200, "ok"},
		{tool + "vectors", argument("[" + list(mb, "0.5") + ",[0,2]]"), 400, "v[1][1]: found 2, want a number from -1 to 1"},
		{tool + "unique", argument(list(mb, "1")), 400, "too many values at once: the limit is 250000"},
		{tool + "unique", argument(signs()), 200, "ok"},
		{tool + "anything", argument("[" + list(mb, "1") + ",1e999999999]"), 400, "exponents from -1000 to 1000"},
		{tool + "doubling", argument(nested(40, "1")), 400, "too many steps"},
		{tool + "closed", argument("{" + longNames + "}"), 400, "unknown field"},
		{"POST /mcp", mcpCall("numbers", argument(list(mb, "1"))), 200, `"text":"ok"`},
		{"POST /mcp", mcpCall("numbers", `{},"_meta":`+argument(list(mb, "1"))), 413, "10000 values"},
		{"POST /mcp", mcpCall("numbers", `{}`), 200, `"text":"ok"`},
	} {
		got := send(h, h.Token, row.request, strings.NewReader(row.body), session...)
		if got.status != row.status || !strings.Contains(got.text, row.part) || len(got.text) > 10_000 {
			t.Errorf("%s with %.60s: got %d and %d bytes, %.300s\nwant %d and a short answer with %q", row.request, row.body, got.status, len(got.text), got.text, row.status, row.part)
		}
	}
}

func TestANameThatIsGoneLeavesNothing(t *testing.T) {
	t.Parallel()
	guest := rig.Plugin{Name: "guest", Code: `
def info(ctx, args):
    print("a line of the first stay")`}
	h := rig.Start(t, guest)
	h.Call("guest/info", nil).OK()
	logged := func() bool { return strings.Contains(h.Do("GET", "/v1/plugins/guest/logs", nil).Body, "first stay") }
	h.Until("the line is logged", logged)

	h.Remove("plugins/guest")
	h.Until("the plugin is gone", func() bool { return h.Do("GET", "/v1/plugins/guest", nil).Status == http.StatusNotFound })
	rig.Equal(t, "series of the plugin", strings.Count(h.Do("GET", "/metrics", nil).Body, `"guest"`), 0)

	h.Put(guest)
	h.Serving("guest", "1.0.0")
	rig.Equal(t, "the old log is there", logged(), false)
	rig.Contains(t, h.Do("GET", "/metrics", nil).Body, `plughost_calls_total{plugin="guest"} 0`, `plughost_faults_total{plugin="guest"} 0`)
}
