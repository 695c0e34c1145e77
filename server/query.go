package server

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/intake"
)

// A query hands out the options of a request. Check err after reading them all.
type query struct {
	url.Values
	err error // the first thing that was wrong
}

// query accepts only these options, once each. Ignored, a misspelt one would
// give the wrong list, or roll back to the wrong version.
func (r *request) query(options ...string) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &query{Values: values}
	if err != nil {
		q.refuse("the query must be NAME=VALUE pairs, URL-encoded and joined by &")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(options, name) {
			q.refuse("unknown option %.40q; this route takes %s", name, strings.Join(options, ", "))
		} else if len(values[name]) > 1 {
			q.refuse("?%s= may be given only once", name)
		}
	}
	return q
}

func (q *query) refuse(format string, args ...any) {
	if q.err == nil {
		q.err = wire.Errorf(wire.Invalid, format, args...)
	}
}

// flag reads a yes-or-no option. Its bare name means yes.
func (q *query) flag(name string) bool {
	text := q.Get(name)
	if text == "" {
		return q.Has(name)
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		q.refuse("?%s= must be true or false, not %q", name, text)
	}
	return value
}

// count reads an option that is a positive number. Without it, it returns 0.
func (q *query) count(name string) int {
	value, err := strconv.Atoi(q.Get(name))
	if q.Has(name) && (err != nil || value < 1) {
		q.refuse("?%s= must be a whole number from 1 up, not %q", name, q.Get(name))
	}
	return value
}

// choice reads an option that must have one of these values.
func (q *query) choice(name string, values ...string) string {
	if !slices.Contains(values, q.Get(name)) {
		q.refuse("?%s= must be one of %s, not %.40q", name, strings.Join(values, ", "), q.Get(name))
	}
	return q.Get(name)
}

// request is an HTTP request that has been admitted.
type request struct {
	*http.Request
	roles   role
	content []byte // the body as it was sent; Content-Type is ignored, so that a plain `curl -d` works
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
