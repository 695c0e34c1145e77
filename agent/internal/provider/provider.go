// Package provider speaks to OpenAI-compatible servers.
package provider

import (
	"bufio"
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
	"time"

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

// NewClient returns a client that follows no redirect, so that a key goes only to its own address.
func NewClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Chat returns the whole response. If text is not nil, it is streamed, and text gets its pieces.
func (e Endpoint) Chat(ctx context.Context, client *http.Client, request json.RawMessage, text func(string)) (json.RawMessage, error) {
	timeout := cmp.Or(e.Timeout, defaultTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := e.exchange(bounded, client, chat.With(chat.With(request, "model", e.Model), "stream", text != nil), text)
	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case bounded.Err() != nil:
		return nil, errorf(host.Timeout, "model %q did not finish within %v; raise models.%s.timeout", e.Name, timeout, e.Name)
	}
	code := host.Unavailable
	if known, ok := errors.AsType[*host.Error](err); ok {
		code = known.Code
	}
	return nil, errorf(code, "model %q: %s", e.Name, shorten(e.Redact(err.Error(), e.APIKey)))
}

func (e Endpoint) exchange(ctx context.Context, client *http.Client, body []byte, text func(string)) (json.RawMessage, error) {
	for attempt := 1; ; attempt++ {
		response, err := e.post(ctx, client, body)
		if err != nil {
			return nil, err
		}
		if response.StatusCode == http.StatusOK {
			defer response.Body.Close()
			return read(response, text)
		}
		errorBody, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is the error
		response.Body.Close()
		refusal := fmt.Sprintf("the server answered %s: %s", response.Status, messageIn(errorBody))
		if response.StatusCode == http.StatusNotFound {
			refusal += ` (check the model's name, and that base_url is all that precedes "/chat/completions"; it often ends in "/v1")`
		}

		wait := waitAfter(response.Header.Get("Retry-After"), attempt)
		switch {
		case response.StatusCode != http.StatusTooManyRequests && response.StatusCode < 500:
			return nil, errorf(host.Invalid, "%s", refusal)
		case attempt == maxAttempts:
			return nil, fmt.Errorf("after %d attempts %s", attempt, refusal)
		case wait > longestWait:
			return nil, fmt.Errorf("asking for a wait of %v, %s", wait.Round(time.Second), refusal)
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

// A stream spends some hundred bytes on each token, so it may be longer than a response.
const maxResponse, maxStream = chat.MaxSize, 4 * chat.MaxSize

// read goes by what the server sent, since not all stream when they are asked to.
func read(response *http.Response, text func(string)) (whole json.RawMessage, err error) {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		whole, err = readStream(http.MaxBytesReader(nil, response.Body, maxStream), text)
	} else if whole, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponse)); err == nil {
		if _, unreadable := chat.Read(whole); unreadable != nil {
			err = fmt.Errorf("the server sent no chat response: %s", messageIn(whole))
		}
	}
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errorf(host.TooLarge, "the response is over the limit of %d MB", over.Limit>>20)
	}
	return whole, err
}

func readStream(body io.Reader, text func(string)) (json.RawMessage, error) {
	var stream chat.Stream
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxResponse)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if data = bytes.TrimSpace(data); !isData || len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			break
		}
		var chunk struct{ Error any }
		if json.Unmarshal(data, &chunk) != nil || chunk.Error != nil {
			return nil, cmp.Or(lines.Err(), fmt.Errorf("the stream broke off with: %s", messageIn(data)))
		}
		piece, err := stream.Add(data)
		if err != nil {
			return nil, err
		}
		if piece != "" && text != nil {
			text(piece)
		}
	}
	if !stream.Finished() {
		return nil, errors.Join(errors.New("the stream ended before the response was finished"), lines.Err())
	}
	return stream.Response(), nil
}

func messageIn(body []byte) string {
	var usual struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &usual)
	return cmp.Or(usual.Error.Message, strings.Join(strings.Fields(string(body)), " "), "nothing")
}
