package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

const (
	maxEntries = 10_000
	maxPages   = 1_000
)

type Catalog struct{ Tools, Prompts, Resources, Templates []Entry }

type Entry struct {
	Name string          // unique in its list: a name, a URI or a URI template
	JSON json.RawMessage // the object as the server wrote it
}

// list reads the catalog. Only the tools are essential: another list that
// cannot be read stays as it is known.
func (c *Client) list(ctx context.Context, known Catalog) (catalog Catalog, err error) {
	s, err := c.current(ctx)
	if err != nil {
		return known, fmt.Errorf("the MCP handshake failed: %w", err)
	}
	has := s.InitializeResult().Capabilities
	if has == nil {
		return catalog, nil
	}
	if has.Tools != nil {
		catalog.Tools, err = c.entries("tools", "name", func(cursor string) (json.RawMessage, error) {
			return request(ctx, c, (*mcp.ClientSession).ListTools, &mcp.ListToolsParams{Cursor: cursor}, nil)
		})
		if err != nil {
			return known, err
		}
	}
	optional := func(known []Entry, field, key string, page pager) []Entry {
		entries, err := c.entries(field, key, page)
		if err == nil || errors.Is(err, wire.NotFound) {
			return entries
		}
		c.warn("%v", err)
		return known
	}
	if has.Prompts != nil {
		catalog.Prompts = optional(known.Prompts, "prompts", "name", func(cursor string) (json.RawMessage, error) {
			return request(ctx, c, (*mcp.ClientSession).ListPrompts, &mcp.ListPromptsParams{Cursor: cursor}, nil)
		})
	}
	if has.Resources != nil {
		catalog.Resources = optional(known.Resources, "resources", "uri", func(cursor string) (json.RawMessage, error) {
			return request(ctx, c, (*mcp.ClientSession).ListResources, &mcp.ListResourcesParams{Cursor: cursor}, nil)
		})
		catalog.Templates = optional(known.Templates, "resourceTemplates", "uriTemplate", func(cursor string) (json.RawMessage, error) {
			return request(ctx, c, (*mcp.ClientSession).ListResourceTemplates, &mcp.ListResourceTemplatesParams{Cursor: cursor}, nil)
		})
	}
	return catalog, nil
}

type pager func(cursor string) (json.RawMessage, error)

// entries reads the list that each page has in field, and names its items by key.
func (c *Client) entries(field, key string, page pager) ([]Entry, error) {
	items, err := allPages(field, page)
	if err != nil {
		return nil, fmt.Errorf("cannot list the server's %s: %w", field, err)
	}
	var entries []Entry
	seen := map[string]bool{}
	for i, item := range items {
		var name string
		if json.Unmarshal(jsondoc.Members(item)[key], &name) != nil || name == "" || seen[name] {
			c.warn("item %d of the server's %s is left out, since it has no %q of its own", i+1, field, key)
			continue
		}
		seen[name] = true
		entries = append(entries, Entry{name, item})
	}
	return entries, nil
}

func allPages(field string, page pager) (all []json.RawMessage, err error) {
	cursor := ""
	for range maxPages {
		raw, err := page(cursor)
		if err != nil {
			return nil, err
		}
		fields := jsondoc.Members(raw)
		var items []json.RawMessage
		if json.Unmarshal(fields[field], &items) != nil {
			return nil, fmt.Errorf("its answer has no list %q", field)
		}
		if all = append(all, items...); len(all) > maxEntries {
			return nil, fmt.Errorf("there are more than %d", maxEntries)
		}
		if cursor = ""; json.Unmarshal(fields["nextCursor"], &cursor) != nil || cursor == "" {
			return all, nil
		}
	}
	return nil, fmt.Errorf("the list has more than %d pages", maxPages)
}
