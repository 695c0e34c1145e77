// Package signin issues the short-lived secrets that let a browser in, so that
// it never has to hold one of the host's own tokens.
package signin

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"
)

// Tickets are random secrets that expire. They live in memory only.
type Tickets struct {
	lifetime time.Duration

	mu     sync.Mutex
	expiry map[digest]time.Time
}

// A digest is the key of a ticket, so that the time of a lookup says nothing about it.
type digest [sha256.Size]byte

func digestOf(ticket string) digest { return sha256.Sum256([]byte(ticket)) }

// NewTickets returns an empty set whose tickets last for lifetime.
func NewTickets(lifetime time.Duration) *Tickets {
	return &Tickets{lifetime: lifetime, expiry: map[digest]time.Time{}}
}

// Issue returns a new ticket.
func (t *Tickets) Issue() (ticket string, expires time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now().Round(0) // by the wall clock, which runs on while a laptop sleeps
	maps.DeleteFunc(t.expiry, func(_ digest, end time.Time) bool { return !now.Before(end) })
	ticket, expires = rand.Text(), now.Add(t.lifetime)
	t.expiry[digestOf(ticket)] = expires
	return ticket, expires
}

// Valid reports whether a ticket was issued here, and still holds.
func (t *Tickets) Valid(ticket string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.expiry[digestOf(ticket)])
}

// Spend ends a ticket, and reports whether it was valid until then.
func (t *Tickets) Spend(ticket string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := digestOf(ticket)
	defer delete(t.expiry, key)
	return time.Now().Before(t.expiry[key])
}
