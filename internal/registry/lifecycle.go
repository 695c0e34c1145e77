package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// maxPatience bounds how long a call from a lifecycle handler waits at a gate.
const maxPatience = 10 * time.Second

// Peers are the plugins that switch in one step, each with the unit that is
// loaded at this moment, or nil. Calls from their lifecycle handlers reach
// those units whatever the table and the gates say, and skip their hooks.
type Peers map[string]*Unit

// lifecycle marks a task as that of a running lifecycle handler.
type lifecycle struct {
	handler  *Handler
	peers    Peers
	patience time.Duration
}

// State is what one version's on_unload left for the next on_load.
type State struct {
	Value   json.RawMessage
	Version string
}

// Load runs on_load, if the unit has one.
func (u *Unit) Load(ctx context.Context, peers Peers, state State) error {
	h := u.lifecycleHandler(wire.OnLoad, u.Manifest.Timeout)
	h.site.StateVersion = state.Version
	_, err := h.runLifecycle(ctx, peers, u.config.Load(), state.Value)
	return err
}

// Unload runs on_unload, which the unit must have, for at most timeout.
func (u *Unit) Unload(ctx context.Context, peers Peers, timeout time.Duration) (State, error) {
	value, err := u.lifecycleHandler(wire.OnUnload, timeout).runLifecycle(ctx, peers, u.config.Load(), nil)
	return State{Value: value, Version: u.site.Version}, err
}

// Reconfigure runs on_reload. If that accepts config, later calls get it.
func (u *Unit) Reconfigure(ctx context.Context, config *manifest.Config) error {
	h := u.lifecycleHandler(wire.OnReload, u.Manifest.Timeout)
	if _, err := h.runLifecycle(ctx, nil, config, config.JSON); err != nil {
		return err
	}
	u.config.Store(config)
	u.ledger.forgetFaults()
	return nil
}

func (u *Unit) lifecycleHandler(name string, timeout time.Duration) *Handler {
	return u.newHandler(u.repertoire.Load(), "", name, timeout)
}

func (h *Handler) runLifecycle(ctx context.Context, peers Peers, config *manifest.Config, in json.RawMessage) (json.RawMessage, error) {
	if h.fn == nil {
		return nil, nil
	}
	life := &lifecycle{handler: h, peers: Peers{}, patience: min(h.site.Timeout/2, maxPatience)}
	maps.Copy(life.peers, peers)
	life.peers[h.Plugin()] = h.unit

	task := h.unit.registry.NewTask(TaskOptions{Source: SourceHost})
	task.lifecycle.Store(life)
	defer task.lifecycle.Store(nil) // the handler may keep its Call for background work

	out, err := h.call(ctx, task.Origin(), &config.JSON, in)
	if abandoned, ok := errors.AsType[*wire.Abandoned](err); ok {
		go abandoned.Wait()
	}
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w", h.site.Event, err)
	}
	return out, nil
}

// Background returns the way into the host for a plugin's requests that belong
// to no running call. Each is a task of its own.
func (r *Registry) Background(m *manifest.Manifest) func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	h := r.StandIn(m, nil).lifecycleHandler("background", 0)
	h.unit.gate.Store(uint32(Refusing))
	return func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
		task := r.NewTask(TaskOptions{Source: SourceHost})
		task.background = h.unit.plugin
		return (*link)(task.Origin()).Ask(ctx, &h.site, method, params)
	}
}

func (t *Task) isPeer(u *Unit) bool {
	life := t.lifecycle.Load()
	return life != nil && life.peers[u.plugin.name] == u
}
