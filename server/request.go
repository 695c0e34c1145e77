package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/intake"
)

// source is what plugins see as the origin of a call.
const source = "http"

// request is an HTTP request, with who sent it.
type request struct {
	*http.Request
	caller    *access.Caller  // nil without a token
	life      context.Context // ends when its token or pass does
	roles     role
	unchecked error  // why this host cannot tell whether its pass holds
	content   []byte // the body as it was sent; Content-Type is ignored, so that a plain `curl -d` works
}

// callerName names who sent the request. It is "" without a token.
func (r *request) callerName() string {
	if r.caller == nil {
		return ""
	}
	return r.caller.Name
}

// serve admits a request, reads its body, and runs its route.
func (s *server) serve(w http.ResponseWriter, sent *http.Request, route route) error {
	r := s.auth.identify(sent)
	if !r.roles.has(route.admits) {
		return s.refuse(r, route)
	}
	kind := intake.Command
	switch {
	case r.caller == nil:
		kind = intake.Anonymous
	case route.admits != admin:
		kind = intake.Call
	case route.path == deploymentsPath:
		kind = intake.Upload
	}
	return s.bodies.Serve(w, sent, kind, func(w http.ResponseWriter, body []byte) error {
		if r.life.Err() != nil {
			return wire.Errorf(wire.Unauthorized, "the token was revoked while the request was on its way")
		}
		ctx := sent.Context()
		if route.mayStream() {
			var release func()
			ctx, release = access.Bind(ctx, r.life)
			defer release()
		}
		r.Request, r.content = sent.WithContext(ctx), body
		r.Body = io.NopCloser(bytes.NewReader(body))
		return route.handle(w, r)
	})
}

// refuse turns a request away. A known caller's try at a call has a record.
func (s *server) refuse(r *request, route route) error {
	err := s.auth.refusal(r, route.admits)
	switch {
	case r.caller == nil:
		return err
	case r.PathValue("tool") != "":
		return s.recorded(r, "tool", r.PathValue("tool"), err)
	case r.PathValue("event") != "":
		return s.recorded(r, "event", r.PathValue("event"), err)
	case route.path == "/v1/run":
		return s.recorded(r, "run", "", err)
	}
	return err
}

// recorded returns a refusal, once it has its record.
func (s *server) recorded(r *request, kind, name string, refusal error) error {
	return s.host.NewTask(r.caller.TaskOptions(source)).Refuse(r.Context(), kind, name, nil, refusal)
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
