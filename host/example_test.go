package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func Example() {
	ctx := context.Background()
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{"./plugins"}}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close(ctx)

	type order struct{ Total int }
	discount := plugin.Typed(func(_ context.Context, _ plugin.Call, o order) (*order, error) {
		if o.Total > 1000 {
			return nil, plugin.Deny("orders over 1000 need a manager")
		}
		return &order{Total: o.Total * 9 / 10}, nil
	})
	const manifest = `{"name": "discount", "version": "1.0.0", "events": ["checkout"]}`
	if err := h.Register(ctx, manifest, "", plugin.Plugin{Hooks: map[string]plugin.Func{"checkout": discount}}); err != nil {
		log.Fatal(err)
	}

	outcome, _ := h.Emit(ctx, "checkout", order{Total: 200})
	fmt.Println(string(outcome.Payload))
	_, err = h.Emit(ctx, "checkout", order{Total: 5000})
	fmt.Println(errors.Is(err, host.Denied), err)
	// Output:
	// {"Total":180}
	// true orders over 1000 need a manager
}
