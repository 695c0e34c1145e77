// Package client reaches a running host: through its state folder, or at a URL.
package client

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

// The variables that commands read.
const (
	HostVariable  = "PLUGHOST_HOST"
	TokenVariable = "PLUGHOST_TOKEN"
)

const connectTimeout = 10 * time.Second

type Client struct {
	// Err says why no host was found. Every request then fails with it.
	Err error

	stateDir  string  // "" for a host that was named by its URL
	base      url.URL // its path does not end in a slash
	token     string
	ownToken  bool // it is the user's, and not the state folder's
	transport *http.Transport
}

// newTransport speaks HTTP/1.1, which can be upgraded. Only https goes through a
// proxy of the environment, which then sees no token.
func newTransport(config *tls.Config, proxied bool) *http.Transport {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSClientConfig: config, TLSHandshakeTimeout: connectTimeout,
		ExpectContinueTimeout: 2 * time.Second,
		IdleConnTimeout:       time.Second, // so that the other end never closes one as a request sets out on it
	}
	if proxied {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

// Remote reports whether the host was named by its URL, and so may not share this machine's files.
func (c *Client) Remote() bool { return c.stateDir == "" }

type Request struct {
	Method string // GET by default
	Path   string // not escaped
	Query  url.Values
	Header http.Header
	Body   io.Reader
}

// Do decodes the host's answer into answer, and also returns it as it came.
func (c *Client) Do(ctx context.Context, r Request, answer any) (json.RawMessage, error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err = cmp.Or(err, json.Unmarshal(text, answer)); err != nil {
		return nil, r.unanswered(fmt.Errorf("reading the answer of %s: %w", &c.base, err))
	}
	return text, nil
}

// Follow calls each with every line of a stream, decoded and as it came, until the host ends it.
func Follow[Line any](ctx context.Context, c *Client, r Request, each func(Line, json.RawMessage) error) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := bufio.NewReader(body); ; {
		raw, err := lines.ReadBytes('\n')
		if err == io.EOF && r.reads() {
			return c.checkToken(ctx)
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return cmp.Or(c.checkToken(ctx), r.unanswered(c.lost(err)))
		}
		var line Line
		if err := json.Unmarshal(raw, &line); err != nil {
			return err
		}
		if err := each(line, raw); err != nil {
			return err
		}
	}
}

// Caller returns the name under which the host knows the token.
func (c *Client) Caller(ctx context.Context) (string, error) {
	var who struct{ Caller string }
	_, err := c.Do(ctx, Request{Path: "/v1/caller"}, &who)
	return who.Caller, err
}

// checkToken tells a stream that has ended with its token from one that has ended with its host.
func (c *Client) checkToken(ctx context.Context) error {
	if !c.ownToken {
		return nil
	}
	if _, err := c.Caller(ctx); Refused(err, wire.Unauthorized) {
		return err
	}
	return nil
}

func (c *Client) open(ctx context.Context, r Request) (io.ReadCloser, error) {
	response, err := c.Send(ctx, r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK && !isPage(response) {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, c.Explain(r, response)
}

// Send returns whatever answers. It follows no redirect, which could take the token elsewhere.
func (c *Client) Send(ctx context.Context, r Request) (*http.Response, error) {
	if c.Err != nil {
		return nil, c.Err
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	target := c.base
	target.Path, target.RawQuery = c.base.Path+r.Path, r.Query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), r.Body)
	if err != nil {
		return nil, err
	}
	if maps.Copy(request.Header, r.Header); c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.transport.RoundTrip(request)
	switch {
	case err == nil:
		return response, nil
	case connected.Load():
		return nil, r.unanswered(fmt.Errorf("asking the host at %s: %w", &c.base, err))
	}
	return nil, c.unreachable(err)
}

func (r Request) reads() bool { return cmp.Or(r.Method, http.MethodGet) == http.MethodGet }

// unanswered adds ErrUnknownOutcome to err, unless the request only reads.
func (r Request) unanswered(err error) error {
	if r.reads() {
		return err
	}
	return fmt.Errorf("%w\n%w", err, ErrUnknownOutcome)
}

// ErrUnknownOutcome is in the error of a request whose answer was lost.
var ErrUnknownOutcome = errors.New(`the outcome is unknown: the host may have done it; "plughost calls" and "plughost journal" show what it has recorded`)
