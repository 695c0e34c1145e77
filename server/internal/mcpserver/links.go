package mcpserver

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/plughost/plughost/host"
)

const (
	maxLinks     = 10_000
	maxLinkBytes = 4 << 10
)

// links remembers who has linked to a resource, since a server need not list what it links to.
// It has the latest maxLinks at least, and twice as many at most.
type links struct {
	mu            sync.Mutex
	recent, older map[string]host.Offer // by URI: the tool, prompt or resource whose result had it
}

// linksIn returns the URIs of the links and embedded resources in a result. To have served a URI is not to have linked to it.
func linksIn(result json.RawMessage, served string) (uris []string) {
	if !bytes.Contains(result, []byte(`"uri"`)) {
		return nil
	}
	type content struct {
		URI      string
		Resource struct{ URI string }
	}
	var found struct {
		Content, Contents []content
		Messages          []struct{ Content content }
	}
	_ = json.Unmarshal(result, &found) // whatever can be read of it will do
	all := append(found.Content, found.Contents...)
	for _, message := range found.Messages {
		all = append(all, message.Content)
	}
	for _, c := range all {
		if uri := c.URI + c.Resource.URI; uri != "" && uri != served && len(uri) <= maxLinkBytes {
			uris = append(uris, uri)
		}
	}
	return uris
}

func (l *links) add(from host.Offer, uris ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, uri := range uris {
		if l.recent == nil || len(l.recent) >= maxLinks {
			l.recent, l.older = map[string]host.Offer{}, l.recent
		}
		l.recent[uri] = from
	}
}

func (l *links) find(uri string) (from host.Offer, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from, ok = l.recent[uri]; !ok {
		from, ok = l.older[uri]
	}
	return from, ok
}
