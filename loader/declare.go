package loader

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// Declared is all that an instance offers beyond its manifest. Its tools
// replace the manifest's tools of the same names, whose fields they have taken.
type Declared struct {
	Tools    []manifest.Tool
	Offers   []manifest.Offer
	Handlers map[string]wire.Func
	// Origins has, by the keys of Handlers, the MCP server that lists each. The
	// Link of such a handler's call must be a [wire.CallerLink].
	Origins map[string]*Origin
}

// declareTools gives s.Declare the tools that the handshake described, and wraps
// on_load to do the same for those that it adds. find returns the handler of
// such a tool by its name in the plugin protocol.
func (i *Instance) declareTools(s starter, inHandshake json.RawMessage, find func(name string) wire.Func) error {
	described, err := s.parseTools(inHandshake)
	if err != nil {
		return wire.Errorf(wire.Invalid, "a tool that the code describes is not valid: %v", err)
	}
	declare := func(added []manifest.Tool) {
		declared := Declared{Handlers: map[string]wire.Func{}}
		for _, tool := range slices.Concat(described, added) {
			declared.Tools = append(declared.Tools, tool)
			declared.Handlers[wire.ToolPrefix+tool.Name] = find(wire.ToolPrefix + tool.Name)
		}
		s.Declare(declared)
	}
	if len(described) > 0 {
		declare(nil)
	}
	onLoad := i.Handlers[wire.OnLoad]
	if onLoad == nil {
		return nil
	}
	var addedAny atomic.Bool // an instance is loaded again when its successor fails
	i.Handlers[wire.OnLoad] = func(ctx context.Context, c wire.Call, state json.RawMessage) (json.RawMessage, error) {
		result, err := onLoad(ctx, c, state)
		if err != nil {
			return nil, err
		}
		var loaded wire.Loaded
		_ = json.Unmarshal(result, &loaded) // any other result adds nothing
		added, err := s.parseTools(loaded.Tools)
		if err != nil {
			return nil, wire.Errorf(wire.PluginFault, "a tool that on_load added is not valid: %v", err)
		}
		for _, tool := range added {
			if slices.ContainsFunc(described, func(other manifest.Tool) bool { return other.Name == tool.Name }) {
				return nil, wire.Errorf(wire.PluginFault, "it added the tool %q, which the code describes already: rename one of them", tool.Name)
			}
		}
		if some := len(added) > 0; addedAny.Swap(some) || some {
			declare(added)
		}
		return nil, nil
	}
	return nil
}

// parseTools reads a list of tools that came from the plugin's code, and logs its warnings.
func (s starter) parseTools(list json.RawMessage) ([]manifest.Tool, error) {
	if len(list) == 0 || string(list) == "null" {
		return nil, nil
	}
	tools, err := s.Manifest.ParseTools(list)
	if problems, ok := err.(manifest.Problems); ok {
		return nil, byToolName(problems, list)
	}
	for _, tool := range tools {
		for _, warning := range byToolName(tool.Warnings, list) {
			s.warn("in a tool that the code describes: %s", warning)
		}
	}
	return tools, err
}

var leadingIndex = regexp.MustCompile(`^\[(\d+)\]`)

// byToolName turns a field such as "[3].risk" into "forecast.risk", since the author never saw the list.
func byToolName(problems manifest.Problems, list json.RawMessage) manifest.Problems {
	if len(problems) == 0 {
		return nil
	}
	var tools []struct{ Name string }
	_ = json.Unmarshal(list, &tools) // a tool without a name keeps its index
	problems = slices.Clone(problems)
	for i, problem := range problems {
		problems[i].Field = leadingIndex.ReplaceAllStringFunc(problem.Field, func(index string) string {
			if n, _ := strconv.Atoi(index[1 : len(index)-1]); n < len(tools) && tools[n].Name != "" {
				return fmt.Sprintf("%.100s", tools[n].Name)
			}
			return index
		})
	}
	return problems
}
