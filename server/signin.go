package server

import (
	"encoding/json"
	"net/http"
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
	token := bearerToken(r.Request)
	if s.auth.holderOf(token) == nil {
		return wire.Errorf(wire.Denied, "only a token itself can make a sign-in code, and not a pass")
	}
	code, expires := s.auth.tickets.Issue(r.Context(), access.Code, access.Holder{Caller: r.caller, Token: access.DigestOf(token)}, codeLifetime)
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
	who, err := s.auth.tickets.Spend(r.Context(), access.Code, in.Code)
	if err != nil {
		return wire.Errorf(wire.Unavailable, "this sign-in cannot be checked; for now, sign in at one host's own address: %v", err)
	}
	if who.Caller == nil {
		return s.auth.unknown(`this sign-in link has been used, or has expired; "plughost ui" prints a new one`)
	}
	pass, expires := s.auth.tickets.Issue(r.Context(), access.Pass, who, s.auth.passLifetime)
	return reply(w, object{"token": pass, "expires": expires})
}

func (s *server) signOut(w http.ResponseWriter, r *request) error {
	who, err := s.auth.tickets.Spend(r.Context(), access.Pass, bearerToken(r.Request))
	if err != nil {
		return wire.Errorf(wire.Unavailable, "the pass has ended on this host, and ends on the others when the database is back: %v", err)
	}
	return reply(w, object{"signed_out": who.Caller != nil})
}
