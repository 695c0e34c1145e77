// The host builds this plugin whenever it changes. manifest.json lists the events of its hooks.
package main

import (
	"context"
	"fmt"

	"github.com/plughost/plughost/sdk/plugin"
)

func main() {
	plugin.Serve(plugin.Plugin{
		Tools: map[string]plugin.Func{
			"greet": plugin.Describe(plugin.Tool{Description: "Greet someone by name.", ReadOnly: true}, plugin.Typed(greet)),
		},
		Hooks: map[string]plugin.Func{"pre_tool_call": plugin.Typed(preToolCall)},
	})
}

type person struct {
	Name string `json:"name" description:"Whom to greet."`
}

type greeting struct {
	Text string `json:"text"`
}

// The tool's schemas come from its types. The host has checked args, and the config.
func greet(_ context.Context, c plugin.Call, args person) (*greeting, error) {
	var config struct {
		Greeting string `json:"greeting"`
	}
	if err := c.Config(&config); err != nil {
		return nil, err
	}
	return &greeting{Text: fmt.Sprintf("%s, %s!", config.Greeting, args.Name)}, nil
}

type toolCall struct {
	ID   string         `json:"call_id"`
	Tool string         `json:"tool"`
	Args map[string]any `json:"args"`
}

// preToolCall runs before each of this plugin's tools. Return the event to change it.
func preToolCall(_ context.Context, _ plugin.Call, event toolCall) (*toolCall, error) {
	if event.Args["name"] == "" {
		return nil, plugin.Deny("the name is empty")
	}
	return nil, nil
}
