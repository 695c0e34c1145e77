package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// maxLifecycleWait bounds how long a call from a lifecycle handler waits at a gate.
const maxLifecycleWait = 10 * time.Second

// peers are the plugins that change in one Replace, each with the version that is
// loaded at this moment, or nil. Calls from their lifecycle handlers reach
// those versions whatever the table and the gates say, and skip their hooks,
// except the guard of another peer that is loaded.
type peers map[string]*Version

// lifecycle marks a task as that of a running lifecycle handler.
type lifecycle struct {
	handler *handler
	peers   peers
	maxWait time.Duration
}

// SavedState is what one version's on_unload left for the next on_load.
type SavedState struct {
	Value   json.RawMessage
	Version string
}

// load runs on_load, if the version has one, with the state that saved gives.
func (v *Version) load(ctx context.Context, with peers, saved func() (SavedState, error)) error {
	h := v.lifecycleHandler(wire.OnLoad, v.Manifest.Timeout)
	if h.fn == nil {
		return nil
	}
	state, err := saved()
	if err != nil {
		return err
	}
	h.info.StateVersion = state.Version
	_, err = h.runLifecycle(ctx, with, v.config.Load(), state.Value)
	return err
}

// checkLoaded takes the error of load, and says instead how the process has ended if it has.
func (v *Version) checkLoaded(err error) error {
	if err == nil && v.ended() || errors.Is(err, wire.ErrGone) {
		<-v.Instance.Done()
		return v.Instance.Err()
	}
	return err
}

// unload runs on_unload, if the version has one, and gives the state to its owner.
func (v *Version) unload(ctx context.Context, with peers, hurried bool) error {
	timeout := v.Manifest.Timeout
	if hurried {
		timeout = min(timeout, wire.Grace)
	}
	value, err := v.runUnload(ctx, with, timeout)
	if err == nil && v.hasOnUnload() {
		v.owner.Unloaded(SavedState{Value: value, Version: v.info.Version}, nil)
	}
	return err
}

func (v *Version) runUnload(ctx context.Context, with peers, timeout time.Duration) (json.RawMessage, error) {
	return v.lifecycleHandler(wire.OnUnload, timeout).runLifecycle(ctx, with, v.config.Load(), nil)
}

func (v *Version) hasOnUnload() bool { return v.Instance.Handlers[wire.OnUnload] != nil }

// loseState tells the owner that the version ends though its on_unload has failed.
func (v *Version) loseState(cause error) {
	v.owner.Unloaded(SavedState{}, fmt.Errorf("version %s left no state, so the last saved one stands: %w", v.Manifest.Version, cause))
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

func (h *handler) runLifecycle(ctx context.Context, with peers, config *manifest.Config, in json.RawMessage) (json.RawMessage, error) {
	if h.fn == nil {
		return nil, nil
	}
	life := &lifecycle{handler: h, peers: peers{}, maxWait: min(h.info.Timeout/2, maxLifecycleWait)}
	maps.Copy(life.peers, with)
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

func (t *taskState) isPeer(v *Version) bool {
	life := t.lifecycle.Load()
	return life != nil && life.peers[v.plugin.name] == v
}
