package registry

import (
	"context"
	"encoding/json"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// hooks returns those that apply to an event, in running order.
func (f *callFrame) hooks(e *event) []*handler {
	c := f.table().chains[e.name]
	switch {
	case c == nil || f.task.replay != nil:
		return nil
	case !c.filtered && (e.kind == "" || e.kind == kindTool):
		return c.hooks
	case e.tool == "":
		return c.matching(e.subject())
	case e.kind != kindTool:
		return c.matching(e.kind, e.tool)
	}
	return c.forTool(e.tool)
}

// subject returns the payload's "tool", which no glob matches if it is missing,
// and on the tool path its "kind". A struct would also take "TOOL", which no hook reads.
func (e *event) subject() (kind, tool string) {
	members := jsondoc.Members(e.payload)
	if hostevent.OfCall(e.name) {
		kind = text(members["kind"])
	}
	return kind, text(members["tool"])
}

// runHook runs the serving version of h, and returns the payload if it changed.
func (f *callFrame) runHook(ctx context.Context, h *handler, e *event, payload json.RawMessage) (json.RawMessage, error) {
	var span trace.Span
	if f.tracer() != nil && !f.skips(h) {
		ctx, span = f.startHookSpan(ctx, h)
		defer span.End()
	}
	for h != nil && !f.skips(h) {
		var changed json.RawMessage
		var run observe.Run
		var start time.Time // a trace also counts the wait at the gate
		if f.task.caller.Trace {
			start = time.Now()
		}
		err := h.checkSize(payload)
		if err == nil {
			changed, run, err = f.pushHook(h, e.reuseFrames).run(ctx, payload)
		}
		if err == errReplaced {
			h = f.successor(h, e)
			continue
		}
		if err == errSkipped {
			break
		}
		if changed != nil {
			changed, err = h.takeChange(e, payload, changed)
			run.Err, run.Fault = err, err != nil
		}
		if run.Handler != "" {
			f.task.registry.observer.Hook(run)
			f.tally(h.version, run)
		}
		if f.task.caller.Trace {
			f.task.addToTrace(h.traceEntry(start, changed, err))
		}
		if span != nil && span.IsRecording() {
			f.describeHook(span, h, changed, err)
		}
		if failure, ok := err.(*wire.Error); ok && h.event.SkipOnFailure && failure.Code != wire.Denied {
			break // a denial, a verdict and a caller that hung up are no failures of the hook
		}
		return changed, err
	}
	return nil, nil
}

// skips reports whether the call was caused directly by h, or comes from a
// lifecycle handler of its plugin or of one that switches with it. Of those
// others a guard is asked all the same, as long as a version of it is loaded.
func (f *callFrame) skips(h *handler) bool {
	if f.isRoot() {
		return false
	}
	if life := f.task.lifecycle.Load(); life != nil {
		if loaded, peer := life.peers[h.plugin()]; peer {
			return !h.isGuard() || loaded == nil || h.plugin() == life.handler.plugin() || h.is(f.handler)
		}
	}
	return h.is(f.handler)
}

// successor returns the hook that stands in h's place now, or nil.
func (f *callFrame) successor(h *handler, e *event) *handler {
	v := f.version(h.plugin())
	if v == nil {
		return nil
	}
	next := v.handler(h.key)
	if next == nil || e.tool != "" && !next.event.AppliesTo(e.kind, e.tool) {
		return nil
	}
	return next
}

func (h *handler) traceEntry(start time.Time, changed json.RawMessage, err error) inspect.TraceEntry {
	return inspect.TraceEntry{Plugin: h.plugin(), Version: h.version.RecordedVersion(), Event: h.info.Event, Outcome: hookOutcome(changed, err), DurationMS: observe.Milliseconds(time.Since(start))}
}

func hookOutcome(changed json.RawMessage, err error) string {
	switch {
	case changed != nil:
		return "changed"
	case err != nil:
		return outcomeOf(err)
	}
	return "passed"
}

// checkSize holds a hook's payload to max_values. Only the host can: a plugin's SDK decodes first.
func (h *handler) checkSize(payload json.RawMessage) error {
	if limit := h.event.MaxValues; limit > 0 && len(payload) > limit && jsondoc.CountValues(payload) > limit {
		return h.errorf(wire.TooLarge, "plugin %q takes at most %d JSON values in %s; send less at a time", h.plugin(), limit, h.info.Event)
	}
	return nil
}
