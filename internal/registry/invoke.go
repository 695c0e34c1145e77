package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

// Invoke runs h as soon as its plugin takes calls. The error is a *wire.Error
// that names a plugin, a hook's *wire.Verdict, ErrReplaced, or that of ctx.
func (o *Origin) Invoke(ctx context.Context, h *Handler, in json.RawMessage) (json.RawMessage, error) {
	return o.invoke(ctx, h, in, attempt{})
}

// An attempt is a run of a handler that has returned, and still has its seat.
type attempt struct {
	seat *cohort // nil if there has been no run
	out  json.RawMessage
	err  error
}

// invoke is Invoke for a call whose first attempt may have been made.
func (o *Origin) invoke(ctx context.Context, h *Handler, in json.RawMessage, first attempt) (json.RawMessage, error) {
	for seat, out, err := first.seat, first.out, first.err; ; seat = nil {
		var began time.Time
		if seat == nil {
			if seat, err = o.admit(ctx, h); err != nil {
				return nil, o.failed(err)
			}
			began = h.meter.begin()
			out, err = h.call(ctx, o, &h.unit.config.Load().JSON, in)
		}
		if err == wire.ErrGone && !o.task.isPeer(h.unit) && h.unit.Gate() != Draining {
			h.unit.Hold()
			h.release(seat)
			continue
		}
		h.unit.plugin.calls.Add(1)
		if err == nil {
			if h.event == nil || out == nil { // a hook's change is yet to be vetted
				h.noteSuccess()
				h.usual.learn(in)
			}
			h.release(seat)
			h.meter.end(began, nil)
			return out, nil
		}
		h.releaseOnceEnded(seat, err)
		err = h.judge(ctx, in, err)
		h.meter.end(began, err)
		return nil, o.failed(err)
	}
}

// failed returns the error of a call from o, which may excuse o's own handler.
func (o *Origin) failed(err error) error {
	if o.caller != nil {
		o.caller.excuse(err)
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
func (h *Handler) releaseOnceEnded(seat *cohort, err error) {
	abandoned, ok := errors.AsType[*wire.Abandoned](err)
	if !ok {
		h.release(seat)
		return
	}
	go func() {
		if !abandoned.Wait() {
			h.unit.raise(&h.unit.stuck)
		}
		h.release(seat)
	}()
}

// judge decides whose error err is, and holds it against h if it is a fault.
func (h *Handler) judge(ctx context.Context, in json.RawMessage, err error) error {
	if verdict, ok := errors.AsType[*wire.Verdict](err); ok {
		if h.event == nil {
			return h.fault(wire.PluginFault, "only a hook can answer or ask for a retry; return the result instead")
		}
		h.noteSuccess()
		return verdict
	}
	e, ok := errors.AsType[*wire.Error](err)
	switch {
	case ctx.Err() != nil && (!ok || e.Code == wire.PluginFault):
		return context.Cause(ctx) // however the handler put it, its caller had left
	case !ok:
		return h.faultOn(in, wire.PluginFault, err.Error())
	case e.Plugin != "":
		h.notePassedOn()
		return e
	case e.Code == wire.PluginFault || e.Code == wire.Timeout:
		return h.faultOn(in, e.Code, e.Message)
	}
	own := *e
	own.Message, own.Plugin = h.unit.registry.Scrub(e.Message), h.Plugin()
	switch e.Code {
	case wire.Denied:
		h.noteSuccess()
	case wire.ToolError:
		h.unit.noteSuccess() // it answers, but has not shown that it can do its job
	case wire.Unavailable:
		h.unit.noteTrouble(&own)
	}
	return &own
}

func (h *Handler) fault(code wire.Code, message string) *wire.Error {
	return h.faultOn(nil, code, message)
}

// faultOn is fault for a call whose input may be to blame.
func (h *Handler) faultOn(in json.RawMessage, code wire.Code, message string) *wire.Error {
	err := h.errorf(code, "plugin %q failed in %s: %s", h.Plugin(), h.site.Event, message)
	h.site.Log(wire.LogLine{Level: "error", Message: err.Message})
	h.noteFault(err, h.usual.explain(in, message))
	return err
}

func (h *Handler) errorf(code wire.Code, format string, args ...any) *wire.Error {
	return h.unit.errorf(code, format, args...)
}

func (u *Unit) errorf(code wire.Code, format string, args ...any) *wire.Error {
	return &wire.Error{Code: code, Message: u.registry.Scrub(fmt.Sprintf(format, args...)), Plugin: u.plugin.name}
}
