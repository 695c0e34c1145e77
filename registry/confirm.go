package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// Confirmation asks whether a risky tool may run with exactly these arguments.
// Package host gives it to programs, so it keeps what it has from release to release.
type Confirmation struct {
	Tool string // "plugin/tool"
	// Args are as the hooks left them, secrets included. Show [Confirmation.MaskedArgs].
	Args json.RawMessage
	Risk string
	// Source is the task's source, or "plugin:NAME" if a plugin makes the call.
	Source string
	// RedirectedBy names the plugin whose retry chose this tool in place of the one that was called.
	RedirectedBy string

	handler *handler
}

// MaskedArgs returns Args with "[redacted]" for what the tool's schema calls
// writeOnly, and for each secret of a plugin's config.
func (c Confirmation) MaskedArgs() json.RawMessage {
	if c.handler == nil {
		return c.Args
	}
	return jsondoc.MapStrings(c.handler.tool.RedactArgs(c.Args), c.handler.version.registry.observer.Redact)
}

func (r *Registry) needsConfirmation(tool *manifest.Tool) bool {
	if tool.Confirm != nil {
		return *tool.Confirm
	}
	return tool.Risk.AtLeast(cmp.Or(r.table.Load().policy.ConfirmFrom, manifest.RiskHigh))
}

func (c *call) isRisky() bool {
	return c.handler.tool != nil && c.from.task.registry.needsConfirmation(c.handler.tool)
}

// guardsIfRisky notes the guards that are about to judge a call that will be
// confirmed, so that confirm need not ask them twice.
func (c *call) guardsIfRisky() guardSet {
	if !c.isRisky() {
		return nil
	}
	set := guardSet{}
	for _, h := range c.from.hooks(&event{name: hostevent.PreToolCall, kind: c.kind, tool: c.name}) {
		if h.isGuard() {
			set[h] = h.version.config.Load()
		}
	}
	return set
}

// confirm gets the caller's approval, and then holds the call to the rules that
// came while the question was open.
func (c *call) confirm(ctx context.Context, asked guardSet) error {
	c.stage = stageConfirmation
	if err := c.askCaller(ctx); err != nil {
		return err
	}
	if c.from.isRoot() {
		if err := c.from.task.registry.CheckRequired(); err != nil {
			return err
		}
	}
	if c.isHeard(hostevent.PreToolCall) {
		c.stage = hostevent.PreToolCall
		if err := c.from.recheck(ctx, c.event(hostevent.PreToolCall, callPayload{Args: c.args}), asked); err != nil {
			return err
		}
	}
	return c.checkResultGuards(ctx)
}

func (c *call) askCaller(ctx context.Context) error {
	task, tool := c.from.task, c.handler.tool
	if task.caller.Confirm == nil {
		return wire.Errorf(wire.ConfirmationRequired, "tool %q (%s risk) needs confirmation, and this caller cannot give it", c.name, tool.Risk)
	}
	yes, err := task.caller.Confirm(ctx, Confirmation{
		Tool: c.name, Risk: string(tool.Risk), Args: c.args, Source: c.from.callSource(), RedirectedBy: c.redirectedBy, handler: c.handler,
	})
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e
	} else if err != nil {
		return cmp.Or(ctx.Err(), error(wire.Errorf(wire.ConfirmationRequired, "tool %q was not confirmed: %v", c.name, err)))
	}
	if !yes {
		return wire.Errorf(wire.Denied, "the call of %q was not approved", c.name)
	}
	return nil
}
