package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// The codes that only HTTP has.
const (
	methodNotAllowed wire.Code = "method_not_allowed"
	internalError    wire.Code = "internal"
)

// object is the top level of an answer.
type object map[string]any

// list keeps an empty list from being sent as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func reply(w http.ResponseWriter, answer any) error {
	return writeJSON(w, http.StatusOK, answer)
}

// writeJSON fails only before it has sent anything.
func writeJSON(w http.ResponseWriter, status int, answer any) error {
	var body bytes.Buffer
	if err := jsondoc.NewEncoder(&body).Encode(answer); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a client that has left cannot be told
	return nil
}

// An outcome is how a request ends: with an answer or an error, and with what goes beside either.
type outcome struct {
	answer   object
	err      error
	trace    any               // nil unless one was asked for
	question *question         // what must be confirmed, if err says so
	approval *inspect.Approval // what it waits for in the queue
	output   json.RawMessage   // of a run that has ended without an approval
}

// seenBy keeps a plugin's last output from all but admins.
func (o outcome) seenBy(r *request) outcome {
	if !r.roles.has(admin) {
		o.err = host.WithoutOutput(o.err)
	}
	return o
}

func (o outcome) body() object {
	body := o.answer
	if o.err != nil {
		body = object{"error": classify(o.err)}
	}
	if o.trace != nil {
		body["trace"] = o.trace
	}
	if o.question != nil {
		body["confirmation"] = o.question
	}
	if o.approval != nil {
		body["approval"] = object{"id": o.approval.ID, "expires": o.approval.Expires}
	}
	if o.output != nil {
		body["output"] = o.output
	}
	return body
}

func (o outcome) write(w http.ResponseWriter) error {
	if o.err == nil {
		return reply(w, o.body())
	}
	failure := classify(o.err)
	if failure.Code == wire.Unauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="plughost"`)
	}
	if failure.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(math.Ceil(failure.RetryAfter.Seconds()), 'f', 0, 64))
	}
	return writeJSON(w, statusOf(failure.Code), o.body())
}

func classify(err error) wire.Error {
	failure := wire.Error{Code: internalError, Message: err.Error()}
	if known, ok := errors.AsType[*wire.Error](err); ok {
		failure.Code, failure.Plugin, failure.RetryAfter = known.Code, known.Plugin, known.RetryAfter
	} else if errors.Is(err, context.DeadlineExceeded) {
		failure.Code = wire.Timeout
	} else if errors.Is(err, context.Canceled) {
		failure.Code = wire.Unavailable
	}
	return failure
}

func statusOf(code wire.Code) int {
	statuses := map[wire.Code]int{
		wire.Invalid:              http.StatusBadRequest,
		wire.Unauthorized:         http.StatusUnauthorized,
		wire.Denied:               http.StatusForbidden,
		wire.NotFound:             http.StatusNotFound,
		methodNotAllowed:          http.StatusMethodNotAllowed,
		wire.Conflict:             http.StatusConflict,
		wire.TooLarge:             http.StatusRequestEntityTooLarge,
		wire.ToolError:            http.StatusUnprocessableEntity,
		wire.ConfirmationRequired: http.StatusPreconditionRequired,
		wire.RateLimited:          http.StatusTooManyRequests,
		wire.PluginFault:          http.StatusBadGateway,
		wire.Unavailable:          http.StatusServiceUnavailable,
		wire.Timeout:              http.StatusGatewayTimeout,
	}
	return cmp.Or(statuses[code], http.StatusInternalServerError)
}
