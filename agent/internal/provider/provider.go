// Package provider speaks to OpenAI-compatible servers.
package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/host"
)

const (
	defaultTimeout = 10 * time.Minute
	maxAttempts    = 4
	firstBackoff   = 500 * time.Millisecond
	longestWait    = time.Minute
	maxErrorText   = 500
)

type Endpoint struct {
	Name                   string // for errors
	BaseURL, Model, APIKey string
	Timeout                time.Duration
	// Redact is [host.Host.Redacted]. Servers like to quote the key in their errors.
	Redact func(text string, secrets ...string) string
}

// Client asks any number of endpoints. It is safe for concurrent use.
type Client struct {
	http *http.Client
	// plain holds the addresses and models that refuse stream_options.
	plain sync.Map
}

// NewClient returns a client that follows no redirect, so that a key goes only to its own address.
func NewClient() *Client {
	return &Client{http: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *Client) CloseIdleConnections() { c.http.CloseIdleConnections() }

// Chat returns the whole response. If text is not nil, it is streamed, and text gets its
// pieces. If the response breaks off, what had come of it is returned with the error.
func (c *Client) Chat(ctx context.Context, e Endpoint, request json.RawMessage, text func(string)) (json.RawMessage, error) {
	timeout := cmp.Or(e.Timeout, defaultTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var body chat.Object
	if json.Unmarshal(request, &body) != nil || body == nil {
		return nil, errorf(host.Invalid, "the request must be an object")
	}
	response, err := c.ask(bounded, e, body, text)
	switch {
	case err == nil:
		return chat.Unmask(body, response), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case bounded.Err() != nil:
		return response, errorf(host.Timeout, "model %q did not finish within %v; raise models.%s.timeout", e.Name, timeout, e.Name)
	}
	failure := host.Error{Code: host.Unavailable}
	if known, ok := errors.AsType[*host.Error](err); ok {
		failure = *known
	}
	failure.Message = fmt.Sprintf("model %q: %s", e.Name, shorten(e.Redact(err.Error(), e.APIKey)))
	return response, &failure
}

// ask has a stream end with its usage, if the server can do that. Those that cannot
// refuse the request, and not all say why, so any refusal is put to the test.
func (c *Client) ask(ctx context.Context, e Endpoint, body chat.Object, text func(string)) (json.RawMessage, error) {
	const options = "stream_options"
	body["model"], body["stream"] = chat.Encode(e.Model), chat.Encode(text != nil)
	key := [2]string{e.BaseURL, e.Model}
	if text == nil {
		delete(body, options) // it is an error without a stream
	}
	if _, plain := c.plain.Load(key); plain || text == nil || body[options] != nil {
		return e.exchange(ctx, c.http, chat.Encode(body), text)
	}
	body[options] = json.RawMessage(`{"include_usage":true}`)
	response, err := e.exchange(ctx, c.http, chat.Encode(body), text)
	if _, refused := errors.AsType[badRequest](err); !refused {
		return response, err
	}
	delete(body, options)
	if response, err = e.exchange(ctx, c.http, chat.Encode(body), text); err == nil {
		c.plain.Store(key, true)
	}
	return response, err
}

// A badRequest is a refusal of what the request's body holds.
type badRequest struct{ error }

func (b badRequest) Unwrap() error { return b.error }

func (e Endpoint) exchange(ctx context.Context, client *http.Client, body []byte, text func(string)) (json.RawMessage, error) {
	for attempt := 1; ; attempt++ {
		response, err := e.post(ctx, client, body)
		if err != nil {
			return nil, err
		}
		status := response.StatusCode
		if status == http.StatusOK {
			defer response.Body.Close()
			return read(body, response.Body, text)
		}
		errorBody, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is the error
		response.Body.Close()
		refusal := fmt.Sprintf("the server answered %s: %s", response.Status, messageIn(errorBody))
		if status == http.StatusNotFound {
			refusal += ` (check the model's name, and that base_url is all that precedes "/chat/completions"; it often ends in "/v1")`
		}

		wait := waitAfter(response.Header.Get("Retry-After"), attempt)
		switch {
		case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || bytes.Contains(errorBody, []byte("stream_options")):
			return nil, badRequest{errorf(host.Invalid, "%s", refusal)}
		case status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && status < 500:
			return nil, errorf(host.Invalid, "%s", refusal)
		case attempt == maxAttempts:
			return nil, fmt.Errorf("after %d attempts %s", attempt, refusal)
		case wait > longestWait:
			return nil, &host.Error{Code: host.Unavailable, Message: fmt.Sprintf("asking for a wait of %v, %s", wait.Round(time.Second), refusal), RetryAfter: wait}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e Endpoint) post(ctx context.Context, client *http.Client, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.BaseURL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.Path = strings.TrimRight(request.URL.Path, "/") + "/chat/completions"
	request.Header.Set("Content-Type", "application/json")
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	if e.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the query, which may hold a key
		return nil, fmt.Errorf("no answer from %s: %w", request.URL.Host, failure.Err)
	}
	return response, err
}

// waitAfter follows a Retry-After of seconds or a date, and otherwise backs off.
func waitAfter(header string, attempt int) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return firstBackoff << (attempt - 1)
}

func errorf(code host.Code, format string, args ...any) error {
	return &host.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// shorten cuts the text of an error. Redact it first, or half a key could stay.
func shorten(text string) string {
	if len(text) > maxErrorText {
		return strings.ToValidUTF8(text[:maxErrorText], "") + "..."
	}
	return text
}
