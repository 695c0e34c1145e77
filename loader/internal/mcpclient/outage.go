package mcpclient

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/internal/wire"
)

// maxRetryAfter bounds the wait that a server can ask of callers.
const maxRetryAfter = 24 * time.Hour

// mayBeOutage reports whether a status speaks of the service, rather than of the request.
func mayBeOutage(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || refusesCredentials(status)
}

func refusesCredentials(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// readOutage fails a request that the service turned away, unless the response
// is only the server's way to send an internal error. Refused credentials are
// the plugin's and not the caller's, so they too make it unavailable.
func (t *roundTripper) readOutage(request *http.Request, response *http.Response, x *exchange) (*http.Response, error) {
	body, status := &exchange{cancel: func(error) {}}, response.StatusCode
	_, _ = t.readBody(response, body) // the status says enough
	err := wire.Errorf(wire.Unavailable, "the server answers %d %s", status, http.StatusText(status))
	if answer := body.response.Load(); answer == nil {
		if hasSession(request) && (status == http.StatusInternalServerError || refusesCredentials(status)) {
			t.markLost() // some servers answer so for a session that they have forgotten
		}
	} else if refusal, ok := errors.AsType[*jsonrpc.Error](answer.Error); ok {
		if status == http.StatusInternalServerError {
			x.response.Store(answer)
			return response, nil
		}
		err.Message += ": " + refusal.Message
	}
	if refusesCredentials(status) {
		err.Message += ` (check the key in the plugin's "headers" or "url")`
	}
	err.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	return nil, err
}

// retryAfter reads a number of seconds, or a date. Anything else is 0.
func retryAfter(header string) (wait time.Duration) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}
