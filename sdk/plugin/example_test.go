package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

// This plugin has one tool, and runs in the host's process. As a program of its
// own, its main function would call plugin.Serve(p).
func Example() {
	type division struct{ A, B int }
	p := plugin.Plugin{Tools: map[string]plugin.Func{
		"divide": plugin.Typed(func(_ context.Context, _ plugin.Call, args division) (*int, error) {
			if args.B == 0 {
				return nil, plugin.ToolError("cannot divide %d by zero", args.A)
			}
			quotient := args.A / args.B
			return &quotient, nil
		}),
	}}

	ctx := context.Background()
	h, err := host.New(host.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close(ctx)
	manifest := `{"name": "math", "version": "1.0.0", "tools": [{"name": "divide"}]}`
	if err := h.Register(ctx, manifest, "", p); err != nil {
		log.Fatal(err)
	}

	result, err := h.CallTool(ctx, "math/divide", map[string]int{"a": 6, "b": 3})
	fmt.Println(string(result), err)

	_, err = h.CallTool(ctx, "math/divide", map[string]int{"a": 6, "b": 0})
	var failure *plugin.Error
	if errors.As(err, &failure) {
		fmt.Println(failure.Code, "from", failure.Plugin+":", failure.Message)
	}
	// Output:
	// 2 <nil>
	// tool_error from math: cannot divide 6 by zero
}
