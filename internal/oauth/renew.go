package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"golang.org/x/oauth2"

	"github.com/plughost/plughost/internal/wire"
)

// renew returns a token other than stale. Asked is the server's refusal of that, or nil.
//
// Of all who find one token stale, the first renews it and the others take the result: an issuer
// that sees a refresh token twice ends the sign-in. For the same reason a renewal outlasts ctx.
func (c *Client) renew(ctx context.Context, stale string, asked *challenge) (string, error) {
	flight := c.flights.DoChan(fmt.Sprint(stale, asked.with(nil).Lacking), func() (any, error) {
		if !c.store.begin() {
			return "", wire.Errorf(wire.Unavailable, "the host is shutting down")
		}
		defer c.store.renewals.Done()
		waiting, cancel := context.WithTimeout(context.Background(), 2*requestTimeout)
		defer cancel()
		wish := renewal{
			server:  c.server,
			settled: func(g grant) bool { return g.Access != stale && c.usable(g) && (asked == nil || !asked.forScopes) },
			urgent:  func(g grant) bool { return asked != nil || !c.usable(g) },
		}
		permit, release := c.store.permit(waiting, wish)
		defer release()
		g, err := c.store.update(waiting, c.server, func(g *grant) error {
			switch {
			case wish.settled(*g):
				return nil
			case c.server.OAuth.ClientCredentials:
				return c.fetch(context.Background(), g, asked)
			}
			if err := permit(*g); err != nil {
				return err
			}
			return c.refresh(context.Background(), g)
		})
		if IsNeeded(err) {
			c.lose()
		}
		if err != nil {
			return "", err
		}
		return c.handOut(g), nil
	})
	select {
	case result := <-flight:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// refresh spends the refresh token. It gives that up only when the issuer says that it is void.
func (c *Client) refresh(ctx context.Context, g *grant) error {
	keep := g.Refresh
	ended := func(why string) error {
		g.end(keep)
		return c.server.needed("the sign-in has ended%s", why)
	}
	if g.Refresh == "" {
		return ended("")
	}
	issuer := newIssuer(c.server, g.Resource)
	config := oauth2.Config{
		ClientID: g.ClientID, ClientSecret: cmp.Or(c.server.OAuth.ClientSecret, g.Secret),
		Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.AuthStyle},
	}
	token, err := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, issuer.http), &oauth2.Token{RefreshToken: g.Refresh}).Token()
	if err == nil {
		g.take(token, c.server)
		return nil
	}
	why := issuer.explain(err, g.secrets()...)
	switch code := refusalCode(err); {
	case code == "":
		return wire.Errorf(wire.Unavailable, "the token cannot be renewed for now: %s", why)
	case code == "invalid_client" && c.server.OAuth.ClientID != "":
		return wire.Errorf(wire.Unavailable, `the token cannot be renewed: %s (check "client_secret" in "oauth")`, why)
	case code == "invalid_grant":
		keep = ""
	}
	return ended(", since " + why)
}

// refusalCode returns the issuer's reason for a refusal, or "" if err may be an outage.
func refusalCode(err error) string {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return ""
	}
	status := refusal.Response.StatusCode
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		slices.Contains([]string{"server_error", "temporarily_unavailable", "slow_down"}, refusal.ErrorCode) {
		return ""
	}
	if refusal.ErrorCode == "" && (status == http.StatusBadRequest || status == http.StatusUnauthorized) {
		return http.StatusText(status)
	}
	return refusal.ErrorCode
}

// fetch gets a token with the client's own credentials.
func (c *Client) fetch(ctx context.Context, g *grant, asked *challenge) error {
	asked = g.Asked.with(asked)
	f, err := c.store.beginFlow(ctx, c.server, *g, asked)
	if err != nil {
		return err
	}
	handler, err := extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: f.credentials(), HTTPClient: f.client()})
	if err != nil {
		return err
	}
	token, err := f.run(ctx, handler)
	if err != nil {
		return wire.Errorf(wire.Unavailable, "the client's credentials got no token: %s", f.explain(err))
	}
	*g = f.grant(token)
	g.Machine = true
	g.ClientID, g.Refresh, g.Asked = c.server.OAuth.ClientID, "", &challenge{Metadata: asked.Metadata}
	return nil
}
