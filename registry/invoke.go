package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// run runs f's handler as soon as its plugin takes calls. The Run is empty if
// the handler did not run. The error is a *wire.Error that names a plugin, a hook's
// *wire.Verdict, errReplaced, errSkipped, or that of ctx.
func (f *callFrame) run(ctx context.Context, in json.RawMessage) (_ json.RawMessage, run observe.Run, _ error) {
	h, from := f.handler, f.parent
	for {
		counted, err := from.admit(ctx, h)
		if err != nil {
			return nil, run, from.noteOutage(err)
		}
		var began time.Time
		var running int64
		if h.event == nil {
			began, running = time.Now(), counted.calls.Load()
		}
		out, err := f.callFunc(ctx, &h.version.config.Load().JSON, in)
		if err == wire.ErrGone && !f.task.isPeer(h.version) && h.version.loadGate() != gateDraining {
			h.version.awaitRestart()
			h.leave(counted)
			continue
		}
		h.version.calls.Add(1)
		run = observe.Run{Plugin: h.plugin(), Version: h.version.RecordedVersion(), Handler: h.key}
		if h.event == nil {
			run.Duration, run.Running = time.Since(began), running
		}
		if err == nil {
			if h.event == nil || out == nil { // a hook's change is yet to be checked
				h.noteSuccess()
				h.usual.Learn(in)
			}
			h.leave(counted)
			return out, run, nil
		}
		h.leaveOnceEnded(counted, err)
		run.Fault, run.Err = h.judge(ctx, in, err)
		return nil, run, from.noteOutage(run.Err)
	}
}

// noteOutage returns the error of a call that f made. If another plugin failed
// there, a failure of f's own handler is no evidence against its version.
func (f *callFrame) noteOutage(err error) error {
	if f.isRoot() {
		return err
	}
	e, ok := errors.AsType[*wire.Error](err)
	if ok && (e.Code == wire.PluginFault || e.Code == wire.Unavailable || e.Code == wire.Timeout) && e.Plugin != f.handler.plugin() {
		f.handler.evidence.Excuse(f.handler.key)
	}
	return err
}

// callFunc calls the function of f's handler. Only one registered in code can panic.
func (f *callFrame) callFunc(ctx context.Context, config *json.RawMessage, in json.RawMessage) (out json.RawMessage, err error) {
	defer func() {
		if value := recover(); value != nil {
			f.handler.info.Log(wire.LogLine{Level: "error", Message: string(debug.Stack())})
			out, err = nil, fmt.Errorf("panic: %v", value)
		}
	}()
	return f.handler.fn(ctx, wire.Call{Info: &f.handler.info, Link: f, Config: config}, in)
}

// leaveOnceEnded goes on counting a handler that its caller left behind, so
// that on_unload never meets it.
func (h *handler) leaveOnceEnded(counted *inflight, err error) {
	abandoned, ok := errors.AsType[*wire.Abandoned](err)
	if !ok {
		h.leave(counted)
		return
	}
	go func() {
		if !abandoned.Wait() {
			h.version.raise(&h.version.stuck)
		}
		h.leave(counted)
	}()
}

// judge decides whose error err is, and holds it against h if it is a fault.
func (h *handler) judge(ctx context.Context, in json.RawMessage, err error) (fault bool, _ error) {
	if verdict, ok := errors.AsType[*wire.Verdict](err); ok {
		if h.event == nil {
			return true, h.fault(nil, wire.PluginFault, "only a hook can answer or ask for a retry; return the result instead")
		}
		h.noteSuccess()
		return false, verdict
	}
	e, ok := errors.AsType[*wire.Error](err)
	switch {
	case ctx.Err() != nil && (!ok || e.Code == wire.PluginFault):
		return false, context.Cause(ctx) // however the handler put it, its caller had left
	case !ok:
		return true, h.fault(in, wire.PluginFault, err.Error())
	case e.Plugin != "":
		h.evidence.PassOn(h.key)
		if e.Original != "" { // it is another call's, whose hooks need not be this one's
			e = &wire.Error{Code: e.Code, Message: e.Message, Plugin: e.Plugin, RetryAfter: e.RetryAfter}
		}
		return false, e
	case e.Code == wire.PluginFault || e.Code == wire.Timeout:
		return true, h.fault(in, e.Code, e.Message)
	}
	own := *e
	own.Message, own.Plugin = h.version.registry.observer.Redact(e.Message), h.plugin()
	if e.Original != "" {
		own.Original = string(jsondoc.MapStrings([]byte(e.Original), h.version.registry.observer.Redact))
	}
	switch e.Code {
	case wire.Denied:
		h.noteSuccess()
	case wire.ToolError:
		h.evidence.Answer()
	case wire.Unavailable:
		h.evidence.Outage(&own)
	}
	return false, &own
}

func (h *handler) noteSuccess() { h.evidence.Succeed(h.key) }

// fault holds a fault against h. If the input of the call may be to blame, in is that.
func (h *handler) fault(in json.RawMessage, code wire.Code, message string) *wire.Error {
	err := h.errorf(code, "plugin %q failed in %s: %s", h.plugin(), h.info.Event, message)
	h.info.Log(wire.LogLine{Level: "error", Message: err.Message})
	h.evidence.Fault(h.key, err, h.usual.Explain(in, message))
	return err
}

func (h *handler) errorf(code wire.Code, format string, args ...any) *wire.Error {
	return h.version.errorf(code, format, args...)
}

func (v *Version) errorf(code wire.Code, format string, args ...any) *wire.Error {
	return &wire.Error{Code: code, Message: v.registry.observer.Redact(fmt.Sprintf(format, args...)), Plugin: v.plugin.name}
}
