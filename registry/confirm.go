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
type Confirmation struct {
	Tool                       string          // "plugin/tool"
	Args                       json.RawMessage // as the hooks left them, secrets included
	Risk, Source, RedirectedBy string
	Failed                     *wire.Error // how the approved attempt ended, if this is a retry of it
	// Redact removes the secrets from arguments, so that they can be shown.
	Redact func(args json.RawMessage) json.RawMessage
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
		if err := c.from.recheck(ctx, c.event(hostevent.PreToolCall, callPayload{Args: c.args, Meta: c.meta}), asked); err != nil {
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
	approver, err := task.caller.Confirm(ctx, Confirmation{
		Tool: c.name, Risk: string(tool.Risk), Args: c.args, Source: c.from.callSource(), RedirectedBy: c.redirectedBy, Failed: c.approvedFailure,
		Redact: func(args json.RawMessage) json.RawMessage {
			return jsondoc.MapStrings(tool.RedactArgs(args), task.registry.observer.Redact)
		},
	})
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e
	} else if err != nil {
		return cmp.Or(ctx.Err(), error(wire.Errorf(wire.ConfirmationRequired, "tool %q was not confirmed: %v", c.name, err)))
	}
	if approver == "" {
		return wire.Errorf(wire.Denied, "the call of %q was not approved", c.name)
	}
	c.approvedBy = approver
	return nil
}
