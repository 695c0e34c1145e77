// Greeter is a plugin in Go source, with no go.mod of its own.
package main

import (
	"context"

	"github.com/plughost/plughost/sdk/plugin"
)

type person struct{ Name string }

func greet(_ context.Context, _ plugin.Call, who person) (*string, error) {
	greeting := "Hello, " + who.Name
	return &greeting, nil
}

func main() {
	plugin.Serve(plugin.Plugin{Tools: map[string]plugin.Func{"greet": plugin.Typed(greet)}})
}
