package plugins_test

import (
	"bytes"
	"context"
	"encoding/json"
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

	b.offer("leaky", map[string]plugin.Func{"pay": func(_ context.Context, _ plugin.Call, args json.RawMessage) (json.RawMessage, error) {
		panic(string(args))
	}})
	for range 3 {
		b.fails("leaky/pay", `{"card": "4111"}`, host.PluginFault)
	}
	must(t, b.Settle(t.Context())) // its pass notes the new state
	report = b.call("monitor/report", `{}`)
	mentions(t, errors.New(string(report)), "degraded: see `plughost show leaky`")
	if bytes.Contains(report, []byte("4111")) {
		t.Errorf("the report quotes a call: %s", report)
	}
}
