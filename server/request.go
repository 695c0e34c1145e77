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
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/intake"
)

// source is what plugins see as the origin of a call.
const source = "http"

// request is an HTTP request, with who sent it.
type request struct {
	*http.Request
	caller  *access.Caller // nil without a token
	roles   role
	content []byte // the body as it was sent; Content-Type is ignored, so that a plain `curl -d` works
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
	r := &request{Request: sent}
	if r.caller, r.roles = s.auth.identify(sent); !r.roles.has(route.admits) {
		return s.refuse(r, route)
	}
	kind := intake.Command
	if r.caller == nil {
		kind = intake.Anonymous
	} else if route.admits != admin {
		kind = intake.Call
	}
	return s.bodies.Serve(w, sent, kind, func(w http.ResponseWriter, body []byte) error {
		ctx := sent.Context()
		if r.caller != nil && !r.caller.Rule().Generated && route.mayStream() {
			var release func()
			ctx, release = r.caller.Bind(ctx)
			defer release()
		}
		r.Request, r.content = sent.WithContext(ctx), body
		r.Body = io.NopCloser(bytes.NewReader(body))
		return route.handle(w, r)
	})
}

// refuse turns a request away. A known caller's try at a tool is a call, and so has a record.
func (s *server) refuse(r *request, route route) error {
	err := s.auth.refusal(r, route.admits)
	if tool := r.PathValue("tool"); tool != "" && r.caller != nil {
		return s.host.NewTask(r.caller.TaskOptions(source)).Refuse(r.Context(), "tool", tool, nil, err)
	}
	return err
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
