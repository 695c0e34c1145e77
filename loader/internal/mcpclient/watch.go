package mcpclient

import (
	"context"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
)

const (
	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second

	// However short its ttlMs, a catalog is kept for minAge, and for twice as
	// long each time that it turns out the same, up to maxAge.
	minAge = time.Second
	maxAge = time.Minute
)

func longer(pause time.Duration) time.Duration { return min(max(2*pause, minBackoff), maxBackoff) }

func (c *Client) markStale() { wakeup.Signal(c.stale) }

// watchCatalog reads the catalog whenever it may have changed, and keeps trying while
// that fails. This is also what finds a remote server again when nobody calls it.
func (c *Client) watchCatalog(known Catalog) {
	var pause time.Duration
	for age := minAge; ; {
		select {
		case <-c.stale:
		case <-known.expiry(age):
		case <-c.life.Done():
			return
		}
		ctx, cancel := context.WithTimeout(c.life, c.Timeout)
		catalog, err := c.list(ctx, known)
		cancel()
		if err == nil {
			if pause, age = minBackoff, min(2*age, maxAge); !reflect.DeepEqual(catalog.lists(), known.lists()) {
				age = minAge
				c.Listed(c, catalog)
			}
			known = catalog
		} else if c.life.Err() == nil && !Ended(err) {
			pause = longer(pause)
			c.warn("trying again in %v: %v", pause, err)
			c.markStale()
		}
		c.backOff(pause)
	}
}

func (c Catalog) lists() [][]Entry { return [][]Entry{c.Tools, c.Prompts, c.Resources, c.Templates} }

// expiry fires when a catalog is due to be read again, with jitter, or never.
func (c Catalog) expiry(age time.Duration) <-chan time.Time {
	if c.ttl == 0 {
		return nil
	}
	wait := max(c.ttl, age)
	return time.After(wait + rand.N(wait/10))
}

// backOff keeps a server that fails, or never stops changing, from being asked in
// a tight loop. A long pause ends early once a call has found the server again.
func (c *Client) backOff(pause time.Duration) {
	for before := c.main.session.Load(); pause > 0 && c.main.session.Load() == before && wakeup.Sleep(c.life, minBackoff); {
		pause -= minBackoff
	}
}
