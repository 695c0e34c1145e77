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
	f := start(t, "monitor")
	f.offer("source", map[string]plugin.Func{"good": echo, "bad": failWithArgs})
	same(t, f.call("monitor/report", `{}`), `{"healthy": true, "states": {"active": 1}, "problems": []}`)

	for range 5 {
		f.call("source/good", `{}`)
		f.fails("source/bad", `{}`, host.ToolError)
	}
	must(t, f.Register(t.Context(), `{"name": "needy", "version": "1.0.0", "dependencies": ["absent"]}`, "", plugin.Plugin{}))
	report := f.call("monitor/report", `{}`)
	mentions(t, errors.New(string(report)), `"healthy":false`, `"blocked":1`, "blocked: ", "absent", "tool bad failed in 5 of 5 calls")
	same(t, len(decode[struct{ Problems []any }](t, report).Problems), 2)

	f.offer("leaky", map[string]plugin.Func{"pay": func(_ context.Context, _ plugin.Call, args json.RawMessage) (json.RawMessage, error) {
		panic(string(args))
	}})
	for range 3 {
		f.fails("leaky/pay", `{"card": "4111"}`, host.PluginFault)
	}
	must(t, f.Settle(t.Context())) // its pass notes the new state
	report = f.call("monitor/report", `{}`)
	mentions(t, errors.New(string(report)), "degraded: see `plughost show leaky`")
	if bytes.Contains(report, []byte("4111")) {
		t.Errorf("the report quotes a call: %s", report)
	}
}
