package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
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
	query   url.Values
	content []byte // the body as it was sent; Content-Type is ignored, so that a plain `curl -d` works
}

// serve reads the body of an admitted request, and runs its route.
func serve(bodies *intake.Intake, route route, w http.ResponseWriter, r *http.Request, roles role) error {
	kind := intake.Command
	if !roles.has(caller | admin) {
		kind = intake.Anonymous
	} else if route.admits.has(caller | anyone) {
		kind = intake.Call
	}
	return bodies.Serve(w, r, kind, func(w http.ResponseWriter, body []byte) error {
		r := *r
		r.Body = io.NopCloser(bytes.NewReader(body))
		return route.handle(w, &request{Request: &r, roles: roles, query: r.URL.Query(), content: body})
	})
}

// flag reads a yes-or-no query parameter. Its bare name means yes.
func (r *request) flag(name string) (bool, error) {
	text := r.query.Get(name)
	if text == "" {
		return r.query.Has(name), nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, wire.Errorf(wire.Invalid, "?%s= must be true or false, not %q", name, text)
	}
	return value, nil
}

// count reads a query parameter that is a positive number. Without it, it returns 0.
func (r *request) count(name string) (int, error) {
	if !r.query.Has(name) {
		return 0, nil
	}
	value, err := strconv.Atoi(r.query.Get(name))
	if err != nil || value < 1 {
		return 0, wire.Errorf(wire.Invalid, "?%s= must be a whole number from 1 up, not %q", name, r.query.Get(name))
	}
	return value, nil
}

// jsonBody returns the body as UTF-8 text, and an empty body as {}. Whoever
// takes it checks the syntax.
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
