package registry

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

// A call's target says which plugins it may enter: a tool's name as the caller
// gave it, "plugin/", or one of these.
const (
	onlyHooks = ""  // an event
	anyPlugin = "*" // a call whose door may go on to call any tool
)

func (r Request) target() string {
	if r.CallTool != nil {
		return anyPlugin
	}
	if r.Kind == kindTool {
		return r.Name
	}
	plugin, _, _ := strings.Cut(r.Name, "/")
	return plugin + "/"
}

// outsideCalls counts the calls and events that have come through a door and not
// yet returned, so that a shutdown can let each run its whole path.
type outsideCalls struct {
	closing chan struct{} // closed when no more are taken
	fewer   chan struct{} // signals that a target has lost its last call

	mu       sync.Mutex
	closed   bool
	byTarget map[string]int
}

// enter counts an outside call, or refuses it. A plugin's call is part of one that is counted.
func (f *callFrame) enter(target string) error {
	if !f.isRoot() {
		return nil
	}
	if err := f.task.registry.CheckRequired(); err != nil {
		return err
	}
	o := &f.task.registry.outside
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return wire.Errorf(wire.Unavailable, "the host is shutting down")
	}
	o.byTarget[target]++
	return nil
}

func (f *callFrame) leave(target string) {
	if f.isRoot() {
		f.task.registry.outside.leave(target)
	}
}

// Hold has [Registry.FinishCalls] wait until release is called, as for a call of no plugin.
func (r *Registry) Hold() (release func()) {
	const noTarget = ""
	o := &r.outside
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byTarget[noTarget]++
	return func() { o.leave(noTarget) }
}

func (o *outsideCalls) leave(target string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byTarget[target]--; o.byTarget[target] == 0 {
		delete(o.byTarget, target)
		wakeup.Signal(o.fewer)
	}
}

// Closing returns a channel that is closed once [Registry.FinishCalls] refuses new calls.
func (r *Registry) Closing() <-chan struct{} { return r.outside.closing }

// FinishCalls refuses outside calls from now on, and returns when the last has
// ended, or ctx has. Call it once. While any are left it tells windDown, again
// as they end, what they may yet enter beside hooks: "plugin/tool" or "plugin/".
func (r *Registry) FinishCalls(ctx context.Context, windDown func(targets []string)) {
	o := &r.outside
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	close(o.closing)
	for ctx.Err() == nil {
		o.mu.Lock()
		targets := slices.Collect(maps.Keys(o.byTarget))
		o.mu.Unlock()
		if len(targets) == 0 {
			return
		}
		windDown(r.table.Load().qualify(targets))
		select {
		case <-o.fewer:
		case <-ctx.Done():
		}
	}
}

// qualify returns all that the targets may mean, each with its plugin's name.
func (t *table) qualify(targets []string) (qualified []string) {
	for _, target := range targets {
		switch {
		case target == anyPlugin:
			for _, plugin := range t.order.names {
				qualified = append(qualified, plugin+"/")
			}
		case strings.Contains(target, "/"):
			qualified = append(qualified, target)
		default:
			for _, h := range t.tools().All(target) {
				qualified = append(qualified, h.fullName)
			}
		}
	}
	return qualified
}
