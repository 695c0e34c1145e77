package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/plughost/plughost/host"
)

// This file has the OpenTelemetry spans of runs and model calls. They hold no message and no error's text.

// maxAttribute bounds a value that a caller or a model's server chose.
const maxAttribute = 512

// A span is one of the agent's.
type span struct {
	trace.Span
	host *host.Host
}

func (a *Agent) startSpan(ctx context.Context, operation string, kind trace.SpanKind, caller string) (context.Context, span) {
	ctx, started := a.host.Tracer().Start(ctx, operation, trace.WithSpanKind(kind))
	s := span{started, a.host}
	s.set("gen_ai.operation.name", operation)
	s.set("plughost.caller", caller)
	return ctx, s
}

func (s span) set(key, value string) {
	if value != "" && s.IsRecording() {
		s.SetAttributes(attribute.String(key, s.fit(value)))
	}
}

func (s span) fit(value string) string {
	value = s.host.Redacted(value)
	return strings.ToValidUTF8(value[:min(len(value), maxAttribute)], "")
}

func (s span) end(err error) {
	if err != nil {
		code := "canceled"
		if failure, ok := errors.AsType[*host.Error](err); ok {
			code = string(failure.Code)
		}
		s.set("error.type", code)
		s.SetStatus(codes.Error, "")
	}
	s.End()
}

func (a *Agent) startRunSpan(ctx context.Context, request Request) (context.Context, span) {
	ctx, s := a.startSpan(ctx, "invoke_agent", trace.SpanKindInternal, request.Caller)
	if !s.IsRecording() {
		return ctx, s
	}
	name := cmp.Or(request.Agent, defaultName)
	if _, err := a.settings.Load().profile(name, nil); err == nil { // a made-up name would give span names no bound
		s.SetName("invoke_agent " + name)
	}
	s.set("gen_ai.agent.name", name)
	s.set("gen_ai.conversation.id", ownSession(ownerOf(request.Caller), request.Session))
	s.set("plughost.source", cmp.Or(request.Source, "app"))
	return ctx, s
}

// requestModelInSpan is requestModel with a span around it.
func (r *run) requestModelInSpan(ctx context.Context, name string, request json.RawMessage) (json.RawMessage, error) {
	ctx, s := r.startSpan(ctx, "chat", trace.SpanKindClient, r.request.Caller)
	if s.IsRecording() {
		r.describeModel(s, name)
	}
	response, err := r.requestModel(ctx, name, request)
	if s.IsRecording() {
		s.describeResponse(response)
	}
	s.end(err)
	return response, err
}

func (r *run) describeModel(s span, name string) {
	if slot, _ := r.slotOffer(modelRequester); slot.Plugin != "" {
		s.set("gen_ai.provider.name", slot.Plugin)
	} else if m, ok := r.settings.Load().Models[name]; ok {
		name = cmp.Or(m.Model, name)
		s.set("gen_ai.provider.name", "openai") // the conventions name the API, whoever serves it
		s.describeServer(m.BaseURL)
	} else if offer, err := r.findOffer("model", name); err == nil {
		s.set("gen_ai.provider.name", offer.Plugin)
	}
	if name != "" {
		s.SetName("chat " + s.fit(name))
	}
	s.set("gen_ai.request.model", name)
}

func (s span) describeServer(baseURL string) {
	address, err := url.Parse(baseURL)
	if err != nil {
		return
	}
	s.set("server.address", address.Hostname())
	port, _ := strconv.Atoi(cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
	s.SetAttributes(attribute.Int("server.port", port))
}

func (s span) describeResponse(response json.RawMessage) {
	var facts struct {
		ID, Model string
		Choices   []struct {
			Reason string `json:"finish_reason"`
		}
		Usage struct {
			Input  *int `json:"prompt_tokens"`
			Output *int `json:"completion_tokens"`
		}
	}
	_ = json.Unmarshal(response, &facts) // whatever can be read of it will do
	s.set("gen_ai.response.id", facts.ID)
	s.set("gen_ai.response.model", facts.Model)
	if len(facts.Choices) > 0 && facts.Choices[0].Reason != "" { // the agent reads only the first
		s.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{s.fit(facts.Choices[0].Reason)}))
	}
	if tokens := facts.Usage.Input; tokens != nil {
		s.SetAttributes(attribute.Int("gen_ai.usage.input_tokens", *tokens))
	}
	if tokens := facts.Usage.Output; tokens != nil {
		s.SetAttributes(attribute.Int("gen_ai.usage.output_tokens", *tokens))
	}
}
