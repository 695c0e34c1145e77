package loader

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// Declared is all that an instance offers beyond its manifest. Its tools
// replace the manifest's tools of the same names.
type Declared struct {
	Tools    []manifest.Tool
	Offers   []manifest.Offer
	Handlers map[string]wire.Func
}

// declareOnLoad has the tools that on_load adds passed to declare. find
// returns a tool's handler by its name in package wire.
func (i *Instance) declareOnLoad(declare func(Declared), find func(name string) wire.Func) {
	onLoad := i.Handlers[wire.OnLoad]
	if onLoad == nil {
		return
	}
	var declaredAny atomic.Bool // an instance is loaded again when its successor fails
	i.Handlers[wire.OnLoad] = func(ctx context.Context, c wire.Call, state json.RawMessage) (json.RawMessage, error) {
		result, err := onLoad(ctx, c, state)
		if err != nil {
			return nil, err
		}
		var loaded wire.Loaded
		_ = json.Unmarshal(result, &loaded) // any other result adds nothing
		declared := Declared{Handlers: map[string]wire.Func{}}
		if len(loaded.Tools) > 0 && string(loaded.Tools) != "null" {
			if declared.Tools, err = i.manifest.ParseTools(loaded.Tools); err != nil {
				return nil, wire.Errorf(wire.PluginFault, "a tool that on_load added is not valid: %v", err)
			}
		}
		for _, tool := range declared.Tools {
			name := wire.ToolPrefix + tool.Name
			declared.Handlers[name] = find(name)
		}
		if some := len(declared.Tools) > 0; (declaredAny.Swap(some) || some) && declare != nil {
			declare(declared)
		}
		return nil, nil
	}
}
