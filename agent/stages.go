package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/host"
)

// maxAttempts bounds a stage with its retries.
const maxAttempts = 3

// An errorAnswer is an output that on_error gave. It travels as an error, since it ends the loop as one would.
type errorAnswer struct{ output json.RawMessage }

func (errorAnswer) Error() string { return "a hook of on_error answered" }

func orAnswer(output json.RawMessage, err error) (json.RawMessage, error) {
	if answer, ok := errors.AsType[errorAnswer](err); ok {
		return answer.output, nil
	}
	return output, err
}

// stage runs one part of the loop. If that fails, on_error may have it repeated.
func (r *run) stage(ctx context.Context, name string, work func() error) error {
	for attempt := 1; ; attempt++ {
		err := work()
		if err == nil {
			return nil
		}
		if retry, err := r.report(ctx, name, err, attempt); !retry || attempt == maxAttempts {
			return err
		}
	}
}

// fail reports a failure that cannot be repeated.
func (r *run) fail(ctx context.Context, stage string, err error) error {
	_, err = r.report(ctx, stage, err, 1)
	return err
}

// report runs on_error, and returns what the task is to end with unless it retries.
func (r *run) report(ctx context.Context, stage string, err error, attempt int) (retry bool, _ error) {
	failure, ok := errors.AsType[*host.Error](err)
	if !ok || ctx.Err() != nil {
		return false, err
	}
	outcome, hookErr := r.task.Emit(ctx, onError, object{
		"stage": stage, "plugin": failure.Plugin, "error": failure, "attempt": attempt, "session": r.request.Session,
	})
	if hookErr != nil {
		return false, err // a second failure would only hide the first
	}
	err = reworded(failure, outcome.Payload)
	switch {
	case isFinal(ctx, err):
		return false, err
	case outcome.Answer != nil:
		return false, errorAnswer{outcome.Answer}
	}
	return outcome.Retry != nil, err
}

// reworded returns a failure with the message that on_error's hooks left in their payload.
func reworded(failure *host.Error, payload json.RawMessage) *host.Error {
	var after, shown members
	_ = json.Unmarshal(payload, &after)
	_ = json.Unmarshal(after["error"], &shown) // what is no object has no message
	changed := *failure
	if message, _ := chat.String(shown["message"]); message != "" {
		changed.Message = message
	}
	return &changed
}

// emit runs an event as a stage. It gives read a hook's answer, or nil, and the
// payload as the hooks left it, with all its members.
func (r *run) emit(ctx context.Context, event string, payload object, read func(answer json.RawMessage, payload members) error) error {
	return r.stage(ctx, event, func() error {
		outcome, err := r.task.Emit(ctx, event, payload.encode())
		if err != nil {
			return err
		}
		if outcome.Retry != nil {
			return fault(outcome.By, "it asked for a retry in %s, but only on_error and on_tool_error can", event)
		}
		var after members
		if err = json.Unmarshal(outcome.Payload, &after); err == nil {
			err = read(outcome.Answer, after)
		}
		switch {
		case err == nil:
			return nil
		case outcome.By != "":
			return fault(outcome.By, "in %s, %v", event, err)
		}
		return errorf(host.PluginFault, "a hook of %s failed: %v; a trace shows which one changed the payload", event, err)
	})
}

// slot asks the plugin that the settings name for a slot, and gives read its
// decision. It reports false if they name none, and the default is to be used.
func (r *run) slot(ctx context.Context, name string, input object, read func(json.RawMessage) error) (filled bool, err error) {
	err = r.stage(ctx, name, func() error {
		offer, err := r.slotOffer(name)
		if filled = offer.Plugin != ""; !filled || err != nil {
			return err
		}
		decision, err := r.task.Invoke(ctx, offer, input, host.InvokeOptions{})
		if err != nil {
			return err
		}
		if err := read(decision); err != nil {
			return fault(offer.Plugin, "what its %s slot returns %v", name, err)
		}
		return nil
	})
	return filled, err
}

// slotOffer returns the chosen plugin's offer, whose Plugin is empty if none is chosen.
func (r *run) slotOffer(name string) (host.Offer, error) {
	chosen := host.Offer{Plugin: r.settings.Load().Slots[name], Kind: "slot", Name: name}
	if chosen.Plugin == "" {
		return chosen, nil
	}
	if offer, err := r.findOffer(chosen.Kind, chosen.Plugin+"/"+name); err == nil {
		return offer, nil
	}
	why := "is not installed"
	switch status, err := r.host.Plugin(chosen.Plugin); {
	case err != nil:
	case status.State == "failed" || status.State == "blocked" || status.State == "disabled" || status.State == "stopped":
		why = "is " + string(status.State)
	default:
		why = `does not list it under "slots"`
	}
	return chosen, pluginErrorf(chosen.Plugin, host.Unavailable,
		"the %s slot is set to the plugin %q, which %s; mend that, or remove slots.%[1]s from the settings", name, chosen.Plugin, why)
}

func errorf(code host.Code, format string, args ...any) *host.Error {
	return pluginErrorf("", code, format, args...)
}

func pluginErrorf(plugin string, code host.Code, format string, args ...any) *host.Error {
	return &host.Error{Code: code, Message: fmt.Sprintf(format, args...), Plugin: plugin}
}

func fault(plugin, format string, args ...any) error {
	return pluginErrorf(plugin, host.PluginFault, "plugin %q failed: %s", plugin, fmt.Sprintf(format, args...))
}
