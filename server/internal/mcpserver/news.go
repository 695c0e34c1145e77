package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	newsPrefix = "mcp/news/"
	// A host looks for news when it is woken, but not oftener than newsPause, and at least each newsInterval.
	newsPause, newsInterval = 20 * time.Millisecond, 500 * time.Millisecond
	// shortOutage is the longest that an open question waits for the database. News outlasts it.
	shortOutage  = 4 * time.Second
	newsLifetime = 2 * shortOutage
	maxRequestID = 1 << 10 // of a request that can be cancelled through another host
	maxUntold    = 256
)

// An item is something that one host tells all others, since it cannot know which it concerns.
type item struct {
	From string `json:"from"`
	// Session is the key of a session whose record has changed, or one of whose requests is Cancelled.
	Session   string          `json:"session,omitempty"`
	Cancelled json.RawMessage `json:"cancelled,omitempty"`
	Outdated  *outdated       `json:"outdated,omitempty"`
}

// news carries items between hosts. By looking for them it also knows whether the database is there.
type news struct {
	values fleet.Values
	self   string
	untold chan item
	missed atomic.Bool // a record may have changed unheard, or is yet to be saved

	mu      sync.Mutex
	err     error           // of the last look
	contact context.Context // ends once an outage is no short one
	lose    context.CancelCauseFunc
}

func newNews(values fleet.Values) *news {
	n := &news{values: values, self: rand.Text(), untold: make(chan item, maxUntold)}
	n.contact, n.lose = context.WithCancelCause(context.Background())
	return n
}

// tell may be lost in an outage. After one, hosts read the records again.
func (n *news) tell(i item) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	i.From = n.self
	_ = n.values.Put(ctx, newsPrefix+rand.Text(), 0, jsondoc.Encode(i), newsLifetime)
}

// tellSoon does not wait, and drops an item if too many do.
func (n *news) tellSoon(i item) {
	select {
	case n.untold <- i:
	default:
	}
}

func (n *news) keepTelling(done <-chan struct{}) {
	for {
		select {
		case i := <-n.untold:
			n.tell(i)
		case <-done:
			return
		}
	}
}

// outage returns why the database could not be reached a moment ago, or nil.
func (n *news) outage() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.err
}

// inContact returns a context that ends, with the reason, when no answer can be expected through another host.
func (n *news) inContact() context.Context {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.contact
}

// follow hands on the items of other hosts until done is closed. It calls catchUp
// when some may have been missed, and in time for records to be renewed.
func (n *news) follow(done <-chan struct{}, hear func(item), catchUp func()) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go n.keepTelling(done)
	woken := n.values.Watch(ctx, newsPrefix)
	var seen map[string]fleet.Value
	for reached, caughtUp := time.Now(), time.Now(); ; time.Sleep(newsPause) {
		if found, err := n.look(ctx, reached); err == nil {
			for key, value := range found {
				var i item
				if seen[key].Version == 0 && json.Unmarshal(value.Data, &i) == nil && i.From != n.self {
					hear(i)
				}
			}
			if n.missed.Swap(false) || time.Since(reached) > shortOutage || time.Since(caughtUp) > renewInterval {
				caughtUp = time.Now()
				go catchUp()
			}
			seen, reached = found, time.Now()
		}
		select {
		case <-woken:
		case <-time.After(newsInterval):
		case <-done:
			return
		}
	}
}

// look returns the items that have not expired. Reached is when that last worked.
func (n *news) look(ctx context.Context, reached time.Time) (map[string]fleet.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	found, err := n.values.List(ctx, newsPrefix)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.err = err; err != nil {
		if n.missed.Store(true); time.Since(reached) > shortOutage {
			n.lose(err)
		}
	} else if n.contact.Err() != nil {
		n.contact, n.lose = context.WithCancelCause(context.Background())
	}
	return found, err
}

// hear acts on an item, if it is about a client of this host.
func (e *Endpoint) hear(i item) {
	for _, s := range e.allServers() {
		if i.Outdated != nil {
			s.hearOutdated(*i.Outdated)
			continue
		}
		for _, c := range s.sessions.replicas() {
			switch {
			case c.key != i.Session:
			case i.Cancelled != nil:
				go c.cancel(i.Cancelled)
			default:
				c.refreshSoon()
			}
		}
	}
}

func (e *Endpoint) catchUp() {
	for _, s := range e.allServers() {
		for _, c := range s.sessions.replicas() {
			c.refresh()
		}
	}
}
