package plugins_test

import (
	"errors"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestMonitor(t *testing.T) {
	need(t, "node")
	b := start(t, "monitor")
	b.offer("source", map[string]plugin.Func{"good": echo, "bad": complain})
	same(t, b.call("monitor/report", `{}`), `{"healthy": true, "states": {"active": 1}, "problems": []}`)

	for range 5 {
		b.call("source/good", `{}`)
		b.fails("source/bad", `{}`, host.ToolError)
	}
	must(t, b.Register(t.Context(), `{"name": "needy", "version": "1.0.0", "dependencies": ["absent"]}`, "", plugin.Plugin{}))
	report := b.call("monitor/report", `{}`)
	mentions(t, errors.New(string(report)), `"healthy":false`, `"blocked":1`, "blocked: ", "absent", "tool bad failed in 5 of 5 calls")
	same(t, len(decode[struct{ Problems []any }](t, report).Problems), 2)
}
