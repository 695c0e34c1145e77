// This plugin carries large states and awkward numbers.
package subject

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

type object = map[string]any

// New returns the plugin, with a state of its own.
func New() plugin.Plugin {
	var mu sync.Mutex
	var state string
	return plugin.Plugin{
		OnLoad: func(_ context.Context, c plugin.Call, given json.RawMessage) error {
			return c.Decode(given, &state)
		},
		OnUnload: func(context.Context, plugin.Call) (any, error) { return state, nil },
		Tools: map[string]plugin.Func{
			"grow": plugin.Typed(func(_ context.Context, _ plugin.Call, args struct{ Size int }) (*int, error) {
				state = strings.Repeat("x", args.Size)
				return nil, nil
			}),
			"size": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
				return json.Marshal(len(state))
			},
			"pick": plugin.Typed(func(_ context.Context, _ plugin.Call, args object) (*object, error) {
				return &object{"picked": args["id"]}, nil
			}),
			"forward": plugin.Typed(func(ctx context.Context, c plugin.Call, args object) (*json.RawMessage, error) {
				var echoed struct{ Args json.RawMessage }
				result, err := c.CallTool(ctx, "peer/echo", object{"moved": args["id"]})
				if err == nil {
					err = json.Unmarshal(result, &echoed)
				}
				return &echoed.Args, err
			}),
			"serial": plugin.Typed(func(_ context.Context, _ plugin.Call, args struct{ N int }) (*int, error) {
				mu.Lock()
				defer mu.Unlock()
				time.Sleep(15 * time.Millisecond)
				return &args.N, nil
			}),
		},
		Hooks: map[string]plugin.Func{
			"pre_tool_call": func(_ context.Context, _ plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
				var event struct{ Args object }
				if err := json.Unmarshal(payload, &event); err != nil {
					return nil, err
				}
				if event.Args["moved"] == nil {
					event.Args["~added"] = true
				}
				return json.Marshal(object{"args": event.Args})
			},
			"post_tool_call": plugin.Typed(func(_ context.Context, _ plugin.Call, event object) (*object, error) {
				return &event, nil
			}),
		},
	}
}
