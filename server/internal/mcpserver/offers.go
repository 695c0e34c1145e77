package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// A template serves the resources whose URIs match it.
type template struct {
	pattern *regexp.Regexp
	offer   host.Offer
}

func (c *catalog) addPrompts(offers []host.Offer) {
	entries := listing{}
	for _, offer := range offers {
		alias := host.Alias(offer.Plugin, offer.Name)
		c.promptOffers.Add(alias, offer.Name, offer)
		entries[alias] = members(offer.Spec)
		entries[alias]["name"] = alias
	}
	c.prompts = entries.sorted()
}

// addResources keeps the URIs as they are, since results link to them. Of two
// plugins with one URI, the first in load order serves it.
func (c *catalog) addResources(offers []host.Offer) {
	entries := listing{}
	c.resourceOffers = map[string]host.Offer{}
	for _, offer := range offers {
		if entries[offer.Name] == nil {
			entries[offer.Name], c.resourceOffers[offer.Name] = members(offer.Spec), offer
		}
	}
	c.resources = entries.sorted()
}

func (c *catalog) addTemplates(offers []host.Offer) {
	entries := listing{}
	for _, offer := range offers {
		if parsed, err := uritemplate.New(offer.Name); err == nil && entries[offer.Name] == nil {
			entries[offer.Name] = members(offer.Spec)
			c.templateOffers = append(c.templateOffers, template{parsed.Regexp(), offer})
		}
	}
	c.templates = entries.sorted()
}

func (c *catalog) findResource(uri string) (host.Offer, bool) {
	if offer, ok := c.resourceOffers[uri]; ok {
		return offer, true
	}
	for _, t := range c.templateOffers {
		if t.pattern.MatchString(uri) {
			return t.offer, true
		}
	}
	return host.Offer{}, false
}

func (s *Server) getPrompt(ctx context.Context, r *mcp.GetPromptRequest) (object, error) {
	offer, err := resolve(s.current().promptOffers, "prompt", r.Params.Name)
	if err != nil {
		return nil, s.refuse(ctx, "prompt", r.Params.Name, nil, err)
	}
	input := object{}
	if r.Params.Arguments != nil {
		input["arguments"] = r.Params.Arguments
	}
	return s.invoke(ctx, offer, input)
}

// refuseBadPrompt answers a prompts/get whose arguments are not all text, which the
// SDK would turn away in Go's words and unrecorded. For any other message it returns nil.
func (s *Server) refuseBadPrompt(ctx context.Context, message []byte) (answer []byte) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	if !bytes.Contains(message, []byte(`"prompts`)) || json.Unmarshal(message, &request) != nil || request.Method != "prompts/get" || request.ID == nil {
		return nil
	}
	name, args := request.Params.Name, request.Params.Arguments
	err := checkPromptArgs(name, args)
	if err == nil {
		return nil
	}
	select {
	case <-s.started:
	case <-ctx.Done():
		return nil
	}
	if offer, err := resolve(s.current().promptOffers, "prompt", name); err == nil {
		name = offer.Plugin + "/" + offer.Name
	}
	return jsondoc.Encode(object{"jsonrpc": "2.0", "id": request.ID, "error": s.protocolError(s.refuse(ctx, "prompt", name, args, err))})
}

func checkPromptArgs(prompt string, args json.RawMessage) error {
	var values map[string]json.RawMessage
	if args != nil && json.Unmarshal(args, &values) != nil {
		return wire.Errorf(host.Invalid, "the arguments of the prompt %.200q must be an object of strings", prompt)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if json.Unmarshal(values[name], new(string)) != nil {
			return wire.Errorf(host.Invalid, "the argument %.100q of the prompt %.200q must be a string; put it in quotes", name, prompt)
		}
	}
	return nil
}

func (s *Server) readResource(ctx context.Context, r *mcp.ReadResourceRequest) (object, error) {
	offer, ok := s.current().findResource(r.Params.URI)
	if !ok {
		_ = s.refuse(ctx, "resource", "resource", object{"uri": r.Params.URI}, wire.Errorf(host.NotFound, "no plugin has this resource")) // MCP has an error of its own
		return nil, mcp.ResourceNotFoundError(r.Params.URI)
	}
	fields, err := s.invoke(ctx, offer, object{"uri": r.Params.URI})
	return uncached(fields, r), err
}

func (s *Server) invoke(ctx context.Context, offer host.Offer, input object) (object, error) {
	raw, err := s.host.NewTask(host.TaskOptions{Source: source}).Invoke(ctx, offer, input, host.InvokeOptions{})
	return passOn(raw), err
}
