package pending

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/server/internal/access"
)

const (
	// An id is random text, after the name of its desk if that is in a fleet.
	nameLength, randomLength = 10, 26
	// inboxInterval is how often a desk that expects something looks for it without a wake-up.
	inboxInterval = 250 * time.Millisecond
)

// A Desk is where the requests for one host's ids arrive, whichever host of the fleet they were sent to.
// A door that gets a request for an id calls [Desk.Forward], and serves it only if that declines.
type Desk struct {
	values  fleet.Values // nil on a single host
	name    string
	closing <-chan struct{}
	hold    func() (release func())
	serve   Handler

	mu       sync.Mutex
	expected map[string]*string // ids, by their digests
	busy     chan struct{}      // gets a value when one is added
}

// A Handler serves a request that another host has admitted, and that has no token.
type Handler func(http.ResponseWriter, *http.Request, access.Identity)

// NewDesk returns a host's desk, which is open until closing is closed. Values is nil unless it is in a fleet.
// Hold keeps the host from letting go of them while a reply is on its way, at either end.
func NewDesk(values fleet.Values, closing <-chan struct{}, hold func() (release func()), serve Handler) *Desk {
	d := &Desk{values: values, closing: closing, hold: hold, serve: serve, expected: map[string]*string{}, busy: make(chan struct{}, 1)}
	if values != nil {
		d.name = rand.Text()[:nameLength]
		go d.attend()
	}
	return d
}

// NewID returns a secret that also says which desk it is from.
func (d *Desk) NewID() string { return d.name + rand.Text()[:randomLength] }

// Elsewhere reports whether an id may be from another host's desk.
func (d *Desk) Elsewhere(id string) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	return d.values != nil && len(id) == nameLength+randomLength && !strings.HasPrefix(id, d.name) && strings.Trim(id, alphabet) == ""
}

// Expect takes the requests that other hosts forward for one of this desk's ids, until done is called. It makes no query.
func (d *Desk) Expect(id string) (done func()) {
	if d.values == nil {
		return func() {}
	}
	digest := digestOf(id)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expected[digest] = &id
	wakeup.Signal(d.busy)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.expected[digest] == &id {
			delete(d.expected, digest)
		}
	}
}

// idOf returns "" unless the id is expected.
func (d *Desk) idOf(digest string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id := d.expected[digest]; id != nil {
		return *id
	}
	return ""
}

// nextLook returns nil while nothing is expected, so that an idle desk makes no queries.
func (d *Desk) nextLook() <-chan time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.expected) == 0 {
		return nil
	}
	return time.After(inboxInterval)
}

func inboxOf(desk string) string { return "forwarded/request/" + desk + "/" }

func (d *Desk) attend() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	inbox := inboxOf(d.name)
	changed := d.values.Watch(ctx, inbox)
	for look := d.nextLook(); ; {
		select {
		case <-d.closing:
			return
		case <-d.busy:
			if look == nil {
				look = d.nextLook()
			}
			continue
		case <-changed:
		case <-look:
		}
		d.collect(ctx, inbox)
		look = d.nextLook()
	}
}

// collect begins to serve what is in the inbox. The sender may withdraw a request, so it is served only if deleted here.
func (d *Desk) collect(ctx context.Context, inbox string) {
	ctx, cancel := context.WithTimeout(ctx, pickUpTimeout)
	defer cancel()
	requests, _ := d.values.List(ctx, inbox) // a sender whose request is not taken says so
	for key, request := range requests {
		digest, ticket, _ := strings.Cut(strings.TrimPrefix(key, inbox), "/")
		if d.values.Delete(ctx, key, request.Version) == nil {
			go d.answer(d.idOf(digest), ticket, request.Data)
		}
	}
}
