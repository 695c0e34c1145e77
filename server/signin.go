package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
)

const (
	codeLifetime = 2 * time.Minute
	passLifetime = 12 * time.Hour
)

// issueCode makes the code of a sign-in link. A pass may not, or it could renew itself for ever.
func (s *server) issueCode(w http.ResponseWriter, r *request) error {
	if s.auth.holderOf(bearerToken(r.Request)) == nil {
		return wire.Errorf(wire.Denied, "only a token itself can make a sign-in code, and not a pass")
	}
	code, expires := s.codes.issue(r.caller)
	return reply(w, object{"code": code, "expires": expires})
}

// signIn trades a code for a pass: a token that stands in for that of whoever made the code.
func (s *server) signIn(w http.ResponseWriter, r *request) error {
	body, err := r.jsonBody()
	if err != nil {
		return err
	}
	var in struct{ Code string }
	if json.Unmarshal(body, &in) != nil || in.Code == "" {
		return wire.Errorf(wire.Invalid, `the body must be a JSON object with "code", as a string`)
	}
	who := s.codes.spend(in.Code)
	if who == nil {
		return wire.Errorf(wire.Unauthorized, `this sign-in link has been used, or has expired; "plughost ui" prints a new one`)
	}
	pass, expires := s.auth.passes.issue(who)
	return reply(w, object{"token": pass, "expires": expires})
}

func (s *server) signOut(w http.ResponseWriter, r *request) error {
	return reply(w, object{"signed_out": s.auth.passes.spend(bearerToken(r.Request)) != nil})
}

// tickets are random secrets that expire, and live in memory only. They let a browser
// in, so that it never has to hold one of the host's own tokens.
type tickets struct {
	lifetime time.Duration

	mu     sync.Mutex
	issued map[access.Digest]ticket
}

type ticket struct {
	holder  *access.Caller
	expires time.Time
	life    context.Context // ends when the ticket does, or its holder is revoked
	end     context.CancelFunc
}

func (t ticket) holds() bool { return time.Now().Before(t.expires) && t.life.Err() == nil }

func newTickets(lifetime time.Duration) *tickets {
	return &tickets{lifetime: lifetime, issued: map[access.Digest]ticket{}}
}

func (t *tickets) issue(holder *access.Caller) (secret string, expires time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.issued, func(_ access.Digest, old ticket) bool { return !old.holds() })
	now := time.Now().Round(0) // by the wall clock, which runs on while a laptop sleeps
	secret, expires = rand.Text(), now.Add(t.lifetime)
	life, end := context.WithDeadline(holder.Life(), expires)
	t.issued[access.DigestOf(secret)] = ticket{holder, expires, life, end}
	return secret, expires
}

// find returns whom a ticket was issued to and its life, or nil unless it still holds.
func (t *tickets) find(secret string) (*access.Caller, context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if found := t.issued[access.DigestOf(secret)]; found.holds() {
		return found.holder, found.life
	}
	return nil, nil
}

// spend ends a ticket. It returns the holder if the ticket held until then.
func (t *tickets) spend(secret string) *access.Caller {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.issued[access.DigestOf(secret)]
	if !found.holds() {
		return nil
	}
	found.end()
	return found.holder
}
