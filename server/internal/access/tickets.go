package access

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/server/internal/spent"
)

// A Kind begins the secret of each ticket of that kind.
type Kind string

const (
	// Code is what a sign-in link holds. It is traded for a pass, once.
	Code Kind = "code_"
	// Pass stands in for its holder's token.
	Pass Kind = "pass_"
)

// A Holder is a caller, with the token that it has shown.
type Holder struct {
	*Caller
	Token Digest
}

// Tickets are random secrets that expire. They let a browser in, so that it never has to hold one of
// the host's own tokens. A host has them in memory, and in a fleet those of all hosts: see [Tickets.Share].
type Tickets struct {
	holders func(name string) []Holder
	mirror  *mirror     // nil on a single host
	spent   *spent.List // the shared ones that have ended early

	mu     sync.Mutex
	issued map[string]*ticket // by key
}

// A stub is what the fleet knows of a ticket.
type stub struct {
	Caller string `json:"caller"`
	// Proof ties it to a role and a token. Without the ticket's secret, no token can be tested against it.
	Proof   string    `json:"proof"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

type ticket struct {
	stub
	shared bool

	// These are set when it is first shown to this host.
	holder Holder
	life   context.Context // ends when the ticket does, or its holder is revoked
	end    context.CancelFunc
}

func (t *ticket) over() bool {
	return !time.Now().Before(t.Expires) || t.life != nil && t.life.Err() != nil
}

func keyOf(secret string) string { return fmt.Sprintf("%s%x", ticketPrefix, DigestOf(secret)) }

func proofOf(secret string, h Holder) string {
	return fmt.Sprintf("%x", DigestOf(fmt.Sprintf("%s %s %x", secret, h.Role, h.Token)))
}

// NewTickets returns those of one host. Holders returns a caller once for each token that it has.
func NewTickets(holders func(name string) []Holder) *Tickets {
	return &Tickets{holders: holders, issued: map[string]*ticket{}}
}

// Issue makes a ticket. One that cannot be shared is good on this host alone, so that an operator gets in during an outage.
func (ts *Tickets) Issue(ctx context.Context, kind Kind, holder Holder, lifetime time.Duration) (secret string, expires time.Time) {
	now := time.Now().Round(0) // by the wall clock, which runs on while a laptop sleeps
	expires = now.Add(lifetime)
	draw := func() *ticket {
		secret = string(kind) + rand.Text()
		return &ticket{stub: stub{holder.Name, proofOf(secret, holder), now, expires}}
	}
	t := draw()
	if ts.mirror != nil {
		if t.shared = ts.mirror.publish(ctx, keyOf(secret), t.stub) == nil; !t.shared {
			t = draw() // the first may have been stored all the same
		}
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	maps.DeleteFunc(ts.issued, func(_ string, old *ticket) bool { return old.over() && !old.shared })
	ts.bind(keyOf(secret), t, holder)
	ts.issued[keyOf(secret)] = t
	return secret, expires
}

func (ts *Tickets) bind(key string, t *ticket, holder Holder) {
	t.holder = holder
	t.life, t.end = context.WithDeadline(holder.Life(), t.Expires)
	if t.shared {
		context.AfterFunc(t.life, func() {
			ts.spent.Add(key, t.Expires)
			wakeup.Signal(ts.mirror.due)
		})
	}
}

// Find returns a ticket's holder and its life, or nil unless it still holds. An error means that this host cannot tell.
func (ts *Tickets) Find(ctx context.Context, kind Kind, secret string) (*Caller, context.Context, error) {
	t, err := ts.find(ctx, kind, secret)
	if t == nil {
		return nil, nil, err
	}
	return t.holder.Caller, t.life, nil
}

func (ts *Tickets) find(ctx context.Context, kind Kind, secret string) (*ticket, error) {
	if !strings.HasPrefix(secret, string(kind)) {
		return nil, nil
	}
	t, known := ts.lookUp(secret)
	if !known && ts.mirror != nil {
		if err := ts.mirror.catchUp(ctx); err != nil {
			return nil, err
		}
		t, _ = ts.lookUp(secret)
	}
	return t, nil
}

// lookUp returns nil for a ticket that does not hold here, though it may be known.
func (ts *Tickets) lookUp(secret string) (_ *ticket, known bool) {
	if ts.spent.Has(keyOf(secret)) {
		return nil, true
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.issued[keyOf(secret)]
	if t == nil {
		return nil, false
	}
	if t.life == nil {
		for _, holder := range ts.holders(t.Caller) {
			if t.life == nil && proofOf(secret, holder) == t.Proof {
				ts.bind(keyOf(secret), t, holder)
			}
		}
	}
	if t.life == nil || t.over() {
		return nil, true
	}
	return t, true
}

// Spend ends a ticket, and returns the holder if it held until then. Of all who spend one, on any host, at most
// one gets that. After an error it may still have ended here, and then ends on the others when the database is back.
func (ts *Tickets) Spend(ctx context.Context, kind Kind, secret string) (Holder, error) {
	t, err := ts.find(ctx, kind, secret)
	if t == nil {
		return Holder{}, err
	}
	first := true
	if t.shared {
		first, err = ts.mirror.withdraw(ctx, keyOf(secret))
		ts.spent.Add(keyOf(secret), t.Expires)
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	defer t.end()
	if !first || !t.shared && t.over() {
		return Holder{}, err
	}
	return t.holder, nil
}
