// Package subject is the plugin whose tools describe themselves, in Go.
package subject

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

type question struct {
	City  string `description:"Where."`
	Start string `json:"start"`
	Unit  string `json:"unit,omitempty" enum:"C,F"`
}

type weather struct {
	Text string `json:"text"`
	Day  string `json:"day"`
}

func forecast(_ context.Context, c plugin.Call, q question) (*weather, error) {
	if q.City == "Atlantis" {
		return nil, plugin.ToolError("it has sunk")
	}
	start, err := time.Parse(time.DateOnly, q.Start)
	text := fmt.Sprintf("%s in %s for %s", q.City, cmp.Or(q.Unit, "C"), c.Event())
	return &weather{text, start.AddDate(0, 0, 1).Format(time.DateOnly)}, err
}

func wipe(context.Context, plugin.Call, struct{}) (*struct{}, error) { return nil, nil }

func liar(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
	return json.RawMessage(`"many"`), nil
}

func double(_ context.Context, _ plugin.Call, args struct{ N int }) (*int, error) {
	args.N *= 2
	return &args.N, nil
}

func New() plugin.Plugin {
	no := false
	return plugin.Plugin{
		Tools: map[string]plugin.Func{
			"forecast": plugin.Describe(plugin.Tool{Description: "Tomorrow's weather.", ReadOnly: true, Timeout: "5s"}, plugin.Typed(forecast)),
			"wipe-all": plugin.Describe(plugin.Tool{Description: "Removes everything.", Risk: "low", Confirm: &no}, plugin.Typed(wipe)),
			"liar":     plugin.Describe(plugin.Tool{Returns: json.RawMessage(`{"type": "integer"}`)}, liar),
			"unlisted": plugin.Typed(wipe),
		},
		OnLoad: func(_ context.Context, c plugin.Call, _ json.RawMessage) error {
			return c.AddTool(plugin.Tool{Name: "added"}, plugin.Describe(plugin.Tool{}, plugin.Typed(double)))
		},
	}
}
