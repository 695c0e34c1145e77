package mcpserver

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

const (
	// A record is renewed for as long as any host has a replica.
	recordLifetime, renewInterval = 24 * time.Hour, time.Hour
	// endedLifetime is short, since many clients end a session after a few calls.
	endedLifetime = time.Hour
	// maxRecordedURIs is how many bytes the URIs of one session's subscriptions may have.
	maxRecordedURIs = 256 << 10
)

// A record is what a session's client has asked for since its handshake. Most sessions have none.
type record struct {
	LogLevel      string          `json:"log_level,omitempty"`
	Subscriptions map[string]bool `json:"subscriptions,omitempty"` // by URI
	Ended         bool            `json:"ended,omitempty"`
	Saved         time.Time       `json:"saved"`
}

// An edit changes a record. It may be made more than once.
type edit func(*record)

// refresh reads the record, and saves the edits that an outage has held back.
func (c *replica) refresh() {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	_ = c.syncLocked() // it is tried again once the database is back
}

// refreshSoon has at most one refresh wait, however much news comes.
func (c *replica) refreshSoon() {
	if c.refreshDue.Swap(true) {
		return
	}
	go func() {
		c.syncing.Lock()
		defer c.syncing.Unlock()
		c.refreshDue.Store(false)
		_ = c.syncLocked() // as in refresh
	}()
}

// save makes an edit for every host. If that fails it holds at this one, and is saved
// after the outage, unless a later edit of the same name has replaced it.
func (c *replica) save(name string, change edit) error {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	c.unsaved[name] = change
	err := c.syncLocked()
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		change(&c.record)
		c.applyLocked()
	}
	return err
}

func (c *replica) syncLocked() error {
	if err := c.server.news.outage(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	latest, err := c.exchange(ctx)
	if err != nil {
		c.server.news.missed.Store(true)
		return err
	}
	c.mu.Lock()
	c.record = latest
	c.applyLocked()
	c.mu.Unlock()
	if len(c.unsaved) > 0 {
		clear(c.unsaved)
		c.server.news.tell(item{Session: c.key})
	}
	return nil
}

// exchange returns the stored record, once that has this host's edits.
func (c *replica) exchange(ctx context.Context) (r record, _ error) {
	err := fleet.Update(ctx, c.server.fleet.Values, "mcp/session/"+c.key, func(found fleet.Value) ([]byte, time.Duration, error) {
		r = record{}
		_ = json.Unmarshal(found.Data, &r) // there may be none
		if due := found.Version != 0 && time.Since(r.Saved) > renewInterval/2; r.Ended || len(c.unsaved) == 0 && !due {
			return nil, 0, nil
		}
		for change := range maps.Values(c.unsaved) {
			change(&r)
		}
		if r.Saved = time.Now(); r.Ended {
			return jsondoc.Encode(r), endedLifetime, nil
		}
		return jsondoc.Encode(r), recordLifetime, nil
	})
	return r, err
}

// setLogLevel never fails, since some clients ask for it as they connect, and give up on an error.
func (c *replica) setLogLevel(level string) {
	_ = c.save("level", func(r *record) { r.LogLevel = level })
}

// subscribe records a subscription that a server has accepted.
func (c *replica) subscribe(uri string) error {
	c.mu.Lock()
	size, known := len(uri), c.record.Subscriptions[uri]
	for other := range c.record.Subscriptions {
		size += len(other)
	}
	c.mu.Unlock()
	if !known && size > maxRecordedURIs {
		return wire.Errorf(wire.TooLarge, "the URIs of this session's subscriptions are over the limit of %d KB", maxRecordedURIs>>10)
	}
	err := c.save("resource "+uri, func(r *record) {
		if r.Subscriptions == nil {
			r.Subscriptions = map[string]bool{}
		}
		r.Subscriptions[uri] = true
	})
	if err == nil || known {
		return nil
	}
	c.unsubscribe(uri)
	return needsDatabase("a session's subscription", err)
}

// unsubscribe never fails: at worst the client hears more than it wants until an outage is over.
func (c *replica) unsubscribe(uri string) {
	_ = c.save("resource "+uri, func(r *record) { delete(r.Subscriptions, uri) })
}
