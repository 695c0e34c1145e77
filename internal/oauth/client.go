package oauth

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

// checkInterval is how often a client that nobody calls looks at its grant.
const checkInterval = 15 * time.Second

// A Client adds a server's token to the requests of one running version.
type Client struct {
	// Lost ends when the sign-in that the client has used is gone.
	Lost context.Context

	store    *Store
	server   Server
	file     string
	secrets  *redact.Set
	markLost context.CancelFunc
	flights  singleflight.Group

	last     atomic.Pointer[string] // the token last handed out
	rejected atomic.Pointer[string] // one that was refused though it was new, until it is taken
	onChange atomic.Pointer[func()]
	changes  atomic.Int64
	watching sync.Once
	closed   chan struct{}
}

// Client returns a client of a server that has passed [Server.Check]. It adds its tokens to secrets.
func (s *Store) Client(server Server, secrets *redact.Set) *Client {
	c := &Client{store: s, server: server, file: s.file(server), secrets: secrets, closed: make(chan struct{})}
	c.Lost, c.markLost = context.WithCancel(context.Background())
	c.rejected.Store(new(""))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients[c] = true
	return c
}

// Close ends the client's work in the background. It is safe to call twice.
func (c *Client) Close() {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	if c.store.clients[c] {
		delete(c.store.clients, c)
		close(c.closed)
	}
}

// OnChange has f called after each sign-in and sign-out, since a session may belong to who opened it. f must not block.
func (c *Client) OnChange(f func()) { c.onChange.Store(&f) }

func (c *Client) changed() {
	c.changes.Add(1)
	if f := c.onChange.Load(); f != nil {
		(*f)()
	}
}

// Authorize returns next, with the token added to each request of one session. A session
// that outlasts its sign-in keeps its last token, since the server may take no other there.
func (c *Client) Authorize(next http.RoundTripper) http.RoundTripper {
	var own atomic.Pointer[string]
	changes := c.changes.Load()
	noting := roundTripper(func(request *http.Request) (*http.Response, error) {
		if token, ok := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); ok {
			own.Store(&token)
		}
		return next.RoundTrip(request)
	})
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if token := own.Load(); token != nil && c.changes.Load() != changes && c.mayHaveToken(request) {
			response, err := sendWith(*token, next, request)
			if err != nil || challengeOf(response) == nil {
				return response, err
			}
			response.Body.Close()
		}
		return c.send(noting, request)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// send repeats a request that the server has refused for its token, and so has not run.
func (c *Client) send(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	if !c.mayHaveToken(request) {
		return c.sendElsewhere(next, request)
	}
	ctx := request.Context()
	token, err := c.token(ctx)
	for renewed, widened := false, false; err == nil; {
		var response *http.Response
		if response, err = sendWith(token, next, request); err != nil {
			return nil, err
		}
		asked := challengeOf(response)
		if asked == nil && token == *c.rejected.Load() {
			c.rejected.Store(new(""))
		}
		if asked == nil || token == "" && !c.wantsSignIn(ctx, asked) {
			return response, nil
		}
		response.Body.Close()
		machine := c.server.OAuth.ClientCredentials
		switch {
		case asked.forScopes && token != "" && machine && !widened && c.server.OAuth.Scopes == nil:
			widened = true
		case asked.forScopes && token != "":
			return nil, c.lacksScopes(ctx, asked)
		case token == "" && !machine && !renewed && c.fleetHasTokens(ctx):
			renewed = true
		case token == "" && !machine:
			return nil, c.note(ctx, asked, c.server.needed("the server needs a sign-in"))
		case renewed || token != "" && token == *c.rejected.Load():
			c.rejected.Store(&token)
			return nil, c.refused(ctx, asked)
		default:
			renewed = true
		}
		token, err = c.renew(ctx, token, asked)
	}
	return nil, err
}

// fleetHasTokens looks for a sign-in that has not reached this host yet, as when it is new.
func (c *Client) fleetHasTokens(ctx context.Context) (found bool) {
	sh := c.store.sharing
	return sh != nil && sh.agree(ctx, statedir.FileName(c.server.Plugin), func(s *signIns) { found = s.Grants[c.server.key()].hasTokens() }) == nil && found
}

