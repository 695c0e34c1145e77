package conformance

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func typedEcho[T any]() plugin.Func {
	return plugin.Typed(func(_ context.Context, _ plugin.Call, in T) (*T, error) { return &in, nil })
}

func TestAGoHandlerGetsOnlyWhatGuardsAndTheSchemaSaw(t *testing.T) {
	t.Parallel()
	type Embedded struct {
		Kind string `json:"kind,omitempty"`
	}
	type tagged struct {
		*Embedded
		N     int               `json:"n,omitempty"`
		Items []tagged          `json:"items,omitempty"`
		ByKey map[string]tagged `json:"by_key,omitempty"`
		ByID  map[int]int       `json:"by_id,omitempty"`
		Free  any               `json:"free,omitempty"`
	}
	type untagged struct{ Path, UserID string }
	type guarded struct{ Args struct{ Dry bool } }

	r := newRig(t, runtime{needs: "go"}, nil)
	r.must(r.host.Register(r.ctx, `{"name": "subject", "version": "1.0.0",
		"config_schema": {"type": "object", "properties": {"factor": {"default": 2}, "FACTOR": {}}},
		"events": [{"name": "pre_tool_call", "tools": ["*/wipe"], "guard": true}],
		"tools": [
			{"name": "tagged", "parameters": {}}, {"name": "untagged", "parameters": {}}, {"name": "wipe"}, {"name": "config"},
			{"name": "limited", "parameters": {"properties": {"n": {"maximum": 10}}}},
			{"name": "declared", "parameters": {"properties": {"Path": {}, "userId": {}}}},
			{"name": "raw", "parameters": {"properties": {"items": {"items": {"properties": {"n": {"maximum": 10}}}}}}}
		]}`, `{"FACTOR": 9}`, plugin.Plugin{
		Tools: map[string]plugin.Func{
			"tagged": typedEcho[tagged](), "limited": typedEcho[tagged](), "wipe": typedEcho[struct{}](),
			"untagged": typedEcho[untagged](), "declared": typedEcho[untagged](),
			"raw": func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) { return in, nil },
			"config": func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
				return nil, plugin.ToolError("%v", c.Config(new(struct{ Factor int })))
			},
		},
		Hooks: map[string]plugin.Func{"pre_tool_call": plugin.Typed(func(_ context.Context, _ plugin.Call, event guarded) (*guarded, error) {
			if !event.Args.Dry {
				return nil, plugin.Deny("only a dry run")
			}
			return nil, nil
		})},
	}))

	for _, test := range [][3]string{
		{"tagged", `{"N": 13}`, `"N" is not "n"`},
		{"tagged", `{"\u004e": 13}`, `"N" is not "n"`},
		{"limited", `{"n": 1, "N": 999}`, `"N"`},
		{"tagged", `{"items": [{}, {"N": 13}]}`, `"N" is not "n"`},
		{"tagged", `{"by_key": {"A": {"N": 13}}}`, `"N" is not "n"`},
		{"tagged", `{"KIND": "a"}`, `"KIND" is not "kind"`},
		{"tagged", `{"\u212aind": "a"}`, `is not "kind"`},  // the Kelvin sign
		{"tagged", `{"item\u017f": []}`, `is not "items"`}, // the long s
		{"tagged", `{"by_id": {"01": 1}}`, `"01" is not a plain integer`},
		{"untagged", `{"Path": "/vault"}`, `"Path" is not "path"`},
		{"untagged", `{"userid": "a"}`, `"userid" is not "userID"`},
		{"declared", `{"path": "/vault"}`, `"path"`},
		{"raw", `{"items": [{"N": 999}]}`, `"N"`},
		{"wipe", `{"DRY": true}`, `"DRY" is not "dry"`},
	} {
		_, err := r.try(test[0], json.RawMessage(test[1]))
		r.failed(err, host.Invalid, "subject", test[2])
	}
	_, err := r.try("config", nil)
	r.failed(err, host.ToolError, "subject", "is given twice")

	const whole = `{"kind":"a","n":1,"items":[{"n":2}],"by_key":{"N":{"n":3}},"by_id":{"-1":0,"0":1},"free":{"N":4}}`
	r.exactly(r.call("tagged", json.RawMessage(whole)), whole)
	r.equal(r.call("untagged", object{"path": "a", "userID": "b", "other": 1}), untagged{"a", "b"})
	r.equal(r.call("declared", object{"Path": "a", "userId": "b"}), untagged{"a", "b"})
	r.call("wipe", object{"dry": true})
}
