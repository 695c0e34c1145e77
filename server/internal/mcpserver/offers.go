package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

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
// plugins with one URI, the first in load order is listed.
func (c *catalog) addResources(offers []host.Offer) {
	entries := listing{}
	c.resourceOffers = map[string][]host.Offer{}
	for _, offer := range offers {
		if entries[offer.Name] == nil {
			entries[offer.Name] = members(offer.Spec)
		}
		c.resourceOffers[offer.Name] = append(c.resourceOffers[offer.Name], offer)
	}
	c.resources = entries.sorted()
}

// addView notes the resource with which an MCP app shows a tool's results. It need not be listed.
func (c *catalog) addView(tool host.Offer, extra json.RawMessage) {
	meta := jsondoc.Members(jsondoc.Members(extra)["_meta"])
	for _, uri := range []json.RawMessage{jsondoc.Members(meta["ui"])["resourceUri"], meta["ui/resourceUri"]} {
		if _, taken := c.views[textOf(uri)]; uri != nil && !taken {
			c.views[textOf(uri)] = tool
		}
	}
}

// A place is where a resource may be: an offer that has its URI, or one whose server has linked to it.
type place struct {
	host.Offer
	isLink bool
}

// places returns those of a URI, the likeliest first. No link takes a URI from the plugins that list it, or a template of it.
func (s *Server) places(uri string) (places []place) {
	c := s.current()
	linker, linked := s.links.find(uri)
	if listed := c.resourceOffers[uri]; listed != nil {
		return []place{{listed[max(0, slices.IndexFunc(listed, func(o host.Offer) bool { return o.Plugin == linker.Plugin }))], false}}
	}
	if places = c.templatesOf(uri, linker.Plugin); linked && (places == nil || places[0].Plugin != linker.Plugin) {
		places = append(places, place{linker, true})
	}
	if tool, ok := c.views[uri]; ok {
		places = append(places, place{tool, true})
	}
	return places
}

// atResource makes a call of some kind at each place of a URI, until one knows it.
func (s *Server) atResource(ctx context.Context, kind, uri string, call func(place) error) error {
	places := s.places(uri)
	if places == nil && s.inFleet() {
		if err := s.fetchLink(ctx, uri); err != nil {
			return s.refuse(ctx, kind, "resource", object{"uri": uri}, err)
		}
		places = s.places(uri)
	}
	if places == nil {
		_ = s.refuse(ctx, kind, "resource", object{"uri": uri}, wire.Errorf(host.NotFound, "no plugin has this resource")) // MCP has an error of its own
	}
	err := mcp.ResourceNotFoundError(uri)
	failed := false
	for _, at := range places {
		// Some servers answer for a resource that they lack as for a failure. After that, only one that has named it may stand in.
		if failed && !at.isLink {
			continue
		}
		err = call(at)
		if failed = errors.Is(err, host.ToolError); !failed && !errors.Is(err, host.NotFound) && !errors.Is(err, host.Invalid) {
			break
		}
	}
	return err
}

func (s *Server) getPrompt(ctx context.Context, r *request) (object, error) {
	offer, err := resolve(s.current().promptOffers, "prompt", r.subject.name)
	if err != nil {
		return nil, s.refuse(ctx, "prompt", r.subject.name, nil, err)
	}
	return s.begin(ctx, r, "prompt", offer.Plugin+"/"+offer.Name, func(ctx context.Context, task *host.Task) (object, error) {
		raw, err := task.Invoke(ctx, offer, object{"arguments": r.subject.args}, host.InvokeOptions{})
		s.noteLinks(offer, raw, "")
		return passOn(raw), err
	})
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
	if s.awaitStart(ctx) != nil {
		return nil
	}
	if offer, err := resolve(s.current().promptOffers, "prompt", name); err == nil {
		name = offer.Plugin + "/" + offer.Name
	}
	return jsondoc.Encode(object{"jsonrpc": "2.0", "id": request.ID, "error": s.protocolError(s.refuse(ctx, "prompt", name, args, err), false)})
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

func (s *Server) readResource(ctx context.Context, r *request) (object, error) {
	uri := r.subject.name
	return s.begin(ctx, r, "resource", "resource", func(ctx context.Context, task *host.Task) (object, error) {
		var raw json.RawMessage
		err := s.atResource(ctx, "resource", uri, func(at place) (err error) {
			if at.isLink {
				raw, err = task.ReadLink(ctx, at.Offer, uri)
			} else {
				raw, err = task.Invoke(ctx, at.Offer, object{"uri": uri}, host.InvokeOptions{})
			}
			s.noteLinks(at.Offer, raw, uri)
			return err
		})
		return uncached(passOn(raw), r.stateless), err
	})
}

// complete offers no values where a server has no completions, since the host has promised them for all.
func (s *Server) complete(ctx context.Context, given *mcp.CompleteRequest) (object, error) {
	offer, err := s.current().completable(given.Params.Ref)
	if err != nil {
		return nil, err
	}
	input := object{"argument": given.Params.Argument}
	if given.Params.Context != nil {
		input["context"] = given.Params.Context
	}
	r := newRequest(ctx, given, subject{}, "")
	client := r.client()
	client.Capabilities = nil // nobody is asked while they type
	raw, err := s.backgroundTask(r, client).Complete(ctx, offer, input)
	if errors.Is(err, host.NotFound) {
		return object{"completion": object{"values": []string{}}}, nil
	}
	return passOn(raw), err
}

func (c *catalog) completable(ref *mcp.CompleteReference) (host.Offer, error) {
	if ref == nil {
		return host.Offer{}, invalidParams(`a completion needs a "ref"`)
	} else if ref.Type == "ref/prompt" {
		return resolve(c.promptOffers, "prompt", ref.Name)
	}
	if i := slices.IndexFunc(c.templateOffers, func(t template) bool { return t.offer.Name == ref.URI }); i >= 0 {
		return c.templateOffers[i].offer, nil
	} else if listed := c.resourceOffers[ref.URI]; listed != nil {
		return listed[0], nil
	}
	return host.Offer{}, invalidParams("no plugin has the resource template %.200q; list them again", ref.URI)
}
