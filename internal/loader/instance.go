package loader

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/wire"
)

// Instance is a running version of a plugin.
type Instance struct {
	// Handlers holds every declared tool, hook and offer, and the optional
	// handlers that the plugin has, by their names in package wire.
	Handlers map[string]wire.Func
	// PID is the plugin's own process, or 0 if it runs in the host's.
	PID int
	// Confinement says in one line what is and is not enforced. It is "" for a plugin that is not confined.
	Confinement string
	// Trouble says which of the manifest's Parts do not serve, and why.
	Trouble error

	manifest *manifest.Manifest
	env      []string
	dataDir  string
	secrets  *redact.Lease // nil for a part, which shares that of the whole
	body     body
}

// body is where an instance's handlers run.
type body interface {
	done() <-chan struct{}
	err() error
	abort()
	close()
}

// Done is closed once the process has ended, or, without one, by Close.
func (i *Instance) Done() <-chan struct{} { return i.body.done() }

// Err says how the instance ended, with its last output. It is nil until Done is closed.
func (i *Instance) Err() error {
	select {
	case <-i.Done():
		return i.body.err()
	default:
		return nil
	}
}

// Accepts reports whether config can be given to this instance, through on_reload.
func (i *Instance) Accepts(config *manifest.Config) bool {
	if i.Handlers[wire.OnReload] == nil {
		return false
	}
	expanded, err := i.manifest.Expand(config, os.LookupEnv, i.dataDir)
	return err == nil && slices.Equal(expanded.Env, i.env)
}

// Abort cancels the running calls, which return wire.Unavailable at once.
// Later calls are served as usual.
func (i *Instance) Abort() { i.body.abort() }

// Close ends the process and its descendants in bounded time, and removes its
// copy of the folder. It is safe to call twice.
func (i *Instance) Close() {
	i.body.close()
	if i.secrets != nil {
		i.secrets.End()
	}
}

func aborted() *wire.Error {
	return wire.Errorf(wire.Unavailable, "the call was cancelled, because its plugin is being stopped by force")
}

// promised returns the names of a manifest's tools and events, and the handler names of its offers.
func promised(m *manifest.Manifest) (tools, events, offers []string) {
	tools, events, offers = []string{}, []string{}, []string{}
	for _, tool := range m.Tools {
		tools = append(tools, tool.Name)
	}
	for _, event := range m.Events {
		events = append(events, event.Name)
	}
	for _, offer := range m.Offers {
		offers = append(offers, offer.Kind+"/"+offer.Name)
	}
	return tools, events, offers
}

// requiredHandlers returns the names of the handlers that a manifest promises.
func requiredHandlers(m *manifest.Manifest) (names []string) {
	tools, events, offers := promised(m)
	if m.MCP != nil {
		tools = nil // they only amend what the server lists
	}
	for _, tool := range tools {
		names = append(names, wire.ToolPrefix+tool)
	}
	for _, event := range events {
		names = append(names, wire.HookPrefix+event)
	}
	return append(names, offers...)
}

// checkHandlers names all that the manifest promises and that has no handler.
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

// neverNil gives a tool's empty result as null. Only for a hook does nil mean "unchanged".
func neverNil(name string, f wire.Func) wire.Func {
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
