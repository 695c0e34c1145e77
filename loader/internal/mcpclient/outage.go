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

// outage returns the error for such a response. answer is its JSON-RPC body, if
// it has one. Refused credentials are the plugin's and not the caller's, so
// they too make it unavailable.
func outage(response *http.Response, answer *jsonrpc.Response) *wire.Error {
	err := wire.Errorf(wire.Unavailable, "the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if answer != nil {
		if refusal, ok := errors.AsType[*jsonrpc.Error](answer.Error); ok {
			err.Message += ": " + refusal.Message
		}
	}
	if refusesCredentials(response.StatusCode) {
		err.Message += ` (check the key in the plugin's "headers" or "url")`
	}
	err.RetryAfter = retryAfter(response.Header.Get("Retry-After"))
	return err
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
