package mcpserver

import (
	"context"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/plughost/plughost/host"
)

// A template serves the resources whose URIs match it.
type template struct {
	pattern *regexp.Regexp
	offer   host.Offer
}

func (c *catalog) addPrompts(offers []host.Offer) {
	entries := listing{}
	c.promptOffers = newIndex[host.Offer]()
	for _, offer := range offers {
		alias := host.Alias(offer.Plugin, offer.Name)
		c.promptOffers.add(alias, offer.Name, offer)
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
	offer, ok := s.current().promptOffers.find(r.Params.Name)
	if !ok {
		return nil, s.refuse(ctx, "prompt", r.Params.Name, nil, "unknown prompt %.200q; list the prompts again")
	}
	input := object{}
	if r.Params.Arguments != nil {
		input["arguments"] = r.Params.Arguments
	}
	return s.invoke(ctx, offer, input)
}

func (s *Server) readResource(ctx context.Context, r *mcp.ReadResourceRequest) (object, error) {
	offer, ok := s.current().findResource(r.Params.URI)
	if !ok {
		_ = s.refuse(ctx, "resource", "resource", object{"uri": r.Params.URI}, "no plugin has this %s") // MCP has an error of its own
		return nil, mcp.ResourceNotFoundError(r.Params.URI)
	}
	fields, err := s.invoke(ctx, offer, object{"uri": r.Params.URI})
	return uncached(fields, r), err
}

func (s *Server) invoke(ctx context.Context, offer host.Offer, input object) (object, error) {
	raw, err := s.host.NewTask(host.TaskOptions{Source: source}).Invoke(ctx, offer, input, host.InvokeOptions{})
	return passOn(raw), err
}
