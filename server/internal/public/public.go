// Package public cuts a host's answers down to what may be read without a token:
// what manifests declare, and the host's own states and counts.
//
// Each function copies the fields that are allowed, so a new field is private
// until it is added here.
package public

import (
	"encoding/json"
	"strings"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
)

// Withheld stands in for the text of an error, which may quote a call, a log or a file.
const Withheld = "the details need the admin token"

func States() []string {
	return []string{
		"idle", "starting", "active", "stopping", "draining", "unloading",
		"reloading", "stopped", "degraded", "blocked", "failed", "disabled",
	}
}

func Plugin(p host.Status) host.Status {
	open := redact.Status(p, Withheld)
	open.ConfigSchema = outline(p.ConfigSchema)
	return open
}

// ForViewer returns a whole status, less the defaults of secrets and what a candidate quotes of calls.
func ForViewer(p host.Status) host.Status {
	p.ConfigSchema, p.Candidate = withoutSecrets(p.ConfigSchema), redact.Status(p, Withheld).Candidate
	return p
}

// Host withholds the errors in a host's report, which may quote a log or a file.
func Host(h inspect.Host) inspect.Host {
	if reason, _, quotes := strings.Cut(h.Reason, ": "); quotes {
		h.Reason = reason + ": " + Withheld
	}
	open := inspect.Host{
		ID: h.ID, Name: h.Name, Self: h.Self, Started: h.Started, Seen: h.Seen, Silent: h.Silent, Ready: h.Ready, Stopping: h.Stopping,
		Revision: h.Revision, Lagging: h.Lagging, Reason: h.Reason, Plugins: make([]inspect.HostPlugin, len(h.Plugins)),
	}
	for i, p := range h.Plugins {
		open.Plugins[i] = inspect.HostPlugin{
			Name: p.Name, Version: p.Version, Digest: p.Digest, State: p.State, Deployed: p.Deployed, Pinned: p.Pinned,
			Lagging: p.Lagging, Changing: p.Changing, Candidate: p.Candidate, Error: redact.Withhold(p.Error, Withheld),
		}
	}
	return open
}

func Tool(t host.Tool) host.Tool {
	return host.Tool{
		Name: t.Name, Alias: t.Alias, Plugin: t.Plugin, Description: t.Description, Parameters: withoutSecrets(t.Parameters),
		Returns: withoutSecrets(t.Returns), ReadOnly: t.ReadOnly, Risk: t.Risk, Confirm: t.Confirm, Concurrent: t.Concurrent, Degraded: t.Degraded,
	}
}

func Skill(s agent.Skill) agent.Skill {
	return agent.Skill{
		Name: s.Name, Alias: s.Alias, Plugin: s.Plugin, Description: s.Description, Category: s.Category,
		Keywords: s.Keywords, Parameters: withoutSecrets(s.Parameters), Instructions: s.Instructions,
	}
}

// withoutSecrets returns a schema whole, unless it has a secret.
func withoutSecrets(schema json.RawMessage) json.RawMessage {
	decoded, _ := jsondoc.Decode(schema) // the host has checked it, if there is one
	secret := false
	jsondoc.Walk(decoded, func(_ jsondoc.Path, value any) {
		part, _ := value.(map[string]any)
		secret = secret || part["writeOnly"] == true
	})
	if secret {
		return outline(schema)
	}
	return schema
}

// outline returns a schema without the keywords that hold values. They all go,
// since a secret's default may also stand in a parent's, or behind a $ref.
func outline(schema json.RawMessage) json.RawMessage {
	decoded, err := jsondoc.Decode(schema)
	if err != nil {
		return nil
	}
	return jsondoc.Encode(outlineOf(decoded))
}

// outlineOf takes a schema, or a list of them.
func outlineOf(schema any) any {
	switch schema := schema.(type) {
	case []any:
		for i, item := range schema {
			schema[i] = outlineOf(item)
		}
	case map[string]any:
		for keyword, value := range schema {
			switch keyword {
			case "$schema", "$id", "$ref", "$anchor", "title", "description", "type", "format", "required", "writeOnly", "readOnly", "deprecated",
				"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
				"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties":
			case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf":
				schema[keyword] = outlineOf(value)
			case "properties", "patternProperties", "$defs", "definitions":
				named, _ := value.(map[string]any)
				for name, part := range named {
					named[name] = outlineOf(part)
				}
			default:
				delete(schema, keyword)
			}
		}
	}
	return schema
}
