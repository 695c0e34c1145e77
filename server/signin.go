package server

import (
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
}

// validFor returns the holder while the ticket holds, and then nil.
func (t ticket) validFor() *access.Caller {
	if !time.Now().Before(t.expires) || t.holder.Life().Err() != nil {
		return nil
	}
	return t.holder
}

func newTickets(lifetime time.Duration) *tickets {
	return &tickets{lifetime: lifetime, issued: map[access.Digest]ticket{}}
}

func (t *tickets) issue(holder *access.Caller) (secret string, expires time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.issued, func(_ access.Digest, old ticket) bool { return old.validFor() == nil })
	now := time.Now().Round(0) // by the wall clock, which runs on while a laptop sleeps
	secret, expires = rand.Text(), now.Add(t.lifetime)
	t.issued[access.DigestOf(secret)] = ticket{holder, expires}
	return secret, expires
}

// holder returns whom a ticket was issued to, or nil unless it still holds.
func (t *tickets) holder(secret string) *access.Caller {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.issued[access.DigestOf(secret)].validFor()
}

// spend is holder, and ends the ticket.
func (t *tickets) spend(secret string) *access.Caller {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := access.DigestOf(secret)
	defer delete(t.issued, key)
	return t.issued[key].validFor()
}
