package loader

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

func helloFor(m *manifest.Manifest) wire.Hello {
	hello := wire.Hello{
		Name: m.Name, Version: m.Version.String(), Writes: m.Writes,
		Tools: []string{}, Events: []string{}, Offers: []string{}, Parameters: map[string]json.RawMessage{},
	}
	for _, event := range m.Events {
		hello.Events = append(hello.Events, event.Name)
	}
	for _, tool := range m.Tools {
		hello.Tools = append(hello.Tools, tool.Name)
		if tool.Parameters != nil {
			hello.Parameters[wire.ToolPrefix+tool.Name] = tool.Parameters
		}
	}
	for _, offer := range m.Offers {
		hello.Offers = append(hello.Offers, offer.Kind+"/"+offer.Name)
		if parameters := jsondoc.Members(offer.Spec)["parameters"]; parameters != nil {
			hello.Parameters[offer.Kind+"/"+offer.Name] = parameters
		}
	}
	return hello
}

func requiredHandlers(m *manifest.Manifest) (names []string) {
	hello := helloFor(m)
	if m.MCP != nil {
		hello.Tools = nil // they only amend what the server lists
	}
	for _, tool := range hello.Tools {
		names = append(names, wire.ToolPrefix+tool)
	}
	for _, event := range hello.Events {
		names = append(names, wire.HookPrefix+event)
	}
	return append(names, hello.Offers...)
}

// checkHandlers names all that the manifest declares and that has no handler.
func (i *Instance) checkHandlers() error {
	var missing []string
	for _, handler := range requiredHandlers(i.manifest) {
		switch kind, name, _ := strings.Cut(handler, "/"); {
		case i.Handlers[handler] != nil:
		case kind+"/" == wire.HookPrefix:
			missing = append(missing, fmt.Sprintf("the event %q", name))
		case kind+"/" == wire.ModelPrefix:
			missing = append(missing, fmt.Sprintf(`the model %q (in Python and JavaScript its function is "chat")`, name))
		default:
			missing = append(missing, fmt.Sprintf("the %s %q", kind, name))
		}
	}
	if missing == nil {
		return nil
	}
	return wire.Errorf(wire.Invalid, "no handler for %s: define (in JavaScript, export) a function of that name, or take it out of %s", strings.Join(missing, ", "), manifest.FileName)
}

// nullIfEmpty returns a tool's empty result as null. Only for a hook does nil mean "unchanged".
func nullIfEmpty(name string, f wire.Func) wire.Func {
	if !strings.HasPrefix(name, wire.ToolPrefix) {
		return f
	}
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := f(ctx, c, in)
		if len(out) == 0 && err == nil {
			out = json.RawMessage("null")
		}
		return out, err
	}
}
