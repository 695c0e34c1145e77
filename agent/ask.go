package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/history"
	"github.com/plughost/plughost/host"
)

// PartialMark parts the message of an error from the text of the answer that a model did not finish.
const PartialMark = "; its text so far:\n"

const (
	// unfinishedMark ends such a text for after_run, so that a hook which keeps outputs keeps none that looks whole.
	unfinishedMark = "\n[unfinished]"
	maxPartial     = 1 << 20
)

// askModel returns a whole response, as the hooks left it.
func (r *run) askModel(ctx context.Context, model string, messages []json.RawMessage, offered []function) (response json.RawMessage, reply chat.Reply, err error) {
	request := object{"messages": list(messages)}.encode()
	if len(offered) > 0 {
		request = chat.With(request, "tools", describe(offered))
	}
	err = r.emit(ctx, preModelCall, object{"model": model, "request": request}, func(answer json.RawMessage, payload members) error {
		var named bool
		if model, named = chat.String(payload["model"]); !named || payload["request"][0] != '{' {
			return errors.New(`"model" must stay a name, and "request" an object`)
		}
		if request, response = payload["request"], chat.Response(answer); answer == nil {
			return nil
		}
		_, err := chat.Read(response)
		return withSubject("the response", err)
	})
	if err != nil {
		return nil, reply, err
	}
	// This is a stage with another inside it, since post_model_call may mend a response that fell short.
	for attempt := 1; ; attempt++ {
		var failure error
		if response == nil || attempt > 1 {
			response, failure = r.requestModelInSpan(ctx, model, request)
		}
		response, reply, failure, err = r.review(ctx, model, request, response, failure)
		if failure == nil || err != nil {
			return response, reply, err
		}
		if retry, err := r.report(ctx, "model", r.withToolsHint(failure, request), attempt); !retry || attempt == maxAttempts {
			return nil, reply, err
		}
	}
}

// review takes a response, or what came of one that broke off, past post_model_call.
// The failure is the model's, and is yet to be reported. The error is that of a hook.
func (r *run) review(ctx context.Context, model string, request, response json.RawMessage, broke error) (_ json.RawMessage, reply chat.Reply, failure, err error) {
	written, _ := chat.Read(response) // it has been checked, unless it broke off
	shortfall := r.shortfall(model, written)
	if broke != nil {
		var known bool
		if shortfall, known = errors.AsType[*host.Error](broke); !known || written.Text == "" || isFinal(ctx, broke) {
			return nil, reply, broke, nil
		}
		response = chat.Broken(response, host.WithoutOutput(shortfall).Error())
	}
	err = r.emit(ctx, postModelCall, object{"model": model, "request": request, "response": response}, func(_ json.RawMessage, payload members) (err error) {
		given := payload["response"] // a hook's answer has taken its place
		response = chat.Response(given)
		if reply, err = chat.Read(response); err != nil {
			return withSubject("the response", err)
		}
		// A hook that only rewrites the words of a cut answer has not made it whole.
		vouched, wasCut := given[0] == '{' && reply.Finished, broke != nil || written.Cause != ""
		if reply.Ending == chat.Whole && (vouched || !wasCut) {
			shortfall = nil
		}
		return nil
	})
	if shortfall == nil || err != nil {
		return response, reply, nil, err
	}
	return nil, reply, r.withPartial(ctx, *shortfall, response, reply.Text), nil
}

// shortfall returns the error of a reply that is not whole.
func (r *run) shortfall(model string, reply chat.Reply) *host.Error {
	code, what := host.Unavailable, ""
	switch reply.Ending {
	case chat.Whole:
		return nil
	case chat.Cut:
		code, what = host.TooLarge, "was cut off at its limit of tokens"
	case chat.Filtered:
		code, what = host.Invalid, "was stopped by its provider's content filter"
	case chat.Refused:
		code, what = host.Invalid, "answered with a refusal"
	case chat.Failed:
		what = "failed while it answered"
	case chat.Unknown:
		what = "stopped for a reason that is not known to mean success"
	case chat.NoCalls:
		what = "meant to call a tool, but its response has no call"
	case chat.Empty:
		if reply.Other && r.settings.Load().Slots[responseParser] != "" {
			return nil
		}
		what = "gave an empty answer"
	}
	if reply.Cause != "" {
		what += fmt.Sprintf(" (%.500s)", r.host.Redacted(reply.Cause))
	}
	if len(reply.Calls) > 0 {
		what += ", so its tool calls did not run"
	}
	return errorf(code, "model %q %s", model, what)
}

// withPartial adds the text of an unfinished answer to its error. The text goes the way
// of any output, past the parser and after_run, and is left out if it does not pass.
func (r *run) withPartial(ctx context.Context, failure host.Error, response json.RawMessage, text string) error {
	if strings.TrimSpace(text) == "" {
		return &failure
	}
	parser, err := r.slotOffer(responseParser)
	if err == nil && parser.Plugin != "" {
		var parsed json.RawMessage
		parsed, err = r.task.Invoke(ctx, parser, object{"response": response}, host.InvokeOptions{})
		text = asText(parsed)
	}
	var outcome host.Outcome
	if err == nil {
		outcome, err = r.task.Emit(ctx, afterRun, object{"output": text + unfinishedMark, "input": r.input, "session": r.request.Session}.encode())
	}
	var passed members
	if err != nil || outcome.Retry != nil || json.Unmarshal(outcome.Payload, &passed) != nil {
		failure.Message += "; its text is left out, since a plugin did not let it pass"
		return &failure
	}
	text = strings.Replace(asText(passed["output"]), unfinishedMark, "", 1)
	// A plugin's last output stays in its log, since some callers get nothing of what follows it.
	failure.Message = host.WithoutOutput(&failure).Error() + PartialMark + history.Cut(r.host.Redacted(text), maxPartial)
	return &failure
}

// commonToolLimit is the most tools that OpenAI, Azure, Groq and others take.
const commonToolLimit = 128

var (
	tooManyTools = regexp.MustCompile(`(?is)\b(tools|functions?)\b.{0,80}(too long|too many|maximum|at most|limit|exceed)|(too many|maximum|at most|more than).{0,40}\b(tools|functions?)\b`)
	refusedBody  = regexp.MustCompile(`\b(400|413|422)\b`)
)

// withToolsHint names the setting that mends a request with too many tools. Servers have no code for that.
func (r *run) withToolsHint(err error, request json.RawMessage) error {
	failure, ok := errors.AsType[*host.Error](err)
	var sent struct{ Tools []json.RawMessage }
	if !ok || strings.Contains(failure.Message, PartialMark) || json.Unmarshal(request, &sent) != nil || len(sent.Tools) == 0 {
		return err
	}
	if !tooManyTools.MatchString(failure.Message) && (len(sent.Tools) <= commonToolLimit || !refusedBody.MatchString(failure.Message) || strings.Contains(failure.Message, "schema")) {
		return err
	}
	hinted := *failure
	cause := host.WithoutOutput(failure).Error()
	hinted.Message = fmt.Sprintf("%s (it was offered %d tools; choose fewer with agents.%s.tools)%s",
		cause, len(sent.Tools), r.request.Agent, strings.TrimPrefix(failure.Message, cause))
	return &hinted
}
