package mcpserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
)

// In a fleet, a link is read at another host than gave it. Only those that no list or template covers are shared.

const (
	linkLifetime = time.Hour
	// maxUnsharedLinks may wait to be written. More are good at their own host alone.
	maxUnsharedLinks = 1000
	// A client may read a link before it has been written, so a host looks for it for linkWait.
	linkWait, linkInterval = 300 * time.Millisecond, 50 * time.Millisecond
)

type sharedLink struct {
	key  string
	from host.Offer
}

// linkKey keeps the URI from the database, since it may hold a signature.
func (s *Server) linkKey(uri string) string {
	return fmt.Sprintf("mcp/link/%x", sha256.Sum256(jsondoc.Encode([]any{s.caller.Identity(), uri})))
}

// noteLinks remembers the links in a result. No call waits for them to be shared.
func (s *Server) noteLinks(from host.Offer, result json.RawMessage, served string) {
	from = host.Offer{Plugin: from.Plugin, Kind: from.Kind, Name: from.Name}
	uris := linksIn(result, served)
	s.links.add(from, uris...)
	for _, uri := range uris {
		if c := s.current(); s.inFleet() && c.resourceOffers[uri] == nil && c.templatesOf(uri, "") == nil {
			select {
			case s.unshared <- sharedLink{s.linkKey(uri), from}:
			default:
			}
		}
	}
}

// shareLinks writes links until the host has stopped.
func (e *Endpoint) shareLinks() {
	for {
		select {
		case link := <-e.unshared:
			ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
			if found, err := e.fleet.Values.Get(ctx, link.key); err == nil {
				_ = e.fleet.Values.Put(ctx, link.key, found.Version, jsondoc.Encode(link.from), linkLifetime) // it is still good at this host
			}
			cancel()
		case <-e.host.Done():
			return
		}
	}
}

// fetchLink learns who has linked to a URI at another host, if anybody has.
func (s *Server) fetchLink(ctx context.Context, uri string) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := s.news.outage()
	for began := time.Now(); err == nil; {
		var from host.Offer
		found, failure := s.fleet.Values.Get(ctx, s.linkKey(uri))
		if err = failure; json.Unmarshal(found.Data, &from) == nil {
			s.links.add(from, uri)
			return nil
		}
		if err == nil && (time.Since(began) > linkWait || !s.await(ctx, nil, time.After(linkInterval))) {
			return nil
		}
	}
	return needsDatabase("a resource that no plugin lists", err)
}