// mayHaveToken is false outside the server's origin, and after a redirect to another
// path of it, where another server may be.
func (c *Client) mayHaveToken(request *http.Request) bool {
	first := request
	for first.Response != nil && first.Response.Request != nil {
		first = first.Response.Request
	}
	return sameOrigin(c.server.address(), request.URL) && covers(first.URL, request.URL)
}

func (c *Client) sendElsewhere(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	response, err := next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized && (c.last.Load() != nil || c.wantsSignIn(request.Context(), challengeOf(response))) {
		response.Body.Close()
		return nil, wire.Errorf(wire.Unavailable, `the server redirects to an address that needs a sign-in of its own: put that address in "url"`)
	}
	return response, err
}

func sendWith(token string, next http.RoundTripper, original *http.Request) (_ *http.Response, err error) {
	request := original.Clone(original.Context())
	if original.GetBody != nil {
		if request.Body, err = original.GetBody(); err != nil {
			return nil, err
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return next.RoundTrip(request)
}

// wantsSignIn tells a server that has OAuth from one that only wants a key.
func (c *Client) wantsSignIn(ctx context.Context, asked *challenge) bool {
	if asked.Metadata != "" || c.server.Configured() {
		return true
	}
	_, err := discover(ctx, c.server, asked)
	return err == nil
}

func (c *Client) lacksScopes(ctx context.Context, asked *challenge) error {
	if c.server.OAuth.ClientCredentials {
		return wire.Errorf(wire.Unavailable, `the server wants the scopes %q: allow them to the client, and list them under "scopes" in "oauth"`, asked.Lacking)
	}
	return c.note(ctx, asked, c.server.needed("the server wants the scopes %q", asked.Lacking))
}

func (c *Client) refused(ctx context.Context, asked *challenge) error {
	if c.server.OAuth.ClientCredentials {
		return wire.Errorf(wire.Unavailable, `the server refuses the issuer's token: check "oauth" in the plugin's manifest`)
	}
	return c.note(ctx, asked, c.server.needed("the server refuses its token"))
}

// note keeps what the server has asked for until the next sign-in, and returns needed.
func (c *Client) note(ctx context.Context, asked *challenge, needed error) error {
	// If it cannot be kept, the sign-in asks the server again.
	_, _ = c.store.update(ctx, c.server, func(g *grant) error {
		g.Asked = g.Asked.with(asked)
		return nil
	})
	return needed
}

// token returns the one to send, or "" if the server is to be asked without one.
func (c *Client) token(ctx context.Context) (string, error) {
	switch g, err := read(c.file); {
	case err != nil:
		return "", err
	case c.usable(g):
		return c.handOut(g), nil
	case !g.hasTokens():
		c.lose()
		return "", nil
	default:
		return c.renew(ctx, g.Access, nil)
	}
}

// usable is false after an edit of the client's secret, so that a wrong one fails
// the edit, and not the first renewal after it.
func (c *Client) usable(g grant) bool {
	proven := c.last.Load() != nil || g.SecretSum == sum(c.server.OAuth.ClientSecret)
	return g.Access != "" && !passed(g.Expiry) && proven
}

func (c *Client) handOut(g grant) string {
	if last := c.last.Load(); last == nil || *last != g.Access {
		hide(c.secrets, c.server, g)
		c.last.Store(&g.Access)
	}
	c.watching.Do(func() { go c.watch() })
	return g.Access
}

func hide(secrets *redact.Set, server Server, g grant) {
	secrets.Add(server.Plugin+"/"+server.key(), nonEmpty(g.secrets())) // no plugin has such a name
}

// lose notes that there is no token. A machine gets the next one by itself.
func (c *Client) lose() {
	if c.last.Load() != nil && !c.server.OAuth.ClientCredentials {
		c.markLost()
	}
}

// watch renews the token before it expires. That also keeps up a sign-in which the issuer would end if it lay idle.
func (c *Client) watch() {
	for tick := time.Tick(checkInterval); ; {
		select {
		case <-tick:
		case <-c.closed:
			return
		}
		switch g, err := read(c.file); {
		case err != nil:
		case g.Refresh != "" && g.due():
			_, _ = c.renew(context.Background(), g.Access, nil) // the next request reports a failure that lasts
		case g.Access == "", g.Refresh == "" && passed(g.Expiry):
			c.lose()
		}
	}
}
