package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wire"
)

// replaying marks a task that runs a sampled call again. It meets no hook, leaves
// no record, span or evidence, and runs nothing but read-only tools.
type replaying struct {
	version *Version
	call    *replay.Call
	refused atomic.Pointer[string] // the first thing that it asked for and did not get
}

// Replay runs a sampled call in v. The error is that of ctx, or says that v takes no calls any more.
func (v *Version) Replay(ctx context.Context, sampled *replay.Call) (replay.Answer, error) {
	root := v.registry.newRoot(Caller{Name: sampled.Caller, Source: sampled.Source})
	root.task.replay, root.task.values = &replaying{version: v, call: sampled}, maps.Clone(sampled.Context)

	c := newCall(root, Request{Kind: kindTool, Name: v.plugin.name + "/" + sampled.Tool, Input: sampled.Args})
	c.handler, c.meta = v.handler(wire.ToolPrefix+sampled.Tool), sampled.Meta
	if why := c.whyNoReplay(); why != "" {
		return replay.Answer{Missing: why}, nil
	}
	c.convertArgs()
	if err := c.handler.checkArgs(c.args); err != nil {
		return replay.Answer{Missing: fmt.Sprintf("it does not take these arguments: %v", err)}, nil
	}
	if sampled.Entangled {
		return replay.Answer{Refused: "a request that belongs to no call, and may write, was made while the sampled call ran"}, nil
	}
	run := &replayRun{ended: make(chan struct{})}
	if v.isBeside() {
		v.replayRun.Store(run)
	}
	result, err := c.run(ctx)
	run.cut = ctx.Err() != nil || len(c.runs) > 0 && errors.Is(c.runs[0].Err, wire.Timeout)
	v.replayRun.CompareAndSwap(run, nil)
	close(run.ended)
	if ctx.Err() != nil || len(c.runs) == 0 {
		return replay.Answer{}, errors.Join(context.Cause(ctx), err)
	}
	answer := replay.Answer{Result: jsondoc.MapStrings(result, v.Instance.WithAuthorsPaths), Fault: c.runs[0].Fault}
	if failure, ok := errors.AsType[*wire.Error](c.runs[0].Err); ok {
		answer.Result, answer.Err = nil, failure
		if run.cut && run.delayed.Load() {
			answer.Err = v.errorf(wire.Timeout, "it waited for a request that may write, and that it did not make with its own ctx")
		}
	}
	if refused := root.task.replay.refused.Load(); refused != nil {
		answer.Refused = *refused
	}
	return answer, nil
}

// HasReplayableTool reports whether any call of v can be sampled.
func (v *Version) HasReplayableTool() bool {
	return slices.ContainsFunc(v.handlers.Load().callables, func(h *handler) bool {
		return h.tool != nil && h.tool.ReadOnly && !v.registry.needsConfirmation(h.tool)
	})
}

func (c *call) whyNoReplay() string {
	switch {
	case c.handler == nil:
		return "the tool is gone"
	case !c.handler.tool.ReadOnly:
		return "it is no longer read_only"
	case c.isRisky():
		return "it now needs confirmation"
	}
	return ""
}

// forReplay returns a copy of h whose runs are no evidence. A candidate that
// hangs must not hold the turn for which callers of the old version wait.
func (h *handler) forReplay() *handler {
	copied := *h
	if copied.evidence, copied.usual = evidence.NewLedger(func() {}), nil; h.version.isBeside() {
		copied.turn = nil
	}
	return &copied
}

// replayNested answers a tool call that f's handler makes in a replay. The plugin's own read-only
// tools run, as they are on trial too. Any other call gets the answer that it got when it was
// sampled. One that is new runs only if it reads, and no guard would have had a say.
func (f *callFrame) replayNested(ctx context.Context, request wire.ToolRequest) (json.RawMessage, error) {
	r, args := f.task.replay, withoutNull(request.Args)
	c := newCall(f, Request{Kind: kindTool, Name: request.Tool, Input: args})
	err := c.resolve(ctx)
	reads := err == nil && c.whyNoReplay() == ""
	if !reads || c.handler.version != r.version {
		if at := slices.IndexFunc(r.call.Nested, func(n replay.Nested) bool { return n.Tool == request.Tool && sameValue(n.Args, args) }); at >= 0 {
			if taped := r.call.Nested[at]; taped.Err != nil {
				return nil, taped.Err
			}
			return r.call.Nested[at].Result, nil
		}
		switch {
		case err != nil:
			return nil, err
		case !reads:
			return nil, r.refuse("it calls %s, which is not read_only or needs confirmation", c.name)
		case f.task.registry.table.Load().guards(c.name):
			return nil, r.refuse("it makes a new call of %s, which a guard would have to judge", c.name)
		}
	}
	result, err := c.attempt(ctx)
	if failure, ok := err.(runError); ok {
		return nil, failure.cause
	}
	return result, err
}

// refuse returns the error of a request that a replay may not make.
func (r *replaying) refuse(format string, args ...any) error {
	why := fmt.Sprintf(format, args...)
	r.refused.CompareAndSwap(nil, &why)
	return wire.Errorf(wire.Denied, "this call is a replay, and %s", why)
}

// guards reports whether a guard judges the calls of a tool, or what comes of them.
func (t *table) guards(tool string) bool {
	return slices.ContainsFunc([]string{hostevent.PreToolCall, hostevent.PostToolCall, hostevent.OnToolError}, func(event string) bool {
		return t.chains[event] != nil && slices.ContainsFunc(t.chains[event].forTool(tool), (*handler).isGuard)
	})
}

// RedactReplayed removes the secrets from the arguments of a sampled call, or from an answer to
// it. Those are the plugins' own, and whatever a schema of these versions calls writeOnly.
func (r *Registry) RedactReplayed(sampled *replay.Call, value json.RawMessage, isArgs bool, versions ...*Version) json.RawMessage {
	for _, v := range versions {
		if h := v.handler(wire.ToolPrefix + sampled.Tool); h != nil && isArgs {
			value = h.tool.RedactArgs(value)
		} else if h != nil {
			value = h.tool.RedactResult(value)
		}
	}
	given := SecretsOf(sampled, versions...) // a result may repeat them
	return jsondoc.MapStrings(value, func(text string) string { return r.observer.Secrets.Redact(text, given...) })
}

// SecretsOf returns the text in a sampled call's arguments that is writeOnly to any of these versions.
func SecretsOf(sampled *replay.Call, versions ...*Version) []string {
	secrets := slices.Clone(sampled.Secrets)
	for _, v := range versions {
		if h := v.handler(wire.ToolPrefix + sampled.Tool); h != nil {
			secrets = append(secrets, stringsLost(sampled.Args, h.tool.RedactArgs(sampled.Args))...)
		}
	}
	return secrets
}

// stringsLost returns the text that a value has, and its redacted form lacks.
func stringsLost(value, redacted json.RawMessage) (lost []string) {
	if bytes.Equal(value, redacted) {
		return nil
	}
	kept := map[string]bool{"": true}
	jsondoc.MapStrings(redacted, func(text string) string { kept[text] = true; return text })
	jsondoc.MapStrings(value, func(text string) string {
		if !kept[text] {
			lost = append(lost, text)
		}
		return text
	})
	return lost
}
