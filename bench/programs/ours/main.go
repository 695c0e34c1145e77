// Ours is the measured plugin for plughost. With the argument "stateful" it has
// state to hand over, so that a reload makes its callers wait.
package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/plughost/plughost/bench/internal/work"
	"github.com/plughost/plughost/sdk/plugin"
)

func main() {
	p := plugin.Plugin{
		Hooks: map[string]plugin.Func{"*": plugin.Typed(change)},
		Tools: map[string]plugin.Func{"work": plugin.Typed(change), "note": note},
	}
	if slices.Contains(os.Args, "stateful") {
		p.OnLoad = func(context.Context, plugin.Call, json.RawMessage) error { return nil }
		p.OnUnload = func(context.Context, plugin.Call) (any, error) { return map[string]int{"seen": 1}, nil }
	}
	plugin.Serve(p)
}

func change(_ context.Context, _ plugin.Call, event work.Event) (*work.Event, error) {
	event.Change()
	return &event, nil
}

// note shows which save of the folder is serving.
func note(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
	return os.ReadFile("note.json")
}
