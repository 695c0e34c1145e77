package hotreload

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
	"github.com/plughost/plughost/sdk/plugin"
)

// A Rig runs the versions of real folders as Go code in this process, so that a test
// can use fake time. The tests reach the host's parts only through this file.
type Rig struct {
	reconciler *Reconciler
	registry   *registry.Registry
	start      StartFunc
	onLog      atomic.Pointer[func(line string)]
}

// A StartFunc returns the code that stands for a process, or why that does not start.
type StartFunc func(*Process) (plugin.Plugin, error)

// A Process is one start of one version. Its methods work once it has started.
type Process struct {
	Name, Version string
	InTrial       bool // it runs in a throwaway host

	spec     loader.Spec
	instance *loader.Instance
	crashed  atomic.Bool
}

// Crash ends the process unasked. All crashes have the same message.
func (p *Process) Crash() {
	p.crashed.Store(true)
	p.instance.Close()
}

func (p *Process) Running() bool { return p.instance != nil && p.instance.Err() == nil }

// crashable has a handler fail as one does whose process has ended, before the call or during it.
func (p *Process) crashable(handler wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		if !p.Running() {
			return nil, wire.ErrGone
		}
		out, err := handler(ctx, c, in)
		if p.crashed.Load() {
			<-p.instance.Done()
			return nil, wire.Errorf(wire.PluginFault, "it crashed")
		}
		return out, err
	}
}

// Emit sends an event as a background thread does, outside any call.
func (p *Process) Emit(ctx context.Context, event string) error {
	params, _ := json.Marshal(wire.EmitRequest{Event: event})
	_, err := p.spec.Ask(ctx, wire.AskEmit, params)
	return err
}

// OpenRig begins to start the plugins in pluginDir, which it does not watch.
func OpenRig(pluginDir, stateDir string, probation time.Duration, start StartFunc) (*Rig, error) {
	rig := &Rig{registry: registry.New(nil, nil), start: start}
	rig.registry.Observer().SetLogger(zerolog.New(lockingWriter{rig}))
	if probation == 0 {
		probation = -1
	}
	settings := Settings{Dirs: []string{pluginDir}, ManualScan: true, Probation: probation}
	r, err := New(rig.registry, Options{Settings: settings, StateDir: stateDir, Try: rig.try})
	if err == nil {
		rig.run(r, false)
	}
	return rig, err
}

func (rig *Rig) run(r *Reconciler, inTrial bool) {
	r.start = func(ctx context.Context, spec loader.Spec) (*loader.Instance, error) {
		p := &Process{Name: spec.Manifest.Name, Version: spec.Manifest.Version.String(), InTrial: inTrial, spec: spec}
		rig.WithLock(func() {})
		code, err := rig.start(p)
		if err != nil {
			return nil, err
		}
		spec.Code = &code
		if p.instance, err = r.loader.Start(ctx, spec); err != nil {
			return nil, err
		}
		for name, handler := range p.instance.Handlers {
			p.instance.Handlers[name] = p.crashable(handler)
		}
		return p.instance, nil
	}
	rig.reconciler = r
	r.sources = lockingSource{r.sources, rig}
	r.Run()
}

// WithLock runs work under the reconciler's lock. The rig takes that lock in each start,
// read of the sources and line of the log, so every test hangs if one of those has it.
func (rig *Rig) WithLock(work func()) {
	if r := rig.reconciler; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
	}
	work()
}

// OnLog has each line of the host's log written by calling write.
func (rig *Rig) OnLog(write func(line string)) { rig.onLog.Store(&write) }

type lockingWriter struct{ rig *Rig }

func (w lockingWriter) Write(line []byte) (int, error) {
	w.rig.WithLock(func() {})
	if onLog := w.rig.onLog.Load(); onLog != nil {
		(*onLog)(string(line))
	}
	return len(line), nil
}

type lockingSource struct {
	source.Source
	rig *Rig
}

func (s lockingSource) Changes() map[string]*source.Claim {
	s.rig.WithLock(func() {})
	return s.Source.Changes()
}

// Inspect makes every request that only reads.
func (rig *Rig) Inspect(name string) error {
	r := rig.reconciler
	_, errPlugin := r.Describe(r.Plugins()[0].Name)
	_, _, errConfig := r.Config(name)
	_, errShared := r.SharedConfig(name)
	return errors.Join(errPlugin, errConfig, errShared, r.Ready())
}

// try loads a trial's plugins in a throwaway rig.
func (rig *Rig) try(ctx context.Context, trial *Trial) error {
	throwaway := &Rig{registry: registry.New(nil, nil), start: rig.start}
	r, err := trial.Reconciler(throwaway.registry)
	if err != nil {
		return err
	}
	throwaway.run(r, true)
	defer throwaway.Close(ctx)
	if err := throwaway.reconciler.Settle(ctx); err != nil {
		return err
	}
	if status, _ := throwaway.Status(trial.Manifest.Name); status.State != inspect.Active {
		return errors.New(status.Error)
	}
	return nil
}

// CallTool calls a tool from outside.
func (rig *Rig) CallTool(ctx context.Context, tool string) (json.RawMessage, error) {
	return rig.registry.NewTask(registry.Caller{}).Call(ctx, registry.Request{Kind: "tool", Name: tool})
}

// Rescan takes in a plugin's folder, as the watcher does after a save.
func (rig *Rig) Rescan(name string) { rig.reconciler.sources.Refresh(name) }

func (rig *Rig) Reload(ctx context.Context, name string, force bool) error {
	return rig.reconciler.Reload(ctx, name, force)
}

func (rig *Rig) Rollback(ctx context.Context, name string) error {
	return rig.reconciler.Rollback(ctx, name, RollbackOptions{})
}

func (rig *Rig) ForceRollback(ctx context.Context, name string) error {
	return rig.reconciler.Rollback(ctx, name, RollbackOptions{Force: true})
}

// HoldUpShutdown is a shutdown that waits for a call of one tool, until ctx ends.
func (rig *Rig) HoldUpShutdown(ctx context.Context, tool string) {
	rig.reconciler.WindDown([]string{tool})
	rig.reconciler.Checkpoint(ctx)
}

func (rig *Rig) SetEnabled(ctx context.Context, name string, enabled bool) error {
	return rig.reconciler.SetEnabled(ctx, name, enabled)
}

func (rig *Rig) Status(name string) (inspect.Status, error) { return rig.reconciler.Plugin(name) }

func (rig *Rig) Close(ctx context.Context) error {
	return rig.reconciler.Close(ctx)
}
