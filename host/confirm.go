package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// Confirmation asks whether a risky tool may run with exactly these arguments.
type Confirmation struct {
	Tool string // "plugin/tool"
	// Args are as the hooks left them, secrets included. Show [Confirmation.MaskedArgs].
	Args json.RawMessage
	Risk string
	// Source is the task's source, or "plugin:NAME" if a plugin makes the call.
	Source string
	// RedirectedBy names the plugin whose retry chose this tool in place of the one that was called.
	RedirectedBy string

	mask func(json.RawMessage) json.RawMessage
}

// MaskedArgs returns Args with "[redacted]" for what the tool's schema calls
// writeOnly, and for each secret of a plugin's config.
func (c Confirmation) MaskedArgs() json.RawMessage {
	if c.mask == nil {
		return c.Args
	}
	return c.mask(c.Args)
}

func (c *toolCall) isRisky() bool { return c.kind == "" && c.host.needsConfirmation(c.handler.Tool) }

// recheck holds a confirmed call to the rules that came while its question was open.
func (c *toolCall) recheck(ctx context.Context, asked registry.GuardSet) error {
	if c.origin.Caller() == "" {
		if err := c.host.registry.CheckRequired(); err != nil {
			return err
		}
	}
	if c.stage = preToolCall; c.host.registry.Listens(preToolCall) {
		if err := c.origin.Recheck(ctx, c.event(preToolCall, toolEvent{Args: c.args}), asked); err != nil {
			return err
		}
	}
	return c.checkResultGuards(ctx)
}

func (c *toolCall) confirm(ctx context.Context) error {
	c.stage = stageConfirmation
	tool, scrub, ask := c.handler.Tool, c.host.observer.Redact, c.options().Confirm
	if ask == nil {
		return wire.Errorf(ConfirmationRequired, "tool %q (%s risk) needs confirmation, and this caller cannot give it", c.name, tool.Risk)
	}
	yes, err := ask(ctx, Confirmation{
		Tool: c.name, Args: c.args, Risk: string(tool.Risk), Source: c.origin.Source(), RedirectedBy: c.redirectedBy,
		mask: func(args json.RawMessage) json.RawMessage { return jsondoc.MapStrings(tool.MaskArgs(args), scrub) },
	})
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	} else if err != nil {
		return cmp.Or(ctx.Err(), error(wire.Errorf(ConfirmationRequired, "tool %q was not confirmed: %v", c.name, err)))
	}
	if !yes {
		return wire.Errorf(Denied, "the call of %q was not approved", c.name)
	}
	return nil
}
