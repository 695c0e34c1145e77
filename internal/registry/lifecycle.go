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

// Peers are the plugins that switch in one step, each with the version that is
// loaded at this moment, or nil. Calls from their lifecycle handlers reach
// those versions whatever the table and the gates say, and skip their hooks.
type Peers map[string]*Version

// lifecycle marks a task as that of a running lifecycle handler.
type lifecycle struct {
	handler  *handler
	peers    Peers
	patience time.Duration
}

// State is what one version's on_unload left for the next on_load.
type State struct {
	Value   json.RawMessage
	Version string
}

// Load runs on_load, if the version has one.
func (v *Version) Load(ctx context.Context, peers Peers, state State) error {
	h := v.lifecycleHandler(wire.OnLoad, v.Manifest.Timeout)
	h.info.StateVersion = state.Version
	_, err := h.runLifecycle(ctx, peers, v.config.Load(), state.Value)
	return err
}

// Unload runs on_unload, which the version must have, for at most timeout.
func (v *Version) Unload(ctx context.Context, peers Peers, timeout time.Duration) (State, error) {
	value, err := v.lifecycleHandler(wire.OnUnload, timeout).runLifecycle(ctx, peers, v.config.Load(), nil)
	return State{Value: value, Version: v.info.Version}, err
}

// Reconfigure runs on_reload. If that accepts config, later calls get it.
func (v *Version) Reconfigure(ctx context.Context, config *manifest.Config) error {
	h := v.lifecycleHandler(wire.OnReload, v.Manifest.Timeout)
	if _, err := h.runLifecycle(ctx, nil, config, config.JSON); err != nil {
		return err
	}
	v.config.Store(config)
	v.Evidence.ForgetFaults()
	return nil
}

func (v *Version) lifecycleHandler(name string, timeout time.Duration) *handler {
	return v.newHandler(v.handlers.Load(), "", name, timeout)
}

func (h *handler) runLifecycle(ctx context.Context, peers Peers, config *manifest.Config, in json.RawMessage) (json.RawMessage, error) {
	if h.fn == nil {
		return nil, nil
	}
	life := &lifecycle{handler: h, peers: Peers{}, patience: min(h.info.Timeout/2, maxPatience)}
	maps.Copy(life.peers, peers)
	life.peers[h.plugin()] = h.version

	root := h.version.registry.newRoot(Caller{Source: sourceHost})
	root.task.lifecycle.Store(life)
	defer root.task.lifecycle.Store(nil) // the handler may keep its Call for background work

	out, err := root.push(h).callFunc(ctx, &config.JSON, in)
	if abandoned, ok := errors.AsType[*wire.Abandoned](err); ok {
		go abandoned.Wait()
	}
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w", h.info.Event, err)
	}
	return out, nil
}

// Background returns the way into the host for a plugin's requests that belong
// to no running call. Each is a task of its own.
func (r *Registry) Background(m *manifest.Manifest) func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	h := r.Placeholder(m, nil).lifecycleHandler("background", 0)
	h.version.gate.Store(uint32(Refusing))
	return func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
		root := r.newRoot(Caller{Source: sourceHost})
		root.task.background = h.version.plugin
		return root.push(h).Ask(ctx, method, params)
	}
}

func (t *taskState) isPeer(v *Version) bool {
	life := t.lifecycle.Load()
	return life != nil && life.peers[v.plugin.name] == v
}
