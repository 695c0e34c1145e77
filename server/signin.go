package server

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

const (
	codeLifetime = 2 * time.Minute
	passLifetime = 12 * time.Hour
)

// issueCode makes the code of a sign-in link. A pass may not, or it could
// renew itself for ever.
func (s *server) issueCode(w http.ResponseWriter, r *request) error {
	if !s.auth.grantedTo(bearerToken(r.Request)).has(admin) {
		return wire.Errorf(wire.Denied, "only the admin token itself can make a sign-in code")
	}
	code, expires := s.codes.Issue()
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
	if !s.codes.Spend(in.Code) {
		return wire.Errorf(wire.Unauthorized, `this sign-in link has been used, or has expired; "plughost ui" prints a new one`)
	}
	pass, expires := s.auth.passes.Issue()
	return reply(w, object{"token": pass, "expires": expires})
}

func (s *server) signOut(w http.ResponseWriter, r *request) error {
	return reply(w, object{"signed_out": s.auth.passes.Spend(bearerToken(r.Request))})
}
