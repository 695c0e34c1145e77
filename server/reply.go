package server

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"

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

// writeError renders err, and the trace unless it is nil.
func writeError(w http.ResponseWriter, err error, trace any) {
	failure := classify(err)
	answer := object{"error": failure}
	if trace != nil {
		answer["trace"] = trace
	}
	if failure.Code == wire.Unauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="plughost"`)
	}
	if failure.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(math.Ceil(failure.RetryAfter.Seconds()), 'f', 0, 64))
	}
	_ = writeJSON(w, statusOf(failure.Code), answer) // text and numbers always encode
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
	switch code {
	case wire.Invalid:
		return http.StatusBadRequest
	case wire.Unauthorized:
		return http.StatusUnauthorized
	case wire.Denied:
		return http.StatusForbidden
	case wire.NotFound:
		return http.StatusNotFound
	case methodNotAllowed:
		return http.StatusMethodNotAllowed
	case wire.Conflict:
		return http.StatusConflict
	case wire.TooLarge:
		return http.StatusRequestEntityTooLarge
	case wire.ToolError:
		return http.StatusUnprocessableEntity
	case wire.ConfirmationRequired:
		return http.StatusPreconditionRequired
	case wire.PluginFault:
		return http.StatusBadGateway
	case wire.Unavailable:
		return http.StatusServiceUnavailable
	case wire.Timeout:
		return http.StatusGatewayTimeout
	default:
		return http.StatusInternalServerError
	}
}
