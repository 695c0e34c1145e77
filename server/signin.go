package server

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

const (
	codeLifetime = 2 * time.Minute
	passLifetime = 12 * time.Hour
)

// issueCode makes the code of a sign-in link. A pass may not, or it could renew itself for ever.
func (s *server) issueCode(w http.ResponseWriter, r *request) error {
	if !s.auth.grantedTo(bearerToken(r.Request)).has(admin) {
		return wire.Errorf(wire.Denied, "only the admin token itself can make a sign-in code")
	}
	code, expires := s.codes.issue()
	return reply(w, object{"code": code, "expires": expires})
}

// signIn trades a code for a pass: a token that stands in for the admin's.
func (s *server) signIn(w http.ResponseWriter, r *request) error {
	body, err := r.jsonBody()
	if err != nil {
		return err
	}
	var in struct{ Code string }
	if json.Unmarshal(body, &in) != nil || in.Code == "" {
		return wire.Errorf(wire.Invalid, `the body must be a JSON object with "code", as a string`)
	}
	if !s.codes.spend(in.Code) {
		return wire.Errorf(wire.Unauthorized, `this sign-in link has been used, or has expired; "plughost ui" prints a new one`)
	}
	pass, expires := s.auth.passes.issue()
	return reply(w, object{"token": pass, "expires": expires})
}

func (s *server) signOut(w http.ResponseWriter, r *request) error {
	return reply(w, object{"signed_out": s.auth.passes.spend(bearerToken(r.Request))})
}

// tickets are random secrets that expire, and live in memory only. They let a browser
// in, so that it never has to hold one of the host's own tokens.
type tickets struct {
	lifetime time.Duration

	mu     sync.Mutex
	expiry map[digest]time.Time
}

func newTickets(lifetime time.Duration) *tickets {
	return &tickets{lifetime: lifetime, expiry: map[digest]time.Time{}}
}

func (t *tickets) issue() (ticket string, expires time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now().Round(0) // by the wall clock, which runs on while a laptop sleeps
	maps.DeleteFunc(t.expiry, func(_ digest, end time.Time) bool { return !now.Before(end) })
	ticket, expires = rand.Text(), now.Add(t.lifetime)
	t.expiry[digestOf(ticket)] = expires
	return ticket, expires
}

// valid reports whether a ticket was issued here, and still holds.
func (t *tickets) valid(ticket string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.expiry[digestOf(ticket)])
}

// spend ends a ticket, and reports whether it was valid until then.
func (t *tickets) spend(ticket string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := digestOf(ticket)
	defer delete(t.expiry, key)
	return time.Now().Before(t.expiry[key])
}
