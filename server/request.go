package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/intake"
)

// request is an HTTP request that has been admitted.
type request struct {
	*http.Request
	roles   role
	content []byte // the body as it was sent; Content-Type is ignored, so that a plain `curl -d` works
}

// callerName names who sent the request. It is "" without a token.
func (r *request) callerName() string {
	switch {
	case r.roles.has(admin):
		return "admin"
	case r.roles.has(caller):
		return "default"
	}
	return ""
}

// serve admits a request, reads its body, and runs its route.
func (s *server) serve(w http.ResponseWriter, r *http.Request, route route) error {
	roles, err := s.auth.admit(r, route.admits)
	if err != nil {
		return err
	}
	kind := intake.Command
	if !roles.has(caller | admin) {
		kind = intake.Anonymous
	} else if route.admits.has(caller | anyone) {
		kind = intake.Call
	}
	return s.bodies.Serve(w, r, kind, func(w http.ResponseWriter, body []byte) error {
		r := *r
		r.Body = io.NopCloser(bytes.NewReader(body))
		return route.handle(w, &request{Request: &r, roles: roles, content: body})
	})
}

// jsonBody returns the body as UTF-8 text, and an empty one as {}. It does not check the syntax.
func (r *request) jsonBody() (json.RawMessage, error) {
	body := bytes.TrimPrefix(r.content, []byte("\uFEFF"))
	if !utf8.Valid(body) { // it may be UTF-16, with its byte order mark
		var err error
		if body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body); err != nil || !utf8.Valid(body) {
			return nil, wire.Errorf(wire.Invalid, "the body is not UTF-8 text")
		}
	}
	if body = bytes.TrimSpace(body); len(body) == 0 {
		return json.RawMessage("{}"), nil
	}
	return body, nil
}
