package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// Invoke runs h as soon as its plugin takes calls. The error is a *wire.Error
// that names a plugin, a hook's *wire.Verdict, ErrReplaced, or that of ctx.
func (o *Origin) Invoke(ctx context.Context, h *Handler, in json.RawMessage) (json.RawMessage, error) {
	var run observe.Run
	out, err := o.invoke(ctx, h, in, &run)
	if run.Handler != "" {
		o.task.registry.observer.Call(observe.Call{Runs: []observe.Run{run}})
	}
	return out, err
}

// invoke is Invoke without the record. It fills run if the handler ran.
func (o *Origin) invoke(ctx context.Context, h *Handler, in json.RawMessage, run *observe.Run) (json.RawMessage, error) {
	for {
		seat, err := o.admit(ctx, h)
		if err != nil {
			return nil, o.failed(err)
		}
		began := time.Now()
		out, err := h.call(ctx, o, &h.version.config.Load().JSON, in)
		if err == wire.ErrGone && !o.task.isPeer(h.version) && h.version.Gate() != Draining {
			h.version.Hold()
			h.release(seat)
			continue
		}
		h.version.calls.Add(1)
		*run = observe.Run{Plugin: h.Plugin(), Version: h.site.Version, Handler: h.key, Duration: time.Since(began)}
		if err == nil {
			if h.event == nil || out == nil { // a hook's change is yet to be vetted
				h.noteSuccess()
				h.usual.Learn(in)
			}
			h.release(seat)
			return out, nil
		}
		h.releaseOnceEnded(seat, err)
		run.Fault, run.Err = h.judge(ctx, in, err)
		return nil, o.failed(run.Err)
	}
}

// failed returns the error of a call from o, which may excuse o's own handler.
func (o *Origin) failed(err error) error {
	if o.caller == nil {
		return err
	}
	e, ok := errors.AsType[*wire.Error](err)
	if ok && (e.Code == wire.PluginFault || e.Code == wire.Unavailable || e.Code == wire.Timeout) && e.Plugin != o.caller.Plugin() {
		o.caller.version.Evidence.Excuse(o.caller.key)
	}
	return err
}

// call runs the function. Only one registered in code can panic.
func (h *Handler) call(ctx context.Context, o *Origin, config *json.RawMessage, in json.RawMessage) (out json.RawMessage, err error) {
	defer func() {
		if value := recover(); value != nil {
			out, err = nil, h.panicked(value)
		}
	}()
	return h.fn(ctx, wire.NewCall(&h.site, (*link)(o), config), in)
}

func (h *Handler) panicked(value any) error {
	h.site.Log(wire.LogLine{Level: "error", Message: string(debug.Stack())})
	return fmt.Errorf("panic: %v", value)
}

// releaseOnceEnded keeps the seat of a handler that its caller left behind, so
// that on_unload never meets it.
func (h *Handler) releaseOnceEnded(seat *inflight, err error) {
	abandoned, ok := errors.AsType[*wire.Abandoned](err)
	if !ok {
		h.release(seat)
		return
	}
	go func() {
		if !abandoned.Wait() {
			h.version.raise(&h.version.stuck)
		}
		h.release(seat)
	}()
}

// judge decides whose error err is, and holds it against h if it is a fault.
func (h *Handler) judge(ctx context.Context, in json.RawMessage, err error) (fault bool, _ error) {
	if verdict, ok := errors.AsType[*wire.Verdict](err); ok {
		if h.event == nil {
			return true, h.fault(wire.PluginFault, "only a hook can answer or ask for a retry; return the result instead")
		}
		h.noteSuccess()
		return false, verdict
	}
	e, ok := errors.AsType[*wire.Error](err)
	switch {
	case ctx.Err() != nil && (!ok || e.Code == wire.PluginFault):
		return false, context.Cause(ctx) // however the handler put it, its caller had left
	case !ok:
		return true, h.faultOn(in, wire.PluginFault, err.Error())
	case e.Plugin != "":
		h.version.Evidence.PassOn(h.key)
		return false, e
	case e.Code == wire.PluginFault || e.Code == wire.Timeout:
		return true, h.faultOn(in, e.Code, e.Message)
	}
	own := *e
	own.Message, own.Plugin = h.version.registry.observer.Redact(e.Message), h.Plugin()
	switch e.Code {
	case wire.Denied:
		h.noteSuccess()
	case wire.ToolError:
		h.version.Evidence.Answer()
	case wire.Unavailable:
		h.version.Evidence.Outage(&own)
	}
	return false, &own
}

func (h *Handler) noteSuccess() { h.version.Evidence.Succeed(h.key) }

func (h *Handler) fault(code wire.Code, message string) *wire.Error {
	return h.faultOn(nil, code, message)
}

// faultOn is fault for a call whose input may be to blame.
func (h *Handler) faultOn(in json.RawMessage, code wire.Code, message string) *wire.Error {
	err := h.errorf(code, "plugin %q failed in %s: %s", h.Plugin(), h.site.Event, message)
	h.site.Log(wire.LogLine{Level: "error", Message: err.Message})
	h.version.Evidence.Fault(h.key, err, h.usual.Explain(in, message))
	return err
}

func (h *Handler) errorf(code wire.Code, format string, args ...any) *wire.Error {
	return h.version.errorf(code, format, args...)
}

func (v *Version) errorf(code wire.Code, format string, args ...any) *wire.Error {
	return &wire.Error{Code: code, Message: v.registry.observer.Redact(fmt.Sprintf(format, args...)), Plugin: v.plugin.name}
}
